package sinks

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"sluice/sinks/internal/target"
)

// Oracle's views do not follow a renamed table, and the fake's do. A job must fail either way.
var alterable = []string{onSQLite, onPostgres, onFakeOracle}

func (s *site) wantFailure(j *Job, cause string) {
	s.Helper()
	if err := j.Wait(); err == nil || !strings.Contains(err.Error(), cause) {
		s.Fatalf("got %v, want %q", err, cause)
	}
}

// alter runs statements, in which {old} is a second table.
func (s *site) alter(statements ...string) {
	s.Helper()
	for _, statement := range statements {
		s.sql(strings.ReplaceAll(statement, "{old}", s.name(s.table.Name+"_old")))
	}
}

// viewAs returns the statements that redefine the view.
func viewAs(query string) []string { return []string{"DROP VIEW {v}", "CREATE VIEW {v} AS " + query} }

// ownView is viewAs for the view that sluice makes.
func (s *site) ownView() []string {
	return []string{"DROP VIEW {v}", must(DDL(s.newList(1)))[2]}
}

// onEvent returns the statements that make a trigger swallow or refuse each INSERT, UPDATE or DELETE, and those that drop it.
func (s *site) onEvent(event string, refuse bool) (create, drop []string) {
	name := "on_" + s.table.Name
	if s.kind != onPostgres {
		action := map[bool]string{true: "ABORT, 'CHECK constraint'", false: "IGNORE"}[refuse]
		return []string{"CREATE TRIGGER " + name + " BEFORE " + event + " ON {t} BEGIN SELECT RAISE(" + action + "); END"}, []string{"DROP TRIGGER " + name}
	}
	action := map[bool]string{true: "RAISE 'closed'", false: "RETURN NULL"}[refuse]
	return []string{
		"CREATE FUNCTION " + name + "() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN " + action + "; END $$",
		"CREATE TRIGGER " + name + " BEFORE " + event + " ON {t} FOR EACH ROW EXECUTE FUNCTION " + name + "()",
	}, []string{"DROP FUNCTION " + name + " CASCADE"}
}

// A breakage parts the view from the table. Each job fails with its cause, or succeeds if that is "".
type breakage struct {
	do, undo            []string
	amend, load, remove string
}

func breakages(s *site) map[string]breakage {
	const rename, back = "ALTER TABLE {t} RENAME TO {old}", "ALTER TABLE {old} RENAME TO {t}"
	create := strings.Split(must(DDL(s.newList(1)))[1], ",\n  PRIMARY KEY")[0] + ")"
	ready := " audit_load IN (SELECT audit_load FROM sluice_ledger WHERE phase = 'ready')"
	swallowUpdate, allowUpdate := s.onEvent("UPDATE", false)
	return map[string]breakage{
		"renamed": {[]string{rename}, []string{back}, "rename the table back", "rename the table back", "rename the table back"},
		"swapped": {[]string{rename, create}, []string{"DROP TABLE {t}", back}, "rows that the table lacks", "rows that the table lacks", "rows that the table lacks"},
		"copied": {
			[]string{rename, create, "INSERT INTO {t} SELECT * FROM {old}"}, []string{"DROP TABLE {t}", back},
			"still shows 1 of the withdrawn rows", "shows 0 rows of this load instead of its 18", "",
		},
		"column renamed": {
			[]string{"ALTER TABLE {t} RENAME COLUMN audit_row TO other"}, []string{"ALTER TABLE {t} RENAME COLUMN other TO " + s.name("audit_row")},
			"has lost audit_row", `no column "audit_row"`, "has lost audit_row",
		},
		"view ignores audit_ok": {viewAs("SELECT * FROM {t} WHERE" + ready), s.ownView(), "still shows 1 of", "shows 20 rows of this load instead of its 18", ""},
		"view lacks audit_row":  {viewAs("SELECT id FROM {t}"), s.ownView(), "lacks audit_load or audit_row", "lacks audit_load", "lacks audit_load"},
		"view hides a load":     {viewAs("SELECT * FROM {t} WHERE 1 = 0"), s.ownView(), "", "shows 0 rows of this load", ""},
		"update swallowed":      {swallowUpdate, allowUpdate, "1 of its rows did not change", "", ""},
	}
}

func TestAJobSucceedsOnlyIfTheDiallerSeesItsWork(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"renamed", "swapped", "copied", "column renamed", "view ignores audit_ok", "view lacks audit_row", "view hides a load", "update swallowed"} {
		t.Run(name, func(t *testing.T) {
			on(t, alterable, func(s *site) {
				kept, a := withAmender(s.newList(20))
				old, next, b := s.newList(20), s.newList(20), breakages(s)[name]
				s.load(kept)
				s.load(old)
				s.alter(b.do...)
				a.add(false, 1)
				run := func(j *Job, cause string) {
					if s.Helper(); cause == "" {
						s.finish(j)
					} else {
						s.wantFailure(j, cause)
					}
				}
				run(s.sink().Amend(s.Context(), kept), b.amend)
				if (a.applied == 0) != (b.amend != "") {
					s.Errorf("%d amendments count as applied", a.applied)
				}
				run(s.sink().Load(s.Context(), next), b.load)
				if b.load != "" {
					s.want("SELECT COUNT(*) FROM sluice_ledger WHERE phase = 'ready' AND audit_load = '"+next.ID+"'", 0)
				}
				run(s.sink().Remove(s.Context(), old), b.remove)

				s.alter(b.undo...)
				if name == "copied" { // the rows that went into the copy are gone with it
					s.wantFailure(s.sink().Load(s.Context(), next), "has 0 rows of this load, and 20 were loaded")
					next = s.newList(20)
				}
				s.finish(s.sink().Amend(s.Context(), kept))
				s.load(next)
				s.remove(old)
				s.want("SELECT COUNT(*) FROM {v}", 17+18)
				s.want("SELECT COUNT(*) FROM {t}", 40)
			})
		})
	}
}

func TestNothingIsCreatedBesideARenamedTable(t *testing.T) {
	t.Parallel()
	on(t, alterable, func(s *site) {
		l := s.newList(20)
		s.load(l)
		s.alter("ALTER TABLE {t} RENAME TO {old}")
		_, searching := s.trySearch(Search{Loads: []string{l.ID}})
		scanning := ScanView(s.Context(), s.settings, l, func(ViewPage) error { return nil })
		for _, err := range []error{Preflight(s.Context(), s.settings, l, true), searching, scanning} {
			if err == nil || !strings.Contains(err.Error(), "rename the table back") || errors.As(err, new(Misfit)) || errors.Is(err, ErrNotSearchable) {
				s.Errorf("got %v", err)
			}
		}
		if !Failed(Check(s.Context(), s.settings, l, true)) {
			s.Error("the check passes")
		}
		s.alter("ALTER TABLE {old} RENAME TO {t}")
	})
}

func TestATableThatHoldsNobodyBlocksNothing(t *testing.T) {
	t.Parallel()
	for name, statements := range map[string][]string{"dropped": {"DROP VIEW {v}", "DROP TABLE {t}"}, "emptied": {"DELETE FROM {t}"}} {
		t.Run(name, func(t *testing.T) {
			on(t, databases, func(s *site) {
				l, a := withAmender(s.newList(20))
				s.load(l)
				s.alter(statements...)
				a.add(false, 1)
				a.add(true, 2)
				s.finish(s.sink().Amend(s.Context(), l))
				if found := s.search(Search{Loads: []string{l.ID}}); len(found) > 0 || a.applied != 2 {
					s.Errorf("it found %v, and applied %d", found, a.applied)
				}
				s.wantFailure(s.sink().Load(s.Context(), l), "has 0 rows of this load, and 20 were loaded")
				s.remove(l)
				s.load(s.newList(20))
				s.want("SELECT COUNT(*) FROM {v}", 18)
			})
		})
	}
}

func TestAViewThatOutlivesItsTableMustBeDropped(t *testing.T) {
	t.Parallel()
	on(t, []string{onSQLite, onFakeOracle, onOracle}, func(s *site) {
		l := s.newList(20)
		s.load(l)
		s.sql("DROP TABLE {t}")
		s.wantFailure(s.sink().Remove(s.Context(), l), "drop the view too")
		s.sql("DROP VIEW {v}")
		s.remove(l)
	})
}

func TestWithoutAViewTheTableConfirms(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		l, a := withAmender(s.newList(20))
		s.load(l)
		s.sql("DROP VIEW {v}")
		a.add(false, 1)
		s.finish(s.sink().Amend(s.Context(), l))
		if err := ScanView(s.Context(), s.settings, l, nil); !errors.Is(err, ErrNoView) {
			s.Errorf("got %v", err)
		}
		s.load(s.newList(20))
		s.want("SELECT COUNT(*) FROM {v}", 17+18)
	})
}

func TestAmendmentsReachALoadThatTheLedgerHasLost(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		if !s.direct.IsDatabase() {
			return
		}
		l, a := withAmender(s.newList(20))
		s.load(l)
		own := " WHERE audit_load = '" + l.ID + "'"
		s.sql("DELETE FROM sluice_ledger" + own)
		a.add(false, 1)
		a.add(true, 2)
		s.finish(s.sink().Amend(s.Context(), l))
		s.want("SELECT audit_row, audit_tags FROM {t} WHERE audit_row < 3", "1 dnd")
		a.all = append(a.all, Amendment{Row: 1, Restored: true})
		s.wantFailure(s.sink().Amend(s.Context(), l), "does not record")
		s.wantFailure(s.sink().Load(s.Context(), l), "does not record")
		s.want("SELECT COUNT(*) FROM sluice_ledger"+own, 0)
		s.remove(l)
		s.want("SELECT COUNT(*) FROM {t}", 0)
	})
}

func withOption(address, key, value string) string {
	u := must(url.Parse(address))
	options := u.Query()
	options.Set(key, value)
	u.RawQuery = options.Encode()
	return u.String()
}

func TestALedgerThatIsGone(t *testing.T) {
	t.Parallel()
	on(t, alterable, func(s *site) {
		if s.kind == onPostgres { // the other tests share the usual schema's ledger
			schema := "s" + NewLoadID()
			s.sql("CREATE SCHEMA " + schema)
			direct := s.direct
			defer func() { s.direct = direct; s.sql("DROP SCHEMA " + schema + " CASCADE") }()
			s.direct = must(ParseAddress(withOption(direct.url, "search_path", schema)))
			s.address = s.direct
		}
		l, a := withAmender(s.newList(20))
		s.load(l)
		s.alter("ALTER TABLE sluice_ledger RENAME TO {old}")
		a.add(false, 1)
		s.wantFailure(s.sink().Amend(s.Context(), l), "there is no ledger")
		s.wantFailure(s.sink().Load(s.Context(), s.newList(20)), "there is no ledger")
		s.want("SELECT COUNT(*) FROM {v}", 17)

		s.alter("DROP VIEW {v}", "DROP TABLE {old}")
		a.add(false, 2)
		s.finish(s.sink().Amend(s.Context(), l))
		s.want("SELECT audit_row FROM {t} WHERE audit_tags = 'dnd' ORDER BY audit_row", "1 2")
		s.remove(l)
		s.want("SELECT COUNT(*) FROM {t}", 0)
	})
}

func TestASwallowedDeleteIsNoErasureAndNoRemoval(t *testing.T) {
	t.Parallel()
	on(t, alterable, func(s *site) {
		l, a := withAmender(s.newList(20))
		s.load(l)
		swallow, allow := s.onEvent("DELETE", false)
		s.alter(swallow...)
		a.add(true, 1)
		s.wantFailure(s.sink().Amend(s.Context(), l), "1 of its rows did not change")
		s.wantWhole(l, 0)
		j := s.sink().Remove(s.Context(), l)
		if s.wantFailure(j, "20 of its rows did not change"); !j.Progress().Hidden {
			s.Error("the load is not hidden")
		}
		s.alter(allow...)
		s.remove(l)
	})
}

func TestAPausedRemovalIsHiddenOnlyIfTheViewAgrees(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		for _, hidden := range []bool{true, false} {
			l, sink := s.newList(20), New(s.settings, Controls{Paused: true}, time.Now)
			s.load(l)
			if !hidden {
				s.alter(viewAs("SELECT * FROM {t}")...)
			}
			j := sink.Remove(s.Context(), l)
			s.until(j, waitingFor("paused"))
			if j.Progress().Hidden != hidden {
				s.Errorf("got %+v", j.Progress())
			}
			sink.Control(Controls{})
			if !s.finish(j).Hidden {
				s.Error("at the end, it is not hidden")
			}
		}
	})
}

func TestAFaultOfTheTableIsNotBlamedOnRows(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"column", "column at the end", "refusing trigger", "swallowing trigger"} {
		t.Run(fault, func(t *testing.T) {
			on(t, alterable, func(s *site) {
				s.createTable("id {text}")
				do, undo := s.onEvent("INSERT", fault == "refusing trigger")
				cause, rows := "refuses even row 1", 400
				if strings.HasPrefix(fault, "column") {
					cause, undo = "is NOT NULL, and the batch has none", []string{"ALTER TABLE {t} DROP COLUMN z"}
					do = []string{"ALTER TABLE {t} ADD z int NOT NULL DEFAULT 1", "ALTER TABLE {t} ALTER z DROP DEFAULT"}
					if s.kind != onPostgres { // SQLite cannot drop a default
						do = []string{
							"DROP VIEW {v}", "ALTER TABLE {t} RENAME TO {old}",
							"CREATE TABLE {t} (audit_ok {bool}, audit_batch {text}, audit_load {text}, audit_row {int}, id {text}, z {int} NOT NULL)",
							"INSERT INTO {t} SELECT *, 1 FROM {old}",
						}
					}
				}
				if fault == "column at the end" {
					rows = longStreak - 1
				}
				l, sink := s.newLoad(ids(rows)), New(s.settings, Controls{RowsPerSecond: new(5)}, time.Now)
				j := sink.Load(s.Context(), l)
				s.until(j, underWay)
				sink.Control(Controls{Paused: true})
				s.until(j, waitingFor("paused"))
				s.alter(do...)
				sink.Control(Controls{})
				s.wantFailure(j, cause)
				s.wantFailure(s.sink().Load(s.Context(), l), cause)
				s.alter(undo...)
				s.load(l)
				s.wantWhole(l, 0)
			})
		})
	}
}

func TestAUserNeedsTheGrantOnTheView(t *testing.T) {
	t.Parallel()
	on(t, []string{onPostgres}, func(s *site) {
		s.load(s.newList(1))
		user := "u" + NewLoadID()
		s.sql("CREATE ROLE " + user)
		defer s.alter("DROP OWNED BY "+user, "DROP ROLE "+user)
		l := s.newList(20)
		l.Address = must(ParseAddress(withOption(s.direct.url, "role", user)))
		l.Address.user = user
		s.alter(must(DDL(l))[3:]...)
		s.load(l)
		s.sql("REVOKE SELECT ON {v} FROM " + user)
		if err := Preflight(s.Context(), s.settings, l, true); err == nil || !strings.Contains(err.Error(), "grant SELECT on it") {
			s.Errorf("got %v", err)
		}
	})
}

func TestAScanAndACensusSeeWhatTheDiallerSees(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		l, removed := s.newList(20), s.newList(10)
		s.load(l)
		s.load(removed)
		s.sql("UPDATE sluice_ledger SET phase = 'withdrawn' WHERE audit_load = '" + removed.ID + "'")
		scan := func() map[string]ViewPage {
			pages := map[string]ViewPage{}
			check(ScanView(s.Context(), s.settings, l, func(page ViewPage) error { pages[page.Load] = page; return nil }))
			return pages
		}
		if got := scan(); len(got) != 1 || len(got[l.ID].Rows) != 18 || !got[l.ID].Ready || got[l.ID].Phones[0] != phoneOf(int(got[l.ID].Rows[0])) {
			s.Errorf("got %+v", got)
		}
		if got := must(TakeCensus(s.Context(), s.settings, l, []Amendment{{Row: 10, Restored: true}}, false)); !got.Exact || got.Shown != 18 || got.Unrestored != 1 {
			s.Errorf("got %+v", got)
		}
		s.alter(viewAs("SELECT * FROM {t} WHERE audit_row > 2")...) // as many rows as are ok, but others
		if got := scan()[removed.ID]; len(got.Rows) != 8 || got.Ready {
			s.Errorf("got %+v", got)
		}
		if got := must(TakeCensus(s.Context(), s.settings, l, nil, false)); got.Exact || got.Shown != got.OK {
			s.Errorf("got %+v", got)
		}
	})
}

// withNote returns a load of one row with the column note.
func (s *site) withNote() Load {
	return s.newLoad(ids(1), textColumn("note", 1, func(int) string { return `"new"` }))
}

// addNote loads a row, and adds the column note to the table. It then creates the view as
// Oracle and PostgreSQL store it, with a list in place of the *, and with the given replacements.
func (s *site) addNote(replacements ...string) {
	l := s.newLoad(ids(1))
	s.load(l)
	s.sql("ALTER TABLE {t} ADD note {text} DEFAULT NULL")
	listed := strings.Replace(must(DDL(l))[2], "*", "id,audit_ok,audit_batch,audit_load,audit_row", 1)
	s.alter("DROP VIEW {v}", strings.NewReplacer(replacements...).Replace(listed))
}

func TestTheViewGainsTheTablesNewColumns(t *testing.T) {
	t.Parallel()
	on(t, databases[1:], func(s *site) { // SQLite expands the * at each query
		s.table.Name += `'s \ 表`
		s.dropLater()
		s.addNote()
		l := s.withNote()
		l.Table.Create = false
		s.load(l)
		s.wantChecked(l, target.Warning, "CREATE OR REPLACE VIEW")
		l.Table.Create = true
		check(Preflight(s.Context(), s.settings, l, false))
		s.wantChecked(l, target.Passed, "will gain")
		s.load(s.withNote())
		s.want("SELECT COUNT(*), COUNT(note) FROM {v}", "3 2")
	})
}

func TestACustomisedViewIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, change := range map[string][]string{
		"filter":        {"'ready')", "'ready') AND id <> 'x'"},
		"other phase":   {"= 'ready'", "<> 'loading'"},
		"hidden column": {"audit_batch,", ""},
		"masked column": {"id,", "upper(id) AS id,"},
	} {
		t.Run(name, func(t *testing.T) {
			on(t, databases, func(s *site) {
				s.addNote(change...)
				s.load(s.withNote())
				s.wantChecked(s.withNote(), target.Warning, "has been customised")
			})
		})
	}
}

func TestBesideOtherUsersALoadIsCountedInRangesAndAsStrictly(t *testing.T) {
	t.Parallel()
	const rows = countedAtOnce + 2000
	const ok = rows * 9 / 10
	on(t, []string{onPostgres, onFakeOracle}, func(s *site) {
		s.load(s.newLoad(ids(1)))
		s.settings.Health, s.direct.dialect, s.address.dialect = Health{Slowdown: 100}, blind{s.direct.dialect}, blind{s.address.dialect}
		s.load(s.newLoad(ids(rows)))
		s.want("SELECT COUNT(*) FROM {v}", ok+1)
		s.alter(viewAs("SELECT * FROM {t} WHERE audit_row <> 7001 AND audit_ok = " + s.direct.dialect.Traits().True)...)
		s.wantFailure(s.sink().Load(s.Context(), s.newLoad(ids(rows))), fmt.Sprintf("shows %d rows of this load instead of its %d", ok-1, ok))
		s.want("SELECT COUNT(*) FROM "+s.name(ledgerName)+" WHERE phase = 'ready' AND UPPER(table_name) = '"+strings.ToUpper(s.table.Name)+"'", 2)
	})
}

// A blind dialect cannot count the sessions, so a load never takes itself to be alone.
type blind struct{ target.Dialect }

func (b blind) Traits() target.Traits {
	traits := b.Dialect.Traits()
	traits.Sessions = " FROM no_such_view"
	return traits
}

func TestCountingANewLoadReadsTheLedgerOnceAndUsesTheIndex(t *testing.T) {
	const rows = 5000
	inOwnSchema(t, func(s *site) {
		s.load(s.newLoad(ids(rows)))
		s.sql("ALTER TABLE {t} SET (autovacuum_enabled = false)")
		s.sql("ANALYZE {t}, sluice_ledger")
		l := s.newLoad(ids(rows))
		s.load(l)
		for _, more := range []string{"", " AND {row} > 1000 AND {row} <= 4000"} {
			conn := s.connect()
			s.Cleanup(conn.Close)
			p := must(describeTables(s.Context(), conn, &l))
			check(conn.Transact(s.Context(), func() error {
				scans := func(kinds string, table target.Name) int64 {
					var found int64
					check(parseNumbers(must(conn.Query(s.Context(), "SELECT "+kinds+" FROM pg_stat_xact_user_tables WHERE relid = $1::text::regclass", table.SQL()))[0], &found))
					return found
				}
				ledger, table := scans("seq_scan + idx_scan", p.ledger.Name), scans("seq_scan", p.table.Name)
				counted := must(p.tallyWhere(s.Context(), conn.Query, more))
				ledger, table = scans("seq_scan + idx_scan", p.ledger.Name)-ledger, scans("seq_scan", p.table.Name)-table
				if !counted.exact || counted.shown == 0 || ledger != 1 || table != 0 {
					s.Errorf("with %q: counted %+v in %d scans of the ledger and %d of the whole table, want 1 and 0", more, counted, ledger, table)
				}
				return nil
			}))
		}
	})
}
