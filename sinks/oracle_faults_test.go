package sinks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks/internal/target"
)

// failOnce lets fail answer the first statement that has the text.
func (f *fakeOracle) failOnce(text string, fail func() error) {
	done := false
	f.intercept(func(statement string) error {
		if done || !strings.Contains(statement, text) {
			return nil
		}
		done = true
		return fail()
	})
}

func (s *site) wantFinding(findings []Finding, result, text string) {
	s.Helper()
	for _, f := range findings {
		if f.Result == result && strings.Contains(f.Detail, text) {
			return
		}
	}
	s.Errorf("no finding is %s with %q: %+v", result, text, findings)
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestOracleIsReconnectedAfterAProtocolError(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFakeOracle)
	for _, failure := range []error{ora(3146), ora(3137), ora(3106), ora(3120), ora(12592), io.EOF} { // the last as TLS gives it
		s.fake.failOnce(`INSERT INTO "SLUICE"."T`, func() error { return failure })
		l := s.newLoad(ids(10))
		s.load(l)
		s.wantWhole(l, 0)
	}
}

func TestAnInvisibleColumnLeavesTheViewAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFakeOracle)
	s.addNote()
	s.sql("ALTER TABLE {t} RENAME COLUMN note TO invisible")
	s.fake.failOnce("CREATE OR REPLACE VIEW", func() error { return ora(1031) })
	s.load(s.newLoad(ids(1)))
	for _, f := range Check(t.Context(), s.settings, s.newLoad(ids(1)), true) {
		if strings.Contains(f.Detail, "INVISIBLE") {
			t.Errorf("%+v", f)
		}
	}
}

func TestAFaultOfOraclesDriverFailsOnlyTheLoad(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFakeOracle)
	for _, statement := range []string{"ALTER SESSION", "all_tab_columns", `INSERT INTO "SLUICE"."T`, "COMMIT"} {
		for want, fail := range map[string]func() error{
			"unsupported type": func() error { return errors.New("unsupported type") },
			"the Oracle driver has failed (out of range)": func() error { panic("out of range") },
		} {
			s.fake.failOnce(statement, fail)
			l := s.newLoad(ids(10))
			wantError(t, s.sink().Load(t.Context(), l).Wait(), want)
			s.load(l)
			s.wantWhole(l, 0)
		}
	}
}

func TestAFailedRollbackInOracleCommitsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFakeOracle)
	s.createStrictTable()
	s.fake.failOnce("ROLLBACK", func() error { return ora(600) })
	l := s.newLoad(ids(3), column{"note", arrow.BinaryTypes.String, `["a", "forbidden", "c"]`})
	s.load(l)
	s.wantWhole(l, 1)
}

func staySilent(socket net.Conn) { _, _ = io.Copy(io.Discard, socket) }

func listenOnLoopback(t testing.TB, serve func(net.Conn)) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { check(listener.Close()) })
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go func(socket net.Conn) {
				serve(socket)
				_ = socket.Close()
			}(socket)
		}
	}()
	return listener.Addr().String()
}

// This goes through go-ora itself.
func TestASilentOracleAddressIsPassedOver(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	a := must(ParseAddress(fmt.Sprintf("oracle://u:p@%s/s?CONNECT TIMEOUT=1&SERVER=%s&SERVER=%s",
		listenOnLoopback(t, staySilent), listenOnLoopback(t, staySilent), listenOnLoopback(t, func(net.Conn) { reached.Add(1) }))))
	_, err := a.connect(t.Context(), time.Minute, target.Session{})
	if reached.Load() != 1 || classify(a.dialect, err) != target.Transient {
		t.Errorf("the third address was reached %d times, and the error is %v", reached.Load(), err)
	}
}

func TestOraclesQuotaIsPrintedAndChecked(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFakeOracle)
	l := s.newLoad(ids(1))
	if ddl := strings.Join(must(DDL(l)), "\n"); !strings.Contains(ddl, `ALTER USER "SLUICE" QUOTA UNLIMITED ON USERS`) {
		t.Error(ddl)
	}
	s.wantFinding(Check(t.Context(), s.settings, l, true), target.Passed, "room in the tablespace USERS")
	for _, change := range []string{"UPDATE user_ts_quotas SET bytes = 5, max_bytes = 5", "DELETE FROM user_ts_quotas"} {
		s.sql(change)
		s.wantFinding(Check(t.Context(), s.settings, l, true), target.Failed, `ALTER USER "SLUICE" QUOTA UNLIMITED ON "USERS"`)
	}
	s.sql("INSERT INTO session_privs VALUES ('UNLIMITED TABLESPACE')")
	if findings := Check(t.Context(), s.settings, l, true); Failed(findings) {
		t.Errorf("%+v", findings)
	}
}

func (s *site) createSynonym(owner, name, table string) {
	if s.fake != nil {
		s.sql(strings.ToUpper(fmt.Sprintf("INSERT INTO all_synonyms VALUES ('%s', '%s', 'SLUICE', '%s', NULL)", owner, name, table)))
		return
	}
	kind := map[string]string{"PUBLIC": "PUBLIC "}[owner] + "SYNONYM " + name
	s.sql("CREATE " + kind + " FOR " + table)
	s.Cleanup(func() { s.sql("DROP " + kind) })
}

func TestOraclesSynonymsAreFollowed(t *testing.T) {
	t.Parallel()
	on(t, []string{onFakeOracle, onSeerdb}, func(s *site) {
		s.createTable("id {text}")
		private, public := s.table.Name+"_a", s.table.Name+"_b"
		s.createSynonym("SLUICE", private, s.table.Name)
		s.createSynonym("PUBLIC", public, private)
		for _, name := range []string{private, public} {
			l := s.newLoad(ids(10))
			l.Table.Name = name
			s.load(l)
			s.wantWhole(l, 0)
			if got := must(s.extract(Selection{Table: name, Only: &Match{"audit_load", l.ID}, Workers: 1})); len(got.values[0]) != 10 {
				s.Errorf("%s gave %d rows", name, len(got.values[0]))
			}
		}
		s.want("SELECT COUNT(*) FROM {v}", 18)
	})
}

func TestASynonymThatLeadsNowhereIsNotShadowed(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFakeOracle)
	s.sql(`INSERT INTO all_synonyms VALUES ('PUBLIC', 'HIDDEN', 'CRM', 'CALLS', NULL), ('PUBLIC', 'LOOP', 'PUBLIC', 'LOOP', NULL), ('SLUICE', 'FAR', 'CRM', 'CALLS', 'HQ')`)
	for name, want := range map[string]string{"hidden": `"CRM"."CALLS", which is no table`, "loop": "which is no table", "far": "database link HQ"} {
		l := s.newLoad(ids(1))
		l.Table.Name = name
		wantError(t, Preflight(t.Context(), s.settings, l, true), want)
	}
	l := s.newLoad(ids(1))
	l.Table.Name = "sluice.hidden"
	s.load(l)
	s.want(`SELECT COUNT(*) FROM "HIDDEN"`, 1)
}

func TestAnExtractWaitsOutRecentDDL(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFakeOracle)
	s.load(s.newLoad(ids(10)))
	s.fake.failOnce("AS OF SCN", func() error { return ora(1466) })
	if got := must(s.extract(Selection{Table: s.table.Name, Workers: 1})); len(got.values[0]) != 10 {
		t.Errorf("got %v", got)
	}
	s.fake.failOnce(`"AUDIT_ROW" FROM`, func() error { return ora(1466) })
	_, err := s.extract(Selection{Table: s.table.Name, Workers: 1})
	wantError(t, err, "while nobody runs DDL")
}

func TestAnExchangeHasNoKeyToValidate(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFakeOracle)
	s.table.Partitioned = true
	s.load(s.newLoad(ids(10)))
	table := "'" + strings.ToUpper(s.table.Name) + "'"
	s.want("SELECT COUNT(*) FROM all_constraints WHERE table_name = "+table, 0)
	s.want("SELECT uniqueness FROM all_indexes WHERE table_name = "+table, "UNIQUE")

	s.newTable() // as the first release made it
	s.sql(`CREATE TABLE {t} (id {text}, audit_ok {bool}, audit_batch {text}, audit_load {text}, audit_row {int}, PRIMARY KEY (audit_load, audit_row)) PARTITION BY LIST ("AUDIT_LOAD")`)
	l := s.newLoad(ids(10))
	s.load(l)
	s.wantWhole(l, 0)
	s.wantFinding(Check(t.Context(), s.settings, l, true), target.Warning, "KEEP INDEX")
}

func TestAPreflightReadsLittleOfOraclesDictionary(t *testing.T) {
	t.Parallel()
	for partitioned, want := range map[bool]int{false: 3, true: 6} {
		s := newSite(t, onFakeOracle)
		s.table.Partitioned = partitioned
		l, queries := s.newLoad(ids(1)), 0
		s.load(l)
		s.fake.intercept(func(statement string) error {
			if strings.Contains(statement, "FROM all_") {
				queries++
			}
			return nil
		})
		if check(Preflight(t.Context(), s.settings, l, true)); queries != want {
			t.Errorf("partitioned %v: %d queries, want %d", partitioned, queries, want)
		}
	}
}

// likeOracle11 refuses what sluice has used that came later.
func likeOracle11(statement string) error {
	for pattern, code := range map[string]int{`"[^"\n]{31,}"|\w{31}`: 972, `search_condition_vc|\bexternal\b`: 904, `FETCH FIRST|FOR EXCHANGE`: 933} {
		for _, word := range regexp.MustCompile(`'[^']*'|"[^"]*"|FETCH FIRST|FOR EXCHANGE|\w+`).FindAllString(statement, -1) {
			if word[0] != '\'' && regexp.MustCompile(`^(?:`+pattern+`)`).MatchString(word) {
				return ora(code)
			}
		}
	}
	return nil
}

func TestOracle11TakesPlainTables(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFakeOracle)
	s.fake.intercept(likeOracle11)
	s.table.Name = strings.Repeat("t", 24)
	l := s.newList(10)
	l.Columns[0].Name = strings.Repeat("c", 30)
	s.load(l)
	for _, f := range append(Check(t.Context(), s.settings, l, true), s.sink().Trial(t.Context(), l)...) {
		if f.Result != target.Passed {
			t.Errorf("%+v", f)
		}
	}
	s.wantFinding(Check(t.Context(), s.settings, l, true), target.Passed, "names of up to 30 bytes")

	for want, change := range map[string]func(*Load){
		"partitioned: true needs Oracle 12.2":      func(l *Load) { l.Table.Partitioned = true },
		strings.Repeat("U", 25) + `_READY") needs`: func(l *Load) { l.Table.Name = strings.Repeat("u", 25) },
		`("客户的手机号码和归属地") needs`:                    func(l *Load) { l.Columns[0].Name = "客户的手机号码和归属地" },
	} {
		l := s.newLoad(ids(1))
		l.Table.Name = "other"
		change(&l)
		err := Preflight(t.Context(), s.settings, l, true)
		if wantError(t, err, want); !errors.As(err, new(Misfit)) {
			t.Errorf("%v is no misfit", err)
		}
		s.wantFinding(Check(t.Context(), s.settings, l, true), target.Failed, want)
	}
	s.want("SELECT COUNT(*) FROM all_tables WHERE table_name IN ('OTHER', '"+strings.Repeat("U", 25)+"')", 0)
}

func TestAnOracleExtractFetchesManyRowsAtOnce(t *testing.T) {
	t.Parallel()
	on(t, []string{onSeerdb}, func(s *site) {
		var columns []column
		for i := range 20 {
			columns = append(columns, textColumn(fmt.Sprint("c", i), 2000, func(int) string { return `"x"` }))
		}
		s.load(s.newLoad(columns...))
		messages := func(options string) int {
			s.address.url = strings.Split(s.address.url, "?")[0] + options
			s.network.breakAt(0, false, nil)
			must(s.extract(Selection{Query: s.expand("SELECT * FROM {t}"), Workers: 1}))
			return s.network.count()
		}
		ours, goOras := messages(""), messages("?prefetch_rows=25")
		if s.Logf("%d messages, and %d with go-ora's default", ours, goOras); ours*10 > goOras {
			s.Fail()
		}
	})
}

func TestRetriesLeaveOneBlockedSessionInOracle(t *testing.T) {
	t.Parallel()
	on(t, []string{onSeerdb}, func(s *site) {
		l, a := withAmender(s.newList(3))
		s.load(l)
		a.all = []Amendment{{Row: 1, Tags: "dnd"}}
		dialler := s.connect()
		defer dialler.Close()
		check(dialler.Transact(s.Context(), func() error {
			must(dialler.Exec(s.Context(), s.expand("UPDATE {t} SET audit_batch = 'calling' WHERE audit_row = 1")))
			blocked := "SELECT /*+ PG */ COUNT(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query ILIKE '%" + s.table.Name + "%'"
			for attempt := range 3 {
				ctx, giveUp := context.WithCancel(s.Context())
				j := s.sink().Amend(ctx, l)
				s.until(j, func(p Progress) bool { return p.Waiting != "" || s.sql(blocked) == fmt.Sprint(attempt+1) })
				giveUp()
				<-j.Done()
			}
			s.want(blocked, 1)
			return nil
		}))
		s.finish(s.sink().Amend(s.Context(), l))
		s.want("SELECT audit_row FROM {v} ORDER BY audit_row", "2 3")
	})
}
