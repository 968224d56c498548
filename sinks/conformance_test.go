package sinks

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
)

// inEachLayout runs a test on a plain table and, where there are any, on a partitioned one.
func inEachLayout(t *testing.T, test func(*site)) {
	var all sync.WaitGroup
	for i, name := range []string{"plain", "partitioned", "direct path", "subpartitions"} {
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				on(t, [][]string{everywhere, databases[1:], databases[2:], databases[2:]}[i], func(s *site) {
					if s.table.Partitioned = i > 0; i == 2 {
						s.table.Publish = Publish{Parallel: 2, NoLogging: true}
					} else if i == 3 {
						s.table.Subpartitions.Count = 4
					}
					if s.table.Partitioned {
						s.needs("partitions")
					}
					test(s)
				})
			})
		})
	}
	all.Wait()
}

func TestALoadTwiceIsThereOnce(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		l, empty := s.newLoad(ids(2000)), s.newLoad(ids(0))
		s.load(l)
		if s.direct.IsDatabase() {
			s.sql("UPDATE {t} SET audit_batch = 'theirs' WHERE audit_row = 7")
			defer s.want("SELECT audit_row FROM {t} WHERE audit_batch = 'theirs'", 7)
		}
		if p := s.load(l); p.Loaded != 2000 {
			s.Errorf("the second time gave %+v", p)
		}
		s.load(empty)
		s.wantWhole(l, 0)
		s.wantWhole(empty, 0)
		s.want("SELECT COUNT(*) FROM {v}", 1800)
	})
}

func TestUndoAndReplaceTouchOnlyTheirOwnRows(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		old, other, replacement := s.newLoad(ids(1500)), s.newLoad(ids(100)), s.newLoad(ids(50))
		s.load(old)
		s.load(other) // it has the same batch id, as another installation's may
		s.remove(old)
		s.load(replacement)
		s.remove(old)
		s.wantWhole(other, 0)
		s.wantWhole(replacement, 0)
		s.want("SELECT COUNT(*) FROM {t}", 150)
		s.wantNoStaging(old)
		if err := s.sink().Load(s.Context(), old).Wait(); err == nil || !strings.Contains(err.Error(), "withdrawn") {
			s.Errorf("a restored backup could load it again: %v", err)
		}
	})
}

func (s *site) wantNoStaging(l Load) {
	if s.Helper(); !s.table.Partitioned {
		return
	}
	if _, err := s.try("SELECT * FROM " + s.name(ownName(l.ID, must(s.direct.dialect.Spell(s.table.Name))))); err == nil {
		s.Error("the staging table or the partition is still there")
	}
}

func TestHalfALoadIsOutOfSightAndCanBeUndone(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		l := s.newLoad(ids(1000))
		s.stopHalfWay(l)
		s.want("SELECT COUNT(*) FROM {v}", 0)
		if rows := s.sql("SELECT COUNT(*) FROM {t}"); (rows == "0") != (s.table.Partitioned || s.direct.IsFolder()) {
			s.Errorf("the table has %s rows", rows)
		}
		s.remove(l)
		s.want("SELECT COUNT(*) FROM {t}", 0)
		s.wantNoStaging(l)
	})
}

func TestAMissingRowKeepsABatchOutOfTheView(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		l := s.newLoad(ids(1000))
		s.stopHalfWay(l)
		s.sql("DELETE FROM {t} WHERE audit_row = 1")
		if err := s.sink().Load(s.Context(), l).Wait(); err == nil || !strings.Contains(err.Error(), "has 999 rows of this load, and 1000 were loaded") {
			s.Errorf("got %v", err)
		}
		s.want("SELECT COUNT(*) FROM {v}", 0)
	})
}

func TestALoadThatMovedNeedsItsLedgerRow(t *testing.T) {
	t.Parallel()
	on(t, everywhere, func(s *site) {
		known, unknown := s.newLoad(ids(1000)), s.newLoad(ids(10))
		s.stopHalfWay(known)
		known.Moved, unknown.Moved = true, true
		s.load(known)
		if err := s.sink().Load(s.Context(), unknown).Wait(); !errors.Is(err, errUnknownHere) {
			s.Errorf("got %v", err)
		}
		s.want("SELECT COUNT(*) FROM {t}", 1000)
	})
}

// spoilt has a bad value in a few rows, and in all from 900 to 960.
func spoilt() (column, []int64) {
	bad := map[int]string{1: `"forbidden"`, 77: `"` + strings.Repeat("长", 11) + `"`, 78: "null", 500: `"v3"`, 1000: `"forbidden"`}
	for row := 900; row <= 960; row++ {
		bad[row] = `"forbidden"`
	}
	var rows []int64
	c := textColumn("note", 1000, func(row int) string {
		if value, found := bad[row]; found {
			rows = append(rows, int64(row))
			return value
		}
		return fmt.Sprintf(`"v%d"`, row)
	})
	return c, rows
}

func (s *site) createStrictTable() {
	kind := map[string]string{onSQLite: "TEXT CHECK (length(note) <= 10)", onPostgres: "varchar(10)"}[s.kind]
	if s.isOracle() {
		kind = "VARCHAR2(10 CHAR)"
	}
	s.createTable("id {text}, note " + kind + " NOT NULL UNIQUE CHECK (note <> 'forbidden')")
}

func TestRefusedRowsAreSetAsideAndTheRestLoad(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.createStrictTable()
		notes, want := spoilt()
		l := s.newLoad(ids(1000), notes)
		if p := s.load(l); p.Refused != len(want) || !slices.Equal(refusedRows(l), want) {
			s.Fatalf("%+v, with the rows %v", p, refusedRows(l))
		}
		s.wantWhole(l, len(want))
		if reason(l, 1) == reason(l, 500) || !strings.Contains(reason(l, 78), "NOT NULL") {
			s.Errorf("the reasons are %v", l.Journal)
		}
	})
}

func TestEveryRowMayBeRefused(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.createStrictTable()
		const rows = 2*maxUnsaved + 10
		for _, value := range []string{"null", `"forbidden"`}[:1+map[string]int{onSQLite: 1}[s.kind]] {
			l := s.newLoad(ids(rows), textColumn("note", rows, func(int) string { return value }))
			s.load(l)
			s.wantWhole(l, rows)
		}
	})
}

func TestANULArrivesOrIsRefused(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.needs("NUL in text")
		l := s.newLoad(ids(2), column{"note", arrow.BinaryTypes.String, `["a\u0000b", "c"]`})
		if s.load(l); s.kind != onPostgres {
			s.want("SELECT note FROM {t} ORDER BY audit_row", "a\x00b c")
		} else if s.wantWhole(l, 1); !strings.Contains(reason(l, 1), "NUL") {
			s.Error(reason(l, 1))
		}
	})
}

func TestNoNameOrValueBecomesSQL(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.needs("quoted names that are keywords")
		s.table.Name += `表's \ ?%s:1`
		s.dropLater()
		names := []string{"select", "Level", "MixedCase", "客户 姓名", "a); --", "?", ":2", "$1", "%d", "it's", "returning x into"}
		if !s.isOracle() {
			names = append(names, `a"b`)
		}
		columns := []column{ids(1)}
		for _, name := range names {
			columns = append(columns, column{name, arrow.BinaryTypes.String, `["'); -- \\ ? :1"]`})
		}
		l := s.newLoad(columns...)
		l.Batch = "批次"
		s.load(l)
		for _, name := range names {
			s.want("SELECT audit_batch, "+s.name(name)+" FROM {v}", `批次 '); -- \ ? :1`)
		}
		s.remove(l)
		s.want("SELECT COUNT(*) FROM {t}", 0)
	})
}

func TestAMisfitIsFoundBeforeAnythingIsWritten(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.createTable("ID {text}, needed {int} NOT NULL, day {int}")
		l := s.newLoad(ids(1), column{"extra", arrow.BinaryTypes.String, `["x"]`}, column{"Day", arrow.FixedWidthTypes.Date32, `["2026-06-30"]`})
		l.Table.Name = strings.ToUpper(l.Table.Name)
		err := Preflight(s.Context(), s.settings, l, true)
		for _, want := range []string{`no column "extra"`, `"needed" is not null`, `"day" (`} {
			if !errors.As(err, new(Misfit)) || !strings.Contains(strings.ToLower(err.Error()), want) {
				s.Errorf("got %v, want %s", err, want)
			}
		}
		if _, err := s.try("SELECT * FROM {v}"); err == nil || !Failed(Check(s.Context(), s.settings, l, true)) {
			s.Error("the view was created, or the check passes")
		}
	})
}

func TestTheDDLIsAllThatALoadNeeds(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		s.table.Create = false
		l := s.newLoad(ids(20))
		if err := Preflight(s.Context(), s.settings, l, true); err == nil || !Failed(Check(s.Context(), s.settings, l, true)) {
			s.Fatal("an absent table passes")
		}
		if !s.direct.IsDatabase() { // its DDL is for a person to read
			check(Preflight(s.Context(), s.settings, Load{Address: s.direct, Table: Table{Name: s.table.Name, Create: true}}, true))
		}
		for _, statement := range must(DDL(l)) {
			if !strings.HasPrefix(statement, "CREATE") { // a user cannot grant to itself
				continue
			}
			// The ledger may be there from another test.
			if _, err := s.try(statement); err != nil && !strings.Contains(statement, "changed_at") && s.direct.IsDatabase() {
				s.Fatalf("%s: %v", statement, err)
			}
		}
		if findings := Check(s.Context(), s.settings, l, true); Failed(findings) {
			s.Errorf("%+v", findings)
		}
		s.load(l)
		s.want("SELECT COUNT(*) FROM {v}", 18)
	})
}
