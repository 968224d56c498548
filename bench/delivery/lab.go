package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"sluice/bench/gen"
	"sluice/bench/internal/process"
)

const table = "sluice_bench.survey"

// A lab is a folder with sluice and a batch, and a database.
type lab struct {
	url, folder  string
	rows, rounds int
	halfLoad     time.Duration // on an idle database
}

func (l *lab) path(name string) string { return filepath.Join(l.folder, name) }

func (l *lab) sluice(args ...string) process.Sample {
	return must(process.Run(l.folder, l.path("sluice.exe"), args...))
}

func (l *lab) psql(commands ...string) process.Sample {
	args := []string{"--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1", l.url}
	for _, command := range commands {
		args = append(args, "--command", command)
	}
	return must(process.Run(l.folder, "psql", args...))
}

func (l *lab) sql(commands ...string) string {
	return strings.TrimSpace(string(l.psql(commands...).Output))
}

func (l *lab) writeBatch(name string, seed uint64, rows int) string {
	job := gen.Standard()
	job.Seed, job.Rows = seed, rows
	file := must(os.Create(l.path(name)))
	check(errors.Join(job.WriteParquet(file), file.Close()))
	return name
}

// prepare has sluice create the table, and takes psql's rows from what it loaded.
func (l *lab) prepare() {
	check(os.Setenv("CGO_ENABLED", "0"))
	check(os.Setenv("BENCH_URL", l.url))
	must(process.Run(".", "go", "build", "-o", l.path("sluice.exe"), "./cmd/sluice"))
	l.sql("DROP SCHEMA IF EXISTS sluice_bench CASCADE", "CREATE SCHEMA sluice_bench")
	l.configure("")
	l.sluice("run", l.writeBatch("batch.parquet", 1, l.rows))
	l.sql(`\copy (SELECT * FROM ` + table + ` ORDER BY audit_row) TO 'rows.txt'`)
}

// configure starts anew: an empty state, an empty table, and nothing left for the server to write.
func (l *lab) configure(sinkSettings string) {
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

// audited returns what loads a batch that has been audited, which is psql's part too.
func (l *lab) audited(file string) (load func() process.Sample) {
	l.configure("")
	l.sluice("sink", "pause", "db")
	run := exec.Command(l.path("sluice.exe"), "run", file, "--batch", "b")
	run.Dir = l.folder
	notices := bufio.NewReader(must(run.StderrPipe()))
	check(run.Start())
	notice, _ := notices.ReadString('\n')
	check(run.Process.Kill())
	if _ = run.Wait(); !strings.Contains(notice, "paused") {
		check(errors.New(notice))
	}
	l.sluice("sink", "resume", "db")
	return func() process.Sample { return l.sluice("batch", "deliver", "b") }
}

// A contender gets ready, and returns its load of the lab's batch.
type contender struct {
	name    string
	prepare func() (load func() process.Sample)
}

func (l *lab) contenders() []contender {
	return []contender{
		{`psql \copy`, func() func() process.Sample {
			l.configure("")
			return func() process.Sample { return l.psql(`\copy ` + table + ` FROM 'rows.txt'`) }
		}},
		{"sluice", func() func() process.Sample { return l.audited("batch.parquet") }},
	}
}

func (l *lab) checkCount(rows int) {
	if got := l.sql("SELECT count(*) FROM " + table); got != fmt.Sprint(rows) {
		check(fmt.Errorf("the table has %s rows, and should have %d", got, rows))
	}
}
