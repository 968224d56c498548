package sinks

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/twmb/franz-go/pkg/kfake"

	"sluice/sinks/internal/oracle"
	"sluice/sinks/internal/target"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

const (
	onSQLite     = "SQLite"
	onPostgres   = "PostgreSQL"
	onFakeOracle = "fake Oracle"
	onOracle     = "real Oracle"
	onSeerdb     = "seerdb"
	onKfake      = "kfake"
	onKafka      = "real Kafka"
	onFolder     = "folder"
)

var (
	databases  = []string{onSQLite, onPostgres, onFakeOracle, onOracle, onSeerdb}
	topics     = []string{onKfake, onKafka}
	everywhere = slices.Concat(databases, topics, []string{onFolder})
)

var withSeerdb = flag.Bool("seerdb", false, "also test on the server at SLUICE_TEST_SEERDB_URL, which is slow")

// A site is one test's table in one kind of database.
type site struct {
	*testing.T
	kind string
	// direct reaches the database for the test's own statements, and address through the network that it breaks.
	direct, address Address
	network         *network
	restart         func() // nil if the test cannot
	fake            *fakeOracle

	settings  Settings
	table     Table
	dropTable func()
}

// on runs a test on some kinds of database, on all at once, as it mostly waits.
// Those without a socket run on a simulated clock, so back-offs and pacing take no time, and a busy machine causes no timeout.
func on(t *testing.T, kinds []string, test func(*site)) {
	forEach(t, kinds, func(t *testing.T, kind string) {
		if kind == onSQLite || kind == onFolder {
			synctest.Test(t, func(t *testing.T) { test(newSite(t, kind)) })
		} else {
			test(newSite(t, kind))
		}
	})
}

// inRealTime is for a test with another process, or with a goroutine that never sleeps, which would stop a simulated clock.
func inRealTime(t *testing.T, kinds []string, test func(*site)) {
	forEach(t, kinds, func(t *testing.T, kind string) { test(newSite(t, kind)) })
}

func forEach(t *testing.T, kinds []string, test func(*testing.T, string)) {
	var all sync.WaitGroup
	for _, kind := range kinds {
		if kind == onSeerdb && !*withSeerdb {
			continue
		}
		all.Go(func() { t.Run(kind, func(t *testing.T) { test(t, kind) }) })
	}
	all.Wait()
}

func newSite(t *testing.T, kind string) *site {
	s := &site{T: t, kind: kind, network: &network{}, settings: DefaultSettings()}
	s.settings.Health.Off = true
	switch kind {
	case onSQLite:
		s.direct = must(ParseAddress("sqlite:" + filepath.Join(t.TempDir(), "a ?#%名.db")))
		s.address = s.direct
		s.address.dialect, s.restart = flakyDialect{s.direct.dialect, s.network}, s.network.cutAll
	case onFakeOracle:
		s.fake = newFakeOracle(t, filepath.Join(t.TempDir(), "oracle.db"))
		s.direct, s.address, s.restart = s.fake.address(&network{}), s.fake.address(s.network), s.network.cutAll
	case onPostgres:
		s.reach("SLUICE_TEST_POSTGRES", "postgres://USER@localhost:5432/DATABASE")
	case onKfake:
		cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1)))
		t.Cleanup(cluster.Close)
		s.reachKafka(cluster.ListenAddrs())
	case onKafka:
		if os.Getenv("SLUICE_TEST_KAFKA_BROKERS") == "" {
			s.Skip("set SLUICE_TEST_KAFKA_BROKERS to a cluster for tests, as in localhost:9092")
		}
		s.reachKafka(strings.Split(os.Getenv("SLUICE_TEST_KAFKA_BROKERS"), ","))
	case onFolder:
		s.reachFolder()
	case onOracle:
		s.reach("SLUICE_TEST_ORACLE", "oracle://USER:PASSWORD@localhost:1521/FREEPDB1")
	case onSeerdb:
		s.reach("SLUICE_TEST_SEERDB", "oracle://USER:PASSWORD@localhost:1521/XE")
	}
	s.newTable()
	return s
}

func (s *site) reach(prefix, example string) {
	text := os.Getenv(prefix + "_URL")
	if text == "" {
		s.Skipf("set %s_URL to a database for tests, as in %s", prefix, example)
	}
	u := must(url.Parse(text))
	u.Host = s.network.relay(s.T, u.Host)
	s.direct, s.address = must(ParseAddress(text)), must(ParseAddress(u.String()))
	if command := os.Getenv(prefix + "_RESTART"); command != "" {
		s.restart = func() {
			if output, err := exec.Command("sh", "-c", command).CombinedOutput(); err != nil {
				s.Fatalf("%v: %s", err, output)
			}
		}
	}
}

// needs skips the test on seerdb, which lacks the feature.
func (s *site) needs(feature string) {
	if s.kind == onSeerdb {
		s.Skip("seerdb lacks " + feature)
	}
}

func (s *site) isOracle() bool {
	_, is := s.direct.dialect.(oracle.Dialect)
	return is
}

func (s *site) newTable() {
	if s.dropTable != nil {
		s.dropTable() // or a catalogue of hundreds would slow the test
	}
	s.table.Name, s.table.Create = "t"+NewLoadID()[:10], true
	s.dropLater()
}

func (s *site) dropLater() {
	if !s.direct.IsDatabase() {
		return
	}
	view, table := s.name(s.table.Name+viewSuffix), s.name(s.table.Name)
	s.dropTable = sync.OnceFunc(func() {
		_, _ = s.try("DROP VIEW " + view)
		_, _ = s.try("DROP TABLE " + table)
	})
	s.Cleanup(s.dropTable)
}

func (s *site) name(name string) string { return target.Quote(must(s.direct.dialect.Spell(name))) }

func (s *site) connect() target.Conn {
	return must(s.direct.dialect.Connect(context.Background(), s.direct.url, target.Session{}))
}

// expand takes {t} for the table, {v} for its view, and {text}, {int} and {bool} for those types.
func (s *site) expand(statement string) string {
	d := s.direct.dialect
	return strings.NewReplacer("{t}", s.name(s.table.Name), "{v}", s.name(s.table.Name+viewSuffix), "{text}", d.Declare(target.Type{Kind: target.Text, MaxChars: 64}),
		"{int}", d.Declare(target.Type{Kind: target.Integer}), "{bool}", d.Declare(target.Type{Kind: target.Boolean})).Replace(statement)
}

func (s *site) try(statement string) ([][]string, error) {
	if !s.direct.IsDatabase() {
		return s.askMirror(s.expand(statement))
	}
	conn := s.connect()
	defer conn.Close()
	statement = s.expand(statement)
	if s.fake != nil {
		s.fake.testsOwn.Store(statement, true)
	}
	if strings.HasPrefix(statement, "SELECT") {
		return conn.Query(context.Background(), statement)
	}
	_, err := conn.Exec(context.Background(), statement)
	return nil, err
}

// sql returns all values of the result, with spaces.
func (s *site) sql(statement string) string {
	s.Helper()
	rows, err := s.try(statement)
	if err != nil {
		s.Fatalf("%s: %v", statement, err)
	}
	return strings.Join(slices.Concat(rows...), " ")
}

func (s *site) want(statement string, want any) {
	s.Helper()
	if got := s.sql(statement); got != fmt.Sprint(want) {
		s.Fatalf("%s gave %q, want %v", statement, got, want)
	}
}

// createTable makes the table as a DBA would, with these columns and sluice's.
func (s *site) createTable(columns string) {
	if !s.direct.IsDatabase() {
		check(Preflight(s.Context(), s.settings, Load{Address: s.direct, Table: s.table}, true))
		return
	}
	s.sql("CREATE TABLE {t} (audit_ok {bool}, audit_batch {text}, audit_load {text}, audit_row {int}, " + columns + ")")
}

func (s *site) sink() *Sink { return New(s.settings, Controls{}, time.Now) }

// A column is values as Arrow's JSON has them.
type column struct {
	name   string
	kind   arrow.DataType
	values string
}

func textColumn(name string, rows int, value func(row int) string) column {
	var values []string
	for row := 1; row <= rows; row++ {
		values = append(values, value(row))
	}
	return column{name, arrow.BinaryTypes.String, "[" + strings.Join(values, ",") + "]"}
}

func ids(rows int) column {
	return textColumn("id", rows, func(row int) string { return fmt.Sprintf(`"r%d"`, row) })
}

// newLoad adds audit_ok, which is false in every tenth row.
func (s *site) newLoad(columns ...column) Load {
	l := Load{Address: s.address, Table: s.table, Batch: "b", ID: NewLoadID(), Encoder: encodeJSON(columns), Journal: &journal{refused: map[int64]string{}}}
	var arrays []arrow.Array
	add := func(c column) {
		values, _, err := array.FromJSON(memory.DefaultAllocator, c.kind, strings.NewReader(c.values), array.WithUseNumber())
		check(err)
		arrays, l.Columns, l.Rows = append(arrays, values), append(l.Columns, NewColumn(c.name, c.kind)), values.Len()
	}
	for _, c := range columns {
		add(c)
	}
	ok := textColumn("audit_ok", l.Rows, func(row int) string { return fmt.Sprint(row%10 != 0) })
	ok.kind = arrow.FixedWidthTypes.Boolean
	add(ok)
	l.Source = func(_ context.Context, _ int64, visit func(Run) error) error {
		for start := 0; start < arrays[0].Len(); start += 333 {
			run := Run{First: int64(start + 1)}
			for _, a := range arrays {
				run.Columns = append(run.Columns, array.NewSlice(a, int64(start), int64(min(start+333, a.Len()))))
			}
			if err := visit(run); err != nil {
				return err
			}
		}
		return nil
	}
	return l
}

func (s *site) finish(j *Job) Progress {
	s.Helper()
	select {
	case <-j.Done():
	case <-time.After(2 * time.Minute):
		s.Fatalf("the job is stuck: %+v", j.Progress())
	}
	if err := j.Wait(); err != nil {
		s.Fatal(err)
	}
	return j.Progress()
}

func (s *site) load(l Load) Progress {
	s.Helper()
	return s.finish(s.sink().Load(s.Context(), l))
}

func (s *site) remove(l Load) {
	s.Helper()
	s.finish(s.sink().Remove(s.Context(), l))
}

// wantWhole checks that a load of ids is in the table once, but for so many refused rows.
func (s *site) wantWhole(l Load, refused int) {
	s.Helper()
	own := " WHERE audit_load = '" + l.ID + "'"
	s.want("SELECT COUNT(*), COUNT(DISTINCT audit_row) FROM {t}"+own+" AND id = 'r' || audit_row", fmt.Sprint(l.Rows-refused, " ", l.Rows-refused))
	s.want("SELECT phase, loaded_rows, refused_rows FROM sluice_ledger"+own, fmt.Sprint("ready ", l.Rows-refused, " ", refused))
	if got := len(refusedRows(l)); got != refused {
		s.Fatalf("%d rows were set aside, want %d", got, refused)
	}
}

// until waits for a job to come to some point.
func (s *site) until(j *Job, reached func(Progress) bool) {
	s.Helper()
	for start := time.Now(); !reached(j.Progress()); time.Sleep(time.Millisecond) {
		select {
		case <-j.Done():
			if !reached(j.Progress()) {
				s.Fatalf("the job ended at %+v, with %v", j.Progress(), j.Wait())
			}
		default:
			if time.Since(start) > time.Minute {
				s.Fatalf("the job is stuck: %+v", j.Progress())
			}
		}
	}
}

func waitingFor(reason string) func(Progress) bool {
	return func(p Progress) bool { return strings.Contains(p.Waiting, reason) }
}

func underWay(p Progress) bool { return p.Loaded > 0 }

type journal struct {
	mu      sync.Mutex
	refused map[int64]string
}

func (*journal) Begin() error { return nil }

func (j *journal) Rewind(after int64) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	maps.DeleteFunc(j.refused, func(row int64, _ string) bool { return row > after })
	return nil
}

func (j *journal) SetAside(rows []Refusal) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, r := range rows {
		j.refused[r.Row] = r.Reason
	}
	return nil
}

func refusedRows(l Load) []int64 { return slices.Sorted(maps.Keys(l.Journal.(*journal).refused)) }

func reason(l Load, row int64) string { return l.Journal.(*journal).refused[row] }
