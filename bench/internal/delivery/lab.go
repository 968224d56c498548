package delivery

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"sluice/bench/gen"
	"sluice/bench/internal/process"
)

const table = "sluice_bench.survey"

func (l *Lab) path(name string) string { return filepath.Join(l.Folder, name) }

func (l *Lab) sluice(args ...string) process.Sample {
	return must(process.Run(l.Folder, l.Sluice, args...))
}

// PsqlArgs returns the arguments that make psql run commands until one fails, and print bare values.
func PsqlArgs(url string, commands ...string) []string {
	args := []string{"--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1", url}
	for _, command := range commands {
		args = append(args, "--command", command)
	}
	return args
}

func (l *Lab) psql(commands ...string) process.Sample {
	return must(process.Run(l.Folder, "psql", PsqlArgs(l.URL, commands...)...))
}

func (l *Lab) sql(commands ...string) string {
	return strings.TrimSpace(string(l.psql(commands...).Output))
}

func (l *Lab) number(query string) float64 { return must(strconv.ParseFloat(l.sql(query), 64)) }

func (l *Lab) writeBatch(name string, seed uint64, rows int) string {
	job := gen.Standard()
	job.Seed, job.Rows = seed, rows
	file := must(os.Create(l.path(name)))
	check(errors.Join(job.WriteParquet(file), file.Close()))
	return name
}

// prepare lets sluice create and load the table, and exports the loaded rows for psql.
func (l *Lab) prepare() {
	check(os.Setenv("BENCH_URL", l.URL))
	l.sql("DROP SCHEMA IF EXISTS sluice_bench CASCADE", "CREATE SCHEMA sluice_bench")
	l.configure("")
	l.sluice("run", l.writeBatch("batch.parquet", 1, l.Rows))
	l.sql(`\copy (SELECT * FROM ` + table + ` ORDER BY audit_row) TO 'rows.txt'`)
	l.finalCount = fmt.Sprintf(`SELECT * FROM
		(SELECT COUNT(*), COUNT(CASE WHEN audit_ok THEN audit_row END), SUM(CASE WHEN audit_ok THEN audit_row END) FROM %[1]s WHERE audit_load = %[2]s) t,
		(SELECT COUNT(*), SUM(audit_row) FROM %[1]s_ready WHERE audit_load = (SELECT %[2]s) AND audit_load BETWEEN (SELECT %[2]s) AND (SELECT %[2]s)) v`,
		table, l.sql("SELECT quote_literal(audit_load) FROM "+table+" LIMIT 1"))
}

// configure starts anew: an empty state, an empty table, and nothing left for the server to write.
func (l *Lab) configure(sinkSettings string) {
	check(os.RemoveAll(l.path("state")))
	check(os.WriteFile(l.path("sluice.yaml"), fmt.Appendf(nil, `state: state
sinks:
  db: {url: "${BENCH_URL}"%s}
defaults:
  phone: {country: CN}
  deliver: {sink: db, table: %s, rows: all}
`, sinkSettings, table), 0o666))
	if l.sql("SELECT to_regclass('"+table+"')") != "" {
		l.sql("TRUNCATE "+table, "CHECKPOINT")
	}
}

// paused starts a run, and returns it once it has audited its files and waits for the sink. The reader has the rest of its stderr.
func (l *Lab) paused(sinkSettings string, args ...string) (*exec.Cmd, io.Reader) {
	l.configure(sinkSettings)
	l.sluice("sink", "pause", "db")
	run := exec.Command(l.Sluice, append([]string{"run"}, args...)...)
	run.Dir = l.Folder
	notices := bufio.NewReader(must(run.StderrPipe()))
	check(run.Start())
	if notice, _ := notices.ReadString('\n'); !strings.Contains(notice, "paused") {
		_, _ = run.Process.Kill(), run.Wait()
		check(errors.New(notice))
	}
	return run, notices
}

// auditOnly records a file as the batch b, and loads nothing.
func (l *Lab) auditOnly(sinkSettings, file string) {
	run, _ := l.paused(sinkSettings, file, "--batch", "b")
	check(run.Process.Kill())
	_ = run.Wait()
	l.sluice("sink", "resume", "db")
}

// audited audits a batch, and returns a function that only loads it, as psql does.
func (l *Lab) audited(file string) (load func() process.Sample) {
	l.auditOnly("", file)
	return func() process.Sample { return l.sluice("batch", "deliver", "b") }
}

// queued is audited for several batches, whose loads all start at once.
func (l *Lab) queued(sinkSettings string, files []string) (load func() process.Sample) {
	run, notices := l.paused(sinkSettings, files...)
	return func() process.Sample {
		l.sluice("sink", "resume", "db")
		said, _ := io.ReadAll(notices)
		if err := run.Wait(); err != nil {
			check(fmt.Errorf("%w: %s", err, said))
		}
		return process.Sample{}
	}
}

// A contender prepares, and returns the function that loads the lab's batch.
type contender struct {
	name    string
	prepare func() (load func() process.Sample)
}

func (l *Lab) contenders() []contender {
	return []contender{
		{`psql \copy`, func() func() process.Sample {
			l.configure("")
			return func() process.Sample { return l.psql(`\copy ` + table + ` FROM 'rows.txt'`) }
		}},
		{"sluice", func() func() process.Sample { return l.audited("batch.parquet") }},
		{`psql \copy, and sluice's count`, func() func() process.Sample {
			l.configure("")
			return func() process.Sample { return l.psql(`\copy `+table+` FROM 'rows.txt'`, l.finalCount) }
		}},
	}
}

func (l *Lab) checkCount(rows int) {
	if got := l.sql("SELECT count(*) FROM " + table); got != fmt.Sprint(rows) {
		check(fmt.Errorf("the table has %s rows, and should have %d", got, rows))
	}
}
