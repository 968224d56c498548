package sinks

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/sijms/go-ora/v2/converters"

	"sluice/sinks/internal/target"
)

var update = flag.Bool("update", false, "rewrite the SQL files in testdata")

// TestOracleStatements holds all that is sent to Oracle in files, where a person who knows it can read them.
func TestOracleStatements(t *testing.T) {
	t.Parallel()
	var seen []string
	record := func(s *site, file string) {
		got := "-- Each statement once, but for those in the files of simpler layouts. go test ./sinks -run OracleStatements -update rewrites this.\n"
		for _, statement := range s.fake.statements {
			if !slices.Contains(seen, statement) {
				got, seen = got+"\n"+strings.TrimSuffix(statement, ";")+";\n", append(seen, statement)
			}
		}
		if *update {
			check(os.WriteFile("testdata/"+file, []byte(got), 0o666))
		}
		if got != string(must(os.ReadFile("testdata/"+file))) {
			t.Errorf("%s should be:\n%s", file, got)
		}
	}
	for _, layout := range []struct {
		file  string
		table Table
	}{
		{"oracle_plain.sql", Table{}},
		{"oracle_partitioned.sql", Table{Partitioned: true}},
		{"oracle_subpartitions.sql", Table{Partitioned: true, Subpartitions: Subpartitions{By: "id", Count: 8}, Types: &Types{"id": "nvarchar2(32)"}}},
		{"oracle_direct_path.sql", Table{Partitioned: true, Publish: Publish{Parallel: 4, NoLogging: true}}},
	} {
		s := newSite(t, onFakeOracle)
		s.table, s.table.Name, s.table.Create = layout.table, "survey", true
		columns := []column{ids(1)}
		for i, c := range slices.CompactFunc(typeCases(), func(a, b typeCase) bool { return a.kind.String() == b.kind.String() }) {
			if !layout.table.Partitioned {
				columns = append(columns, column{fmt.Sprint(c.kind.Name(), "_", i), c.kind, "[" + c.value + "]"})
			}
		}
		l := s.newLoad(columns...)
		l.ID = "0123456789abcdef"
		s.load(l)
		Check(t.Context(), s.settings, l, true)
		s.remove(l)
		record(s, layout.file)
	}
	s := newSite(t, onFakeOracle)
	s.table.Name = "survey"
	s.load(s.newLoad(ids(600), column{"seen", &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "UTC"}, "[" + strings.Repeat("null,", 599) + "null]"}))
	s.sql(`CREATE TABLE "ENDS" (batch_id {int}, row_count {int})`)
	s.fake.statements = nil
	must(s.extract(Selection{Table: "surv*y", Columns: []string{"id", "seen"}, Where: "audit_ok = 1", Workers: 1}))
	must(s.extract(Selection{Query: "SELECT id FROM survey", Workers: 1}))
	mailbox := Mailbox{Address: s.direct, Ends: "ENDS", Replies: "replies", BatchColumn: "batch_id", Final: []string{"done"}}
	must(mailbox.Announcements(t.Context(), "row_count"))
	check(mailbox.Reply(t.Context(), "1", []Reply{{Status: "done"}}))
	record(s, "oracle_sources.sql")

	s = newSite(t, onFakeOracle)
	s.table.Name = "calls"
	l, a := withAmender(s.newList(3))
	s.load(l)
	s.fake.statements = nil
	a.all = []Amendment{{Row: 1, Tags: "dnd"}, {Row: 2, Erased: true}, {Row: 3, Restored: true}}
	s.finish(s.sink().Amend(t.Context(), l))
	s.search(Search{Loads: []string{l.ID}, Phones: []string{phoneOf(1), phoneOf(2)}})
	s.search(Search{Loads: []string{l.ID}, NotOK: true})
	must(Loads(t.Context(), s.settings, l))
	check(ScanView(t.Context(), s.settings, l, func(ViewPage) error { return nil }))
	record(s, "oracle_opt_outs.sql")

	s = newSite(t, onFakeOracle)
	s.table = Table{Name: "crm.calls", Partitioned: true}
	l = s.newLoad(ids(1))
	s.fake.statements = must(DDL(l))
	l.Table.Partitioned = false
	s.fake.statements = append(s.fake.statements, must(DDL(l))...)
	record(s, "oracle_ddl.sql")
}

// On a real Oracle this holds for whatever character set it has.
func TestOracleGetsACharacterWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	on(t, databases[2:], func(s *site) {
		if s.fake != nil {
			s.sql("UPDATE nls_database_parameters SET value = 'ZHS16GBK'")
			s.fake.converter = converters.NewStringConverter(gbk)
		}
		s.createTable("plain VARCHAR2(6 BYTE), wide NVARCHAR2(4)")
		values := []string{"广东", "😀", "𠮷", "广东省", "广东省份"}
		l := s.newLoad(textColumn("plain", 5, func(row int) string { return `"` + values[row-1] + `"` }), column{"wide", arrow.BinaryTypes.String, `["😀", "", "", "", null]`})
		s.load(l)
		for _, row := range refusedRows(l) {
			values[row-1] = ""
		}
		s.want("SELECT plain FROM {t} ORDER BY audit_row", strings.Join(strings.Fields(strings.Join(values, " ")), " "))
		s.want("SELECT wide FROM {t} WHERE audit_row = 1", "😀")
		if s.fake != nil && !slices.Equal(refusedRows(l), []int64{2, 3, 5}) {
			s.Errorf("%v", l.Journal)
		}
	})
}

func TestLongChineseTextReachesOracleWhole(t *testing.T) {
	t.Parallel()
	on(t, databases[2:], func(s *site) {
		kind := "NVARCHAR2(2000)"
		if s.fake != nil {
			s.sql("UPDATE nls_database_parameters SET value = 'ZHS16GBK'")
			s.fake.converter = converters.NewStringConverter(gbk)
			kind = "VARCHAR2(4000 BYTE)"
		}
		s.createTable("note " + kind)
		values := []string{"a" + strings.Repeat("广", 1333), strings.Repeat("东", 2000), "短", ""}
		l := s.newLoad(textColumn("note", len(values), func(row int) string { return `"` + values[row-1] + `"` }))
		s.load(l)
		s.want("SELECT note FROM {t} ORDER BY audit_row", strings.Join(values, " "))
		s.want("SELECT audit_row FROM {t} WHERE note IS NULL", 4)
	})
}

func TestAnOracleJobThatFails(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFakeOracle)
	s.table.Partitioned = true
	l := s.newLoad(ids(10))
	s.fake.failJobs = []int{54, 1031} // busy, which passes, and then a missing privilege
	if err := s.sink().Load(t.Context(), l).Wait(); err == nil || !strings.Contains(err.Error(), "ORA-01031") {
		t.Fatalf("got %v", err)
	}
	s.want("SELECT COUNT(*) FROM {t}", 0)
	s.load(l)
	s.wantWhole(l, 0)
}

// The rest are what sluice takes for granted about Oracle, and only a real one can confirm.

func TestOracleFactsAboutErrors(t *testing.T) {
	t.Parallel()
	const partitioned = "CREATE TABLE {t} (n NUMBER) PARTITION BY LIST (n) (PARTITION p VALUES (1))"
	job := func(name string) string {
		return "BEGIN DBMS_SCHEDULER.CREATE_JOB('" + name + "', 'PLSQL_BLOCK', 'BEGIN NULL; END;', start_date => SYSTIMESTAMP + INTERVAL '5' SECOND, enabled => TRUE); END;"
	}
	sameJob := job("j" + NewLoadID())
	on(t, []string{onOracle}, func(s *site) {
		for code, statements := range map[string][]string{
			"ORA-01400": {"CREATE TABLE {t} (a VARCHAR2(1) NOT NULL)", "INSERT INTO {t} VALUES ('')"},
			"ORA-12899": {"CREATE TABLE {t} (a VARCHAR2(1 BYTE))", "INSERT INTO {t} VALUES ('广')"},
			"ORA-01438": {"CREATE TABLE {t} (n NUMBER(1))", "INSERT INTO {t} VALUES (10)"},
			"ORA-02291": {"CREATE TABLE {t} (n NUMBER PRIMARY KEY, m REFERENCES {t})", "INSERT INTO {t} VALUES (1, 2)"},
			"ORA-00955": {"CREATE TABLE {t} (" + strings.Repeat("n", 128) + " NUMBER)", "CREATE TABLE {t} (n NUMBER)"},
			"ORA-00942": {"DROP TABLE {t} PURGE"},
			"ORA-02260": {"CREATE TABLE {t} (n NUMBER PRIMARY KEY)", "ALTER TABLE {t} ADD PRIMARY KEY (n)"},
			"ORA-14083": {partitioned, "ALTER TABLE {t} DROP PARTITION p"},
			"ORA-14312": {partitioned, "ALTER TABLE {t} ADD PARTITION q VALUES (1)"},
			"ORA-14400": {partitioned, "INSERT INTO {t} VALUES (2)"},
			"ORA-27477": {sameJob, sameJob},
			"ORA-12841": {"CREATE TABLE {t} (n NUMBER)", `BEGIN INSERT INTO {t} VALUES (1); EXECUTE IMMEDIATE 'ALTER SESSION ENABLE PARALLEL DML'; END;`},
		} {
			s.newTable()
			last := len(statements) - 1
			for _, statement := range statements[:last] {
				s.sql(statement)
			}
			if _, err := s.try(statements[last]); err == nil || !strings.Contains(err.Error(), code) {
				s.Errorf("%s gave %v, want %s", statements[last], err, code)
			}
		}
	})
}

func TestOracleFactsAboutTransactions(t *testing.T) {
	t.Parallel()
	on(t, []string{onOracle}, func(s *site) {
		ctx, old, next := s.Context(), s.connect(), s.connect()
		defer old.Close()
		defer next.Close()
		s.sql("CREATE TABLE {t} (n NUMBER(5) CHECK (n > 0))")
		table := must(old.Describe(ctx, target.Name{Table: s.table.Name}))
		rows := []target.Row{{Cells: []target.Cell{{Text: "1"}}}, {Cells: []target.Cell{{Text: "0"}}}, {Cells: []target.Cell{{Text: "2"}}}}
		err := old.Transact(ctx, func() error { _, err := old.Insert(ctx, table.Name, table.Columns, rows); return err })
		if s.want("SELECT COUNT(*) FROM {t}", 0); classify(s.direct.dialect, err) != target.Refused {
			s.Errorf("an array with a bad row gave %v", err)
		}

		s.sql("INSERT INTO {t} VALUES (1)")
		step, overtaken := s.expand("UPDATE {t} SET n = 2 WHERE n = 1"), make(chan int64)
		check(old.Transact(ctx, func() error {
			must(old.Exec(ctx, step))
			if _, err := s.try("ALTER TABLE {t} MOVE"); err == nil || classify(s.direct.dialect, err) != target.Transient {
				s.Errorf("DDL on a busy table gave %v", err)
			}
			go func() { overtaken <- must(next.Exec(ctx, step)) }()
			s.want("SELECT n FROM {t}", 1)
			return nil
		}))
		if <-overtaken != 0 {
			s.Error("an update that waited did not look at its condition again")
		}
	})
}

func TestOracleFactsAboutIndexes(t *testing.T) {
	t.Parallel()
	on(t, []string{onOracle}, func(s *site) {
		for _, publish := range []Publish{{}, {Parallel: 2, NoLogging: true}} {
			s.newTable()
			s.table.Partitioned, s.table.Publish = true, publish
			first, second := s.newLoad(ids(100)), s.newLoad(ids(100))
			s.load(first)
			s.sql("CREATE INDEX " + s.table.Name + "_g ON {t} (id)")
			s.sql("CREATE INDEX " + s.table.Name + "_l ON {t} (audit_batch) LOCAL")
			s.sql("ALTER TABLE {t} ADD CHECK (id <> 'x')")
			s.load(second)
			s.remove(first)
			s.wantWhole(second, 0)
			s.want(`SELECT COUNT(*) FROM user_indexes i LEFT JOIN user_ind_partitions p ON p.index_name = i.index_name
				WHERE i.table_name = UPPER('`+s.table.Name+`') AND 'UNUSABLE' IN (i.status, p.status)`, 0)
		}
	})
}
