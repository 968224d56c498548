package sinks

import (
	"context"
	"database/sql"
	"database/sql/driver"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sijms/go-ora/v2/converters"
	oranet "github.com/sijms/go-ora/v2/network"
	"modernc.org/sqlite"

	"sluice/sinks/internal/target"
)

// A fakeOracle runs the statements that sluice sends to Oracle on SQLite. It has
// Oracle's manners as we understand them, so it tests our logic and not that understanding.
type fakeOracle struct {
	t         testing.TB
	path      string
	host      string
	converter converters.IStringConverter
	jobs      sync.WaitGroup
	testsOwn  sync.Map // the statements that a test has sent itself
	// refuseLogin is the answer to each login, if it is not nil.
	refuseLogin error
	runsNoJobs  bool // as with job_queue_processes = 0

	mu         sync.Mutex
	statements []string
	failJobs   []int // the codes that the next jobs end with
	// before sees each statement, COMMIT and ROLLBACK too. If it returns an error, that is the answer.
	before func(statement string) error
}

//go:embed testdata/fake_dictionary.sql
var fakeDictionary string

func newFakeOracle(t testing.TB, path string) *fakeOracle {
	registerFunctions()
	f := &fakeOracle{t: t, path: path, host: listenOnLoopback(t, staySilent)}
	s := f.newSession()
	defer s.close()
	must(s.db.Exec(context.Background(), fakeDictionary))
	t.Cleanup(f.jobs.Wait)
	t.Cleanup(f.saveStatements)
	return f
}

// saveStatements keeps what sluice has sent, for .ci/oracle/parse.mjs.
func (f *fakeOracle) saveStatements() {
	if folder := os.Getenv("SLUICE_TEST_ORACLE_SQL"); folder != "" {
		sent := slices.DeleteFunc(f.statements, func(statement string) bool { _, found := f.testsOwn.Load(statement); return found })
		check(os.WriteFile(filepath.Join(folder, NewLoadID()+".json"), must(json.Marshal(append([]string{}, sent...))), 0o666))
	}
}

func (f *fakeOracle) intercept(before func(statement string) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.before = before
}

func (f *fakeOracle) admit(statement string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.before == nil {
		return nil
	}
	return f.before(statement)
}

func (f *fakeOracle) record(statement string, args []driver.NamedValue) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if strings.Contains(statement, "CREATE_JOB") {
		statement += "\n-- with the action\n" + args[1].Value.(string)
	}
	if !slices.Contains(f.statements, statement) {
		f.statements = append(f.statements, statement)
	}
}

func ora(code int) error {
	return &oranet.OracleError{ErrCode: code, ErrMsg: fmt.Sprintf("ORA-%05d: from the fake", code)}
}

type session struct {
	fake                *fakeOracle
	db                  *target.SQLConn
	inTransaction, open bool
	pointIsDecimal      bool
}

func (f *fakeOracle) newSession() *session {
	pool := must(sql.Open("sqlite", "file:"+f.path+"?_pragma=busy_timeout(1000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)"))
	return &session{fake: f, db: must(target.OpenSQL(context.Background(), pool))}
}

func (s *session) close() { s.db.Close() }

func (s *session) end(how string) error {
	if !s.open {
		return nil
	}
	s.open = false
	_, err := s.raw(how)
	return err
}

func (s *session) raw(statement string, args ...any) (int64, error) {
	changed, err := s.db.Exec(context.Background(), toSQLite(statement), args...)
	return changed, toOracle(err)
}

func (s *session) query(statement string, args ...any) ([][]string, error) {
	rows, err := s.db.Query(context.Background(), toSQLite(statement), args...)
	return rows, toOracle(err)
}

func toOracle(err error) error {
	if err == nil {
		return nil
	}
	for text, code := range map[string]int{
		"UNIQUE constraint": 1, "NOT NULL constraint": 1400, "CHECK constraint": 2290, "already exists": 955,
		"no such table": 942, "is locked": 54, "snapshot too old": 1555, "cannot convert": 1722,
	} {
		if strings.Contains(err.Error(), text) {
			return ora(code)
		}
	}
	return errors.Join(ora(900), err)
}

var rewrites = []struct {
	oracle *regexp.Regexp
	sqlite string
}{
	{regexp.MustCompile(`"SLUICE"\.| LOCAL$| PURGE$| PARTITION BY LIST .*| FOR UPDATE WAIT \d+`), ""},
	{regexp.MustCompile(`NVL`), "coalesce"},
	{regexp.MustCompile(`(\?\d+) \|\| (\?\d+)`), "nullif(concat($1, $2), '')"}, // Oracle joins a null as empty text
	{regexp.MustCompile(`FROM ("[^"]+") PARTITION \("(\w+)"\)`), "FROM (SELECT * FROM $1 WHERE audit_load = (SELECT value FROM all_tab_partitions WHERE partition_name = '$2'))"},
	{regexp.MustCompile(` PARTITION \("\w+"\)`), ""},
	{regexp.MustCompile(`SELECT COUNT\(\*\) FROM (.*) WHERE ROWNUM = 1`), "SELECT EXISTS (SELECT 1 FROM $1)"},
	{regexp.MustCompile(` WHERE ROWNUM = 1`), " LIMIT 1"},
	{regexp.MustCompile(` AND ROWNUM <= (\d+)`), " LIMIT $1"},
	{regexp.MustCompile(`TO_CHAR\(SYS_EXTRACT_UTC\((\w+)\), '[^']*'\)`), "datetime($1)"},
	// The type's name is kept for the dictionary, and its end gives the affinity.
	{regexp.MustCompile(` (NUMBER\(\d+\))`), ` "$1|INT"`},
	{regexp.MustCompile(` (NUMBER\(\d+, \d+\)|N?VARCHAR2\([^)]*\)|RAW\(\d+\)|TIMESTAMP\(\d\)(?: WITH TIME ZONE)?|BINARY_\w+|DATE)([, \n)](?:[^']|$))`), ` "$1|TEXT"$2`},
	{regexp.MustCompile(`(?:DATE|TIMESTAMP) ('[^']*')`), "TO_TIMESTAMP($1, '')"},
	{regexp.MustCompile(`HEXTORAW`), "unhex"},
	// The fake has one moment only, and a block is 500 rows.
	{regexp.MustCompile(` AS OF SCN \d+`), ""},
	{regexp.MustCompile(`SAMPLE BLOCK .* 15\)\)`), "GROUP BY ROWID / 500)"},
	{regexp.MustCompile(`(?:ROWIDTOCHAR|CHARTOROWID|SYS_EXTRACT_UTC)\(([^)]*)\)`), "$1"},
}

var (
	quotedOrParameter = regexp.MustCompile(quotedParts.String() + "|" + parameters.String())
	translated        sync.Map
)

func toSQLite(statement string) string {
	if known, found := translated.Load(statement); found {
		return known.(string)
	}
	result := quotedOrParameter.ReplaceAllStringFunc(mergeAsUpsert(statement), func(part string) string {
		if part[0] == ':' {
			return "?" + part[1:]
		}
		return part
	})
	for _, r := range rewrites {
		result = r.oracle.ReplaceAllString(result, r.sqlite)
	}
	translated.Store(statement, result)
	return result
}

func (s *session) exec(statement string, args ...any) (int64, error) {
	switch verb, _, _ := strings.Cut(statement, " "); verb {
	case "COMMIT":
		return 0, nil
	case "BEGIN":
		if strings.Contains(statement, "DROP_JOB") {
			return s.raw("DELETE FROM user_scheduler_jobs WHERE job_name = :1", args...)
		}
		return 0, s.createJob(args[0], args[1].(sql.NullString).String)
	case "CREATE", "ALTER", "DROP": // DDL commits before and after
		if err := s.end("COMMIT"); err != nil {
			return 0, err
		}
		return 0, toOracleOnce(s.db.Transact(context.Background(), func() error {
			if _, err := s.raw("UPDATE dual SET dummy = dummy"); err != nil { // waits for the lock
				return err
			}
			return s.define(statement)
		}))
	}
	if strings.Contains(statement, "TO_NUMBER") && !s.pointIsDecimal {
		return 0, ora(1722)
	}
	if s.inTransaction && !s.open {
		if _, err := s.raw("BEGIN IMMEDIATE"); err != nil {
			return 0, err
		}
		s.open = true
	}
	return s.raw(statement, args...)
}

func toOracleOnce(err error) error {
	if errors.As(err, new(*oranet.OracleError)) {
		return err
	}
	return toOracle(err)
}

func (s *session) all(statements ...string) error {
	for _, statement := range statements {
		if _, err := s.raw(statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) value(query string) string {
	return strings.Join(slices.Concat(must(s.query(query))...), ",")
}

// define does what SQLite cannot be told in other words. A partition is the rows with its value.
func (s *session) define(statement string) error {
	var m []string
	is := func(pattern string) bool {
		m = regexp.MustCompile("(?s)^" + pattern).FindStringSubmatch(strings.ReplaceAll(statement, `"SLUICE".`, ""))
		return m != nil
	}
	const name = `"([^"]+)"`
	valueOf := func(partition string) string {
		return "(SELECT value FROM all_tab_partitions WHERE partition_name = '" + partition + "')"
	}
	switch {
	case is(`ALTER SESSION|ALTER TABLE \S+ MODIFY PARTITION`):
		s.pointIsDecimal = s.pointIsDecimal || strings.Contains(statement, "NLS_NUMERIC_CHARACTERS = '.,'")
		return nil
	case is(`CREATE TABLE ` + name + `.* PARTITION BY LIST \S+(?: SUBPARTITION BY HASH \(` + name + `\) SUBPARTITIONS (\d+))?`):
		return s.all(statement, "INSERT INTO all_tab_partitions VALUES ('SLUICE', '"+m[1]+"', 'SEED_"+m[1]+"', 'seed')",
			fmt.Sprintf("INSERT INTO all_subpart_key_columns SELECT 'SLUICE', '%s', 'TABLE', '%s', 1, 0%s WHERE 0%[3]s", m[1], m[2], m[3]))
	case is(`CREATE TABLE ` + name + `(?: PARTITION BY HASH \(` + name + `\) PARTITIONS (\d+))? FOR EXCHANGE WITH TABLE ` + name):
		if s.value("SELECT column_name || partitions FROM all_subpart_key_columns WHERE name = '"+m[4]+"'") != m[2]+m[3] {
			return ora(14294) // which Oracle gives only at the exchange
		}
		return s.all(fmt.Sprintf(`CREATE TABLE "%s" AS SELECT * FROM "%s" WHERE 0`, m[1], m[4]))
	case is(`ALTER TABLE ` + name + ` ADD (?:CONSTRAINT \S+ )?CHECK (.*)`):
		condition := regexp.MustCompile(name).ReplaceAllString(m[2], "NEW.$0")
		return s.all(fmt.Sprintf(`CREATE TRIGGER "%s_CHECK" BEFORE INSERT ON "%[1]s" WHEN NOT %s BEGIN SELECT RAISE(ABORT, 'CHECK constraint'); END`, m[1], condition),
			fmt.Sprintf("INSERT INTO checks VALUES ('%s', %s)", m[1], target.Literal(m[2])))
	case is(`CREATE OR REPLACE VIEW ` + name):
		return s.all(`DROP VIEW "`+m[1]+`"`, strings.Replace(statement, " OR REPLACE", "", 1))
	case is(`ALTER TABLE ` + name + ` ADD CONSTRAINT \S+ (PRIMARY KEY|UNIQUE)`):
		return nil // its index is there
	case is(`ALTER TABLE ` + name + ` ADD PARTITION ` + name + ` VALUES \((.*)\)`):
		if s.value("SELECT "+valueOf(m[2])) != "" {
			return ora(14312)
		}
		return s.all(fmt.Sprintf("INSERT INTO all_tab_partitions VALUES ('SLUICE', '%s', '%s', %s)", m[1], m[2], m[3]))
	case is(`ALTER TABLE ` + name + ` DROP PARTITION ` + name):
		return s.all(fmt.Sprintf(`DELETE FROM "%s" WHERE audit_load = %s`, m[1], valueOf(m[2])), "DELETE FROM all_tab_partitions WHERE partition_name = '"+m[2]+"'")
	case is(`ALTER TABLE ` + name + ` EXCHANGE PARTITION ` + name + ` WITH TABLE ` + name):
		if indexes := "SELECT COUNT(*) FROM all_indexes WHERE table_name = '%s'"; s.value(fmt.Sprintf(indexes, m[1])) != s.value(fmt.Sprintf(indexes, m[3])) {
			return ora(14098)
		}
		rows := fmt.Sprintf(`FROM "%s" WHERE audit_load = %s`, m[1], valueOf(m[2]))
		return s.all("CREATE TEMP TABLE swapped AS SELECT * "+rows, "DELETE "+rows, fmt.Sprintf(`INSERT INTO "%s" SELECT * FROM "%s"`, m[1], m[3]),
			`DELETE FROM "`+m[3]+`"`, `INSERT INTO "`+m[3]+`" SELECT * FROM swapped`, "DROP TABLE swapped")
	}
	return s.all(statement)
}

func (s *session) createJob(name any, action string) error {
	if n, err := s.raw("INSERT INTO user_scheduler_jobs SELECT :1, 'RUNNING' WHERE :1 NOT IN (SELECT object_name FROM all_objects)", name); err != nil || n == 0 {
		return ora(27477)
	} else if s.fake.runsNoJobs {
		return nil
	}
	s.fake.jobs.Go(func() {
		time.Sleep(10 * time.Millisecond)
		job := s.fake.newSession()
		defer job.close()
		code := 0
		if failure, failed := errors.AsType[*oranet.OracleError](job.run(action)); failed {
			code = failure.ErrCode
		}
		must(job.raw("INSERT INTO user_scheduler_job_run_details VALUES (NULL, :1, :2, :3)", name, code, ora(code).Error()))
		must(job.raw("DELETE FROM user_scheduler_jobs WHERE job_name = :1", name))
	})
	return nil
}

func (s *session) run(action string) error {
	s.fake.mu.Lock()
	failures := s.fake.failJobs
	s.fake.failJobs = failures[min(1, len(failures)):]
	s.fake.mu.Unlock()
	if len(failures) > 0 {
		return ora(failures[0])
	}
	for _, step := range regexp.MustCompile(`EXECUTE IMMEDIATE '((?:[^']|'')*)'( INTO n)?;`).FindAllStringSubmatch(action, -1) {
		if statement := strings.ReplaceAll(step[1], "''", "'"); step[2] == "" {
			if _, err := s.exec(statement); err != nil {
				return err
			}
		} else if s.value(statement) != "0" {
			break
		}
	}
	return nil
}

// Floats and times are kept as text in one form each, so that equal values compare as equal.
var registerFunctions = sync.OnceFunc(func() {
	register := func(name string, arguments int32, convert func(text string, args []driver.Value) (any, error)) {
		sqlite.MustRegisterDeterministicScalarFunction(name, arguments, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			if args[0] == nil {
				return nil, nil
			}
			value, err := convert(fmt.Sprint(args[0]), args)
			if err != nil {
				return nil, errors.New("cannot convert")
			}
			return value, nil
		})
	}
	sqlite.MustRegisterScalarFunction("too_old", 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
		return nil, errors.New("snapshot too old")
	})
	register("SYS_CONTEXT", 2, func(string, []driver.Value) (any, error) { return "SLUICE", nil })
	register("NLS_CHARSET_ID", 1, func(name string, _ []driver.Value) (any, error) {
		return map[string]int64{"AL32UTF8": 873, "ZHS16GBK": gbk}[name], nil
	})
	register("TO_NUMBER", 1, func(text string, _ []driver.Value) (any, error) {
		_, err := strconv.ParseFloat(text, 64)
		return text, err
	})
	for name, bits := range map[string]int{"TO_BINARY_FLOAT": 32, "TO_BINARY_DOUBLE": 64} {
		register(name, 1, func(text string, _ []driver.Value) (any, error) {
			value, err := strconv.ParseFloat(text, bits)
			return fmt.Sprint(value), err
		})
	}
	for _, name := range []string{"TO_TIMESTAMP", "TO_TIMESTAMP_TZ"} {
		register(name, 2, func(text string, _ []driver.Value) (_ any, err error) {
			for _, layout := range []string{time.DateOnly, time.DateTime, time.DateTime + " -07:00"} {
				var t time.Time
				if t, err = time.Parse(layout, text); err == nil {
					return t.UTC().Format(time.RFC3339Nano), nil
				}
			}
			return nil, err
		})
	}
	// type_part gives a declared type's name, and its first and second number.
	declaration := regexp.MustCompile(`^(\w+)(?:\((\d+)(?:, (\d+))?)?`)
	register("type_part", 2, func(declared string, args []driver.Value) (any, error) {
		parts := declaration.FindStringSubmatch(declared)
		if parts == nil {
			return "", nil
		} else if parts[1] == "TIMESTAMP" {
			parts[1], _, _ = strings.Cut(declared, "|")
			parts[3] = parts[2]
		}
		return parts[args[1].(int64)], nil
	})
})

const gbk = 852
