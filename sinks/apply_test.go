package sinks

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks/internal/target"
)

// A testDiff is the arguments of [Sink.Apply].
type testDiff struct {
	Load
	Diff
}

// newDiff takes a letter for each row: d to delete it, and any other to upsert it.
func (s *site) newDiff(changes string, keys int, columns ...column) testDiff {
	l := s.newLoad(columns...)
	l.Columns = l.Columns[:len(columns)]
	pass := func(deletes bool, width, rows int) Pass {
		return Pass{Delete: deletes, Rows: rows, Source: func(ctx context.Context, after int64, visit func(Run) error) error {
			return l.Source(ctx, after, func(run Run) error {
				return visit(Run{First: run.First, Columns: run.Columns[:width], Wanted: func(row int) bool { return changes[int(run.First)-1+row] == 'd' == deletes }})
			})
		}}
	}
	deletes := strings.Count(changes, "d")
	return testDiff{l, Diff{
		Digest: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, changes, columns))), Keys: keys,
		Passes: []Pass{pass(true, keys, deletes), pass(false, len(columns), len(changes)-deletes)},
	}}
}

// changes takes rows such as "u r1 new", of a change, an id and a note.
func (s *site) changes(rows ...string) testDiff {
	field := func(at int) func(int) string {
		return func(row int) string { return fmt.Sprintf("%q", strings.Fields(rows[row-1])[at]) }
	}
	var letters []byte
	for _, row := range rows {
		letters = append(letters, row[0])
	}
	return s.newDiff(string(letters), 1, textColumn("id", len(rows), field(1)), textColumn("note", len(rows), field(2)))
}

func (s *site) apply(d testDiff) (Progress, Outcome) {
	s.Helper()
	j, outcome := s.sink().Apply(s.Context(), d.Load, d.Diff)
	p := s.finish(j)
	return p, *outcome
}

func (s *site) wantApplyError(d testDiff, kind any, part string) {
	s.Helper()
	j, _ := s.sink().Apply(s.Context(), d.Load, d.Diff)
	if err := j.Wait(); !errors.As(err, kind) || !strings.Contains(err.Error(), part) {
		s.Fatalf("got %v, want %T with %q", err, kind, part)
	}
}

func (s *site) createNotes(rows ...string) {
	s.sql("CREATE TABLE {t} (id {text} PRIMARY KEY, note {text} NOT NULL UNIQUE CHECK (note <> 'forbidden'))")
	for _, row := range rows {
		s.sql("INSERT INTO {t} VALUES ('" + strings.Replace(row, " ", "', '", 1) + "')")
	}
}

const allNotes = "SELECT id, note FROM {t} ORDER BY id"

func TestADiffChangesRowsByAKeyOfTwoColumns(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.sql("CREATE TABLE {t} (own {int} DEFAULT 7 NOT NULL, note {text} UNIQUE, id {int} NOT NULL, shop {text} NOT NULL, PRIMARY KEY (id, shop))")
		for _, row := range []string{"1, 'old', 1, 'a'", "2, 'moves', 2, 'a'", "3, 'stays', 2, 'b'", "4, 'emptied', 3, 'a'"} {
			s.sql("INSERT INTO {t} VALUES (" + row + ")")
		}
		text := arrow.BinaryTypes.String
		// An insert takes the unique note of a row that is deleted later in the file. The last row is not in the table.
		p, _ := s.apply(s.newDiff("uiudd", 2, column{"shop", text, `["a", "b", "a", "a", "c"]`}, column{"id", text, `["1", "1", "3", "2", "9"]`},
			column{"note", text, `["{\"\\',}?", "moves", null, "moves", "` + strings.Repeat("long", 99) + `"]`}))
		if p.Loaded != 5 || p.Refused != 0 {
			s.Errorf("%+v", p)
		}
		s.want("SELECT own, shop, id, note FROM {t} ORDER BY own", `1 a 1 {"\',}? 3 b 2 stays 4 a 3  7 b 1 moves`)
		s.want("SELECT own FROM {t} WHERE note IS NULL", 4)
	})
}

func TestADiffOfATableThatIsAllKey(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.sql("CREATE TABLE {t} (id {text})")
		s.sql("CREATE UNIQUE INDEX " + s.name(s.table.Name+"_id") + " ON {t} (id)")
		s.apply(s.newDiff("ii", 1, ids(2)))
		if p, _ := s.apply(s.newDiff("dii", 1, ids(3))); p.Refused != 0 {
			s.Errorf("%+v", p)
		}
		s.want("SELECT id FROM {t} ORDER BY id", "r2 r3")
	})
}

func TestEveryTypeIsUpsertedAndFoundAsAKey(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.needs("fractions of seconds, and Oracle's floats")
		cases := typeCases()
		if s.kind == onOracle { // its character set may lack some of the text
			cases = cases[1:]
		}
		var keys, nulls, values []column
		var names, declared, matches []string
		for i, c := range cases {
			key, value, kind := fmt.Sprint("k", i), fmt.Sprint("v", i), NewColumn("", c.kind).Type
			keys, nulls = append(keys, column{key, c.kind, "[" + c.value + "]"}), append(nulls, column{value, c.kind, "[null]"})
			values = append(values, column{value, c.kind, "[" + c.value + "]"})
			if kind.Kind == target.Text {
				kind.MaxChars = 64
			}
			declared = append(declared, fmt.Sprintf("%s %s, %s %[2]s", key, s.direct.dialect.Declare(kind), value))
			names, matches = append(names, key), append(matches, fmt.Sprintf("%s = %s AND %s = %[2]s", key, s.literal(c), value))
		}
		s.sql("CREATE TABLE {t} (" + strings.Join(declared, ", ") + ", UNIQUE (" + strings.Join(names, ", ") + "))")
		s.apply(s.newDiff("i", len(keys), slices.Concat(keys, nulls)...))
		s.apply(s.newDiff("u", len(keys), slices.Concat(keys, values)...))
		s.want("SELECT COUNT(*) FROM {t} WHERE "+strings.Join(matches, " AND "), 1)
		s.apply(s.newDiff("d", len(keys), keys...))
		s.want("SELECT COUNT(*) FROM {t}", 0)
	})
}

func TestADiffOfPostgreSQLsOwnTypes(t *testing.T) {
	t.Parallel()
	on(t, []string{onPostgres}, func(s *site) {
		s.sql("CREATE TABLE {t} (n int GENERATED ALWAYS AS IDENTITY, code char(4), doc jsonb, UNIQUE (n, code) INCLUDE (doc))")
		text := arrow.BinaryTypes.String
		// The first two keys differ only as text.
		p, outcome := s.apply(s.newDiff("iiii", 2, column{"n", text, `["1", "+1", "2", "3"]`}, column{"code", text, `["a", "a", "b", "c"]`}, column{"doc", text, `["1", "2", "{", "[]"]`}))
		if p.Refused != 1 || outcome.Refusals[0].Row != 3 {
			s.Errorf("%+v %+v", p, outcome)
		}
		s.apply(s.newDiff("d", 2, column{"n", text, `["3"]`}, column{"code", text, `["c"]`}))
		s.want("SELECT n, doc FROM {t}", "1 2")
	})
}

func TestOracleRefusesAnEmptyKey(t *testing.T) {
	t.Parallel()
	on(t, databases[2:], func(s *site) {
		s.sql("CREATE TABLE {t} (id {text} UNIQUE)")
		if _, outcome := s.apply(s.newDiff("ii", 1, column{"id", arrow.BinaryTypes.String, `["a", ""]`})); len(outcome.Refusals) != 1 {
			s.Errorf("%+v", outcome)
		}
		s.want("SELECT COUNT(*) FROM {t}", 1)
	})
}

func TestADiffsRefusedRowsAreReportedAndTheRestApplied(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.createNotes("r1 a", "r2 13800138000", "r3 c")
		d := s.changes("u r1 forbidden", "i r4 d", "i r5 13800138000", "d r3 c", "i r6 "+strings.Repeat("x", 65), "i r7 g")
		p, outcome := s.apply(d)
		want := []int64{1, 3, 5}
		if s.kind == onSQLite { // where text has no bound
			want = want[:2]
		}
		var got []int64
		for _, r := range outcome.Refusals {
			if got = append(got, r.Row); r.Reason == "" || strings.Contains(r.Reason, "13800138000") {
				s.Errorf("%+v", r)
			}
		}
		if !slices.Equal(got, want) || p.Refused != len(want) || p.Loaded != 6-len(want) {
			s.Fatalf("%+v %+v", p, outcome)
		}
		s.want("SELECT id, note FROM {t} WHERE id <> 'r6' ORDER BY id", "r1 a r2 13800138000 r4 d r7 g")
		s.sql("DELETE FROM {t} WHERE id = 'r2'")
		if p, outcome = s.apply(d); !outcome.Replayed || p.Refused != len(want) {
			s.Errorf("%+v %+v", p, outcome)
		}
		d.Again = true
		if p, _ = s.apply(d); p.Refused != len(want)-1 {
			s.Errorf("%+v", p)
		}
	})
}

func TestADiffThatComesAgainAfterAnotherNeedsADecision(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.createNotes()
		a, b := s.changes("u r1 a"), s.changes("u r1 b")
		s.apply(a)
		s.sql("UPDATE {t} SET note = 'edited'")
		if p, outcome := s.apply(a); !outcome.Replayed || p.Loaded != 1 {
			s.Errorf("%+v %+v", p, outcome)
		}
		s.want(allNotes, "r1 edited")
		s.apply(b)
		if _, outcome := s.apply(a); outcome.Replayed || !strings.Contains(outcome.Undecided, "--again") {
			s.Errorf("%+v", outcome)
		}
		s.want(allNotes, "r1 b")
		a.Again = true
		s.apply(a)
		s.want(allNotes, "r1 a")
		if loads := must(Loads(s.Context(), s.settings, a.Load)); len(loads) > 0 {
			s.Errorf("the diffs were taken for the loads %v", loads)
		}
	})
}

// inserts returns a diff whose notes are its ids.
func (s *site) inserts(rows int) testDiff {
	notes := ids(rows)
	notes.name = "note"
	return s.newDiff(strings.Repeat("i", rows), 1, ids(rows), notes)
}

func TestAnUnfinishedDiffHoldsUpOthersUntilItIsAbandoned(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.createNotes()
		a, b := s.inserts(5000), s.changes("u r1 b")
		slow := New(s.settings, Controls{RowsPerSecond: new(20)}, time.Now)
		j, _ := slow.Apply(s.Context(), a.Load, a.Diff)
		s.until(j, underWay)
		slow.Control(Controls{Paused: true})
		s.until(j, waitingFor("paused"))
		if _, outcome := s.apply(b); !strings.Contains(outcome.Undecided, "--abandon") {
			s.Errorf("%+v", outcome)
		}
		b.Abandon = true
		s.apply(b)
		slow.Control(Controls{})
		if err := j.Wait(); err == nil || !strings.Contains(err.Error(), "abandoned") {
			s.Errorf("it ended with %v", err)
		}
		if _, outcome := s.apply(a); !strings.Contains(outcome.Undecided, "abandoned") {
			s.Errorf("%+v", outcome)
		}
		s.want("SELECT COUNT(*) FROM {t}", j.Progress().Loaded)
		s.want("SELECT note FROM {t} WHERE id = 'r1'", "b")
	})
}

func TestOfDiffsThatBeginAtOnceEachIsWholeOrUntouched(t *testing.T) {
	t.Parallel()
	inRealTime(t, databases, func(s *site) {
		s.createNotes()
		var all sync.WaitGroup
		outcomes := make([]*Outcome, 6)
		for i := range outcomes {
			d := s.changes(fmt.Sprintf("i r%d %[1]d", i))
			all.Go(func() {
				var j *Job
				if j, outcomes[i] = s.sink().Apply(s.Context(), d.Load, d.Diff); j.Wait() != nil {
					s.Error(j.Wait())
				}
			})
		}
		all.Wait()
		for i, outcome := range outcomes {
			s.want(fmt.Sprintf("SELECT COUNT(*) FROM {t} WHERE id = 'r%d'", i), map[bool]int{true: 1}[outcome.Undecided == ""])
		}
	})
}

func TestATableThatCanTakeNoDiffIsNamed(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		d := s.changes("i r1 a")
		s.wantApplyError(d, new(WrongTable), "there is no table")
		for _, c := range []struct {
			columns string
			kind    any
			want    string
		}{
			{"id {text}, note {text}", new(WrongTable), "no primary key or unique index"},
			{"id {text}, note {text}, PRIMARY KEY (id, note)", new(WrongTable), "or pass --key"},
			{"id {text} PRIMARY KEY, note {text}, audit_ok {bool}", new(WrongTable), "only an audit"},
			{"id {text} PRIMARY KEY", new(Misfit), `no column "note"`},
			{"id {text} PRIMARY KEY, note {text}, more {text} NOT NULL", new(Misfit), "NOT NULL"},
			{"id {text} PRIMARY KEY, note " + s.direct.dialect.Declare(target.Type{Kind: target.Binary}), new(Misfit), "binary"},
		} {
			s.newTable()
			s.sql("CREATE TABLE {t} (" + c.columns + ")")
			s.wantApplyError(s.changes("i r1 a"), c.kind, c.want)
			s.want("SELECT COUNT(*) FROM {t}", 0)
		}
	})
}

func TestADiffFailsIfItsTableChanges(t *testing.T) {
	t.Parallel()
	on(t, []string{onPostgres}, func(s *site) {
		s.createNotes()
		d, sink := s.inserts(300), New(s.settings, Controls{RowsPerSecond: new(20)}, time.Now)
		j, _ := sink.Apply(s.Context(), d.Load, d.Diff)
		s.until(j, underWay)
		s.sql("DO $$ BEGIN ALTER TABLE {t} ADD more int NOT NULL DEFAULT 1; ALTER TABLE {t} ALTER more DROP DEFAULT; END $$")
		sink.Control(Controls{})
		if err := j.Wait(); !errors.As(err, new(Misfit)) {
			s.Fatalf("it ended with %v", err)
		}
		s.sql("ALTER TABLE {t} DROP more")
		if p, _ := s.apply(d); p.Loaded != 300 {
			s.Errorf("%+v", p)
		}
	})
}

// An upsert that is repeated leaves no trace in its row, so a trigger counts the writes where the test can make one.
func (s *site) countWrites() (writes func() string) {
	log := s.name(s.table.Name + "_log")
	switch s.kind {
	case onPostgres:
		s.sql("CREATE TABLE " + log + " (n int)")
		s.sql("CREATE FUNCTION " + log + "() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO " + log + " VALUES (1); RETURN NULL; END $$")
		s.sql("CREATE TRIGGER counts AFTER INSERT OR UPDATE ON {t} FOR EACH ROW EXECUTE FUNCTION " + log + "()")
		s.Cleanup(func() { s.sql("DO $$ BEGIN DROP FUNCTION " + log + " CASCADE; DROP TABLE " + log + "; END $$") })
	case onSQLite, onFakeOracle:
		s.sql("CREATE TABLE " + log + " (n int)")
		for _, event := range []string{"INSERT", "UPDATE"} {
			s.sql("CREATE TRIGGER " + s.table.Name + event + " AFTER " + event + " ON {t} BEGIN INSERT INTO " + log + " VALUES (1); END")
		}
	default:
		return nil
	}
	return func() string { return s.sql("SELECT COUNT(*) FROM " + log) }
}

func TestADiffLosesEachMessageInTurn(t *testing.T) {
	t.Parallel()
	stride := 2 // each story makes a table and its triggers
	if os.Getenv("SLUICE_TEST_EXHAUSTIVE") != "" {
		stride = 1
	}
	on(t, databases, func(s *site) {
		for _, stops := range []bool{false, true} {
			s.atEachMessage(stride, func(lose func(bool, func())) {
				s.newTable()
				s.createNotes("r1 a", "r2 b", "r3 c")
				writes := s.countWrites()
				d := s.changes("u r1 x", "i r4 forbidden", "i r5 c", "d r3 c")
				d.Again = !stops // which must not start anew after a lost reply
				ctx, stop := context.WithCancel(s.Context())
				defer stop()
				lose(false, map[bool]func(){true: stop}[stops])
				j, outcome := s.sink().Apply(ctx, d.Load, d.Diff)
				if err := j.Wait(); err != nil && ctx.Err() == nil {
					s.Fatal(err)
				}
				p := j.Progress()
				if stops {
					p, _ = s.apply(d)
				} else if len(outcome.Refusals) != 1 || outcome.Refusals[0].Row != 2 || outcome.Replayed {
					s.Fatalf("%+v", outcome)
				}
				if s.want(allNotes, "r1 x r2 b r5 c"); p.Loaded != 3 || p.Refused != 1 {
					s.Fatalf("%+v", p)
				}
				if writes != nil && writes() != "2" {
					s.Fatalf("2 rows were written %s times", writes())
				}
			})
		}
	})
}

func TestOracleStatementsOfADiff(t *testing.T) {
	t.Parallel()
	s := newSite(t, onFakeOracle)
	s.table.Name = "customers"
	s.sql(`CREATE TABLE {t} (id NUMBER(19), since DATE, note VARCHAR2(64 CHAR), PRIMARY KEY (id, since))`)
	text := arrow.BinaryTypes.String
	id, since := column{"id", text, `["1", "2"]`}, column{"since", text, `["2026-06-30", "2026-06-30"]`}
	s.apply(s.newDiff("ud", 2, id, since, column{"note", text, `["a", "b"]`}))
	s.apply(s.newDiff("ii", 2, id, since))
	got := "-- What sluice apply sends, besides the statements of a load. go test ./sinks -run OracleStatements -update rewrites this.\n"
	for _, statement := range s.fake.statements {
		if strings.Contains(statement, `"SLUICE"."CUSTOMERS"`) || strings.Contains(statement, "'UNIQUE'") || strings.Contains(statement, "ORDER BY audit_load") {
			got += "\n" + statement + ";\n"
		}
	}
	const file = "testdata/oracle_apply.sql"
	if *update {
		check(os.WriteFile(file, []byte(got), 0o666))
	}
	if got != string(must(os.ReadFile(file))) {
		t.Errorf("%s should be:\n%s", file, got)
	}
}
