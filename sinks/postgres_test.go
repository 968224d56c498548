package sinks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"sluice/sinks/internal/target"
)

// inOwnSchema runs a test on PostgreSQL, in a schema with a ledger of its own.
func inOwnSchema(t *testing.T, test func(*site)) {
	inOwnSchemas(t, map[string]bool{onPostgres: true}, func(s *site, _ bool) { test(s) })
}

// inOwnSchemas is inOwnSchema for several cases. It runs all at once, as they mostly wait.
func inOwnSchemas[Case any](t *testing.T, cases map[string]Case, test func(*site, Case)) {
	t.Parallel()
	forEach(t, slices.Sorted(maps.Keys(cases)), func(t *testing.T, name string) {
		s, schema := newSite(t, onPostgres), "s"+NewLoadID()
		s.sql("CREATE SCHEMA " + schema)
		s.Cleanup(func() { s.sql("DROP SCHEMA " + schema + " CASCADE") })
		s.direct = must(ParseAddress(withOption(s.direct.url, "search_path", schema)))
		s.address, s.table.Name = s.direct, "list"
		test(s, cases[name])
	})
}

// createPartitioned makes a partitioned table that fits [site.newList], and its view.
func (s *site) createPartitioned() {
	s.table.Partitioned = true
	check(Preflight(s.Context(), s.settings, s.newList(1), true))
}

// newRole returns a role with the printed grants, and an address that acts as it.
func (s *site) newRole() (string, Address) {
	role := "u" + strings.ToLower(rand.Text()[:8]) // too short to be redacted as a phone number
	s.alter("CREATE ROLE "+role, "GRANT USAGE ON SCHEMA "+s.sql("SELECT current_schema()")+" TO "+role,
		"GRANT SELECT, INSERT, UPDATE, DELETE ON {t} TO "+role, "GRANT SELECT, INSERT, UPDATE ON sluice_ledger TO "+role, "GRANT SELECT ON {v} TO "+role)
	s.Cleanup(func() { s.alter("DROP OWNED BY "+role+" CASCADE", "DROP ROLE "+role) })
	return role, must(ParseAddress(withOption(s.direct.url, "role", role)))
}

// readSlowly keeps a reader's locks on a relation until end is called.
func (s *site) readSlowly(relation string) (end func()) {
	reader := s.connect()
	s.Cleanup(reader.Close)
	must(reader.Exec(s.Context(), "BEGIN"))
	must(reader.Query(s.Context(), s.expand("SELECT COUNT(*) FROM "+relation)))
	return func() { must(reader.Exec(s.Context(), "COMMIT")) }
}

// wantNoQueue reads a relation as the dialler does, until the job says that it waits or has ended. No read may find a lock in its way.
func (s *site) wantNoQueue(j *Job, relation string) {
	s.Helper()
	dialler := s.connect()
	defer dialler.Close()
	must(dialler.Exec(s.Context(), "SET lock_timeout = '20ms'"))
	for j.Progress().Waiting == "" {
		if _, err := dialler.Query(s.Context(), s.expand("SELECT COUNT(*) FROM "+relation)); err != nil {
			s.Fatalf("the dialler had to wait: %v", err)
		}
		select {
		case <-j.Done():
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *site) wantChecked(l Load, result, detail string) {
	s.Helper()
	findings := Check(s.Context(), s.settings, l, true)
	if s.wantFinding(findings, result, detail); Failed(findings) != (result == target.Failed) {
		s.Fatalf("got %+v, want %s", findings, result)
	}
}

// wantRefusal checks that sink check and the preflight both name a cause.
func (s *site) wantRefusal(l Load, cause string) {
	s.Helper()
	s.wantChecked(l, target.Failed, cause)
	if err := Preflight(s.Context(), s.settings, l, true); err == nil || !strings.Contains(err.Error(), cause) || errors.Is(err, ErrUnreachable) {
		s.Fatalf("got %v, want %q", err, cause)
	}
}

func TestAPartitionsRowsAreRefusedSingly(t *testing.T) {
	inOwnSchemas(t, map[string][]string{
		"foreign key": {"CREATE TABLE known AS SELECT generate_series(1, 20) AS n EXCEPT SELECT 7", "ALTER TABLE known ADD PRIMARY KEY (n)", "ALTER TABLE {t} ADD FOREIGN KEY (audit_row) REFERENCES known"},
		"trigger": {
			"CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$",
			"CREATE TRIGGER refuse BEFORE INSERT ON {t} FOR EACH ROW WHEN (NEW.audit_row = 7) EXECUTE FUNCTION refuse()",
		},
	}, func(s *site, statements []string) {
		s.createPartitioned()
		s.alter(statements...)
		l := s.newList(20)
		s.load(l)
		s.wantWhole(l, 1)
		s.want("SELECT COUNT(*) FROM "+ownName(l.ID, s.table.Name)+" WHERE audit_row <> 7", 19)
		s.remove(l)
		s.wantNoStaging(l)
	})
}

func TestWhatWatchesAPartitionedTableSeesEveryChange(t *testing.T) {
	inOwnSchemas(t, map[string]string{
		"row trigger":       "CREATE TRIGGER on_EVENT AFTER EVENT ON {t} FOR EACH ROW EXECUTE FUNCTION note()",
		"statement trigger": "CREATE TRIGGER on_EVENT AFTER EVENT ON {t} EXECUTE FUNCTION note()",
		"rule":              "CREATE RULE on_EVENT AS ON EVENT TO {t} DO ALSO INSERT INTO seen VALUES ('EVENT')",
	}, func(s *site, watch string) {
		s.createPartitioned()
		s.alter("CREATE TABLE seen (event text)", "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO seen VALUES (TG_OP); RETURN NULL; END $$")
		for _, event := range []string{"INSERT", "UPDATE", "DELETE"} {
			s.sql(strings.ReplaceAll(watch, "EVENT", event))
		}
		l, a := withAmender(s.newList(1000))
		s.stopHalfWay(l)
		s.want("SELECT COUNT(*) FROM {v}", 0)
		if found := s.search(Search{Loads: []string{l.ID}, Phones: []string{phoneOf(1)}}); len(found) != 1 {
			s.Errorf("a search found %v", found)
		}
		a.add(false, 1)
		s.load(l)
		s.wantWhole(l, 0)
		s.remove(l)
		s.wantNoStaging(l)
		s.want("SELECT DISTINCT event FROM seen ORDER BY 1", "DELETE INSERT UPDATE")
	})
}

func TestAStagedLoadGoesOnAfterATriggerIsAdded(t *testing.T) {
	inOwnSchema(t, func(s *site) {
		s.createPartitioned()
		l, a := withAmender(s.newList(1000))
		s.stopHalfWay(l)
		s.alter("CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.audit_batch = 'marked'; RETURN NEW; END $$",
			"CREATE TRIGGER mark BEFORE INSERT ON {t} FOR EACH ROW EXECUTE FUNCTION mark()")
		a.add(false, 1)
		s.load(l)
		s.wantWhole(l, 0)
		s.want("SELECT audit_row, audit_batch FROM {v} WHERE audit_row IN (1, 2, 999) ORDER BY 1", "2 b 999 marked")
	})
}

func TestAPublishedTableGetsItsRowsAsAPartition(t *testing.T) {
	inOwnSchema(t, func(s *site) {
		s.createPartitioned()
		publication := "p" + NewLoadID()
		s.alter("ALTER TABLE {t} DROP CONSTRAINT "+s.table.Name+"_pkey", "ALTER TABLE {t} REPLICA IDENTITY FULL",
			"CREATE PUBLICATION "+publication+" FOR TABLE {t} WITH (publish_via_partition_root)")
		defer s.sql("DROP PUBLICATION " + publication)
		l, a := withAmender(s.newList(1000))
		s.stopHalfWay(l)
		s.want("SELECT COUNT(*) > 0 FROM {t}", "t") // the rows that ATTACH brings along are never published
		a.add(false, 1)
		s.load(l)
		s.want("SELECT COUNT(*) FROM {v}", 899)
	})
}

func TestAPartitionGetsIdentitiesAndGeneratedValues(t *testing.T) {
	inOwnSchema(t, func(s *site) {
		s.createPartitioned()
		s.sql("ALTER TABLE {t} ADD twice bigint GENERATED ALWAYS AS (2 * audit_row) STORED")
		s.load(s.newList(5))
		s.want("SELECT SUM(twice) FROM {t}", 30)
		s.wantRefusal(s.newLoad(ids(1), textColumn("twice", 1, func(int) string { return `"2"` })), "the database generates")

		s.alter("TRUNCATE {t}", "DROP TABLE "+s.sql("SELECT inhrelid::regclass FROM pg_inherits WHERE inhparent = '{t}'::regclass"), "ALTER TABLE {t} ADD n int GENERATED ALWAYS AS IDENTITY")
		s.load(s.newList(5))
		s.load(s.newList(5))
		s.want("SELECT COUNT(DISTINCT n) FROM {t}", 10)
	})
}

func TestARemovalObeysAForeignKeyToThePartitionedTable(t *testing.T) {
	inOwnSchema(t, func(s *site) {
		s.createPartitioned()
		l := s.newList(5)
		s.load(l)
		s.alter("CREATE TABLE calls AS SELECT audit_load, audit_row FROM {t}", "ALTER TABLE calls ADD FOREIGN KEY (audit_load, audit_row) REFERENCES {t} ON DELETE CASCADE")
		s.remove(l)
		s.wantNoStaging(l)
		s.want("SELECT COUNT(*) FROM calls", 0)
	})
}

func TestADropBehindALongReaderHoldsUpNoQuery(t *testing.T) {
	type reader struct {
		read  string
		setUp []string
	}
	inOwnSchemas(t, map[string]reader{
		"concurrently":      {"{v}", nil},
		"default partition": {"{v}", []string{"CREATE TABLE others PARTITION OF {t} DEFAULT"}},
		"referenced table": {"known", []string{
			"CREATE TABLE known (n int PRIMARY KEY)", "INSERT INTO known SELECT generate_series(1, 5)", "ALTER TABLE {t} ADD FOREIGN KEY (audit_row) REFERENCES known",
		}},
	}, func(s *site, c reader) {
		s.createPartitioned()
		s.alter(c.setUp...)
		l := s.newList(5)
		s.load(l)
		s.load(s.newList(3))
		end := s.readSlowly(c.read)
		j := s.sink().Remove(s.Context(), l)
		s.wantNoQueue(j, c.read)
		s.want("SELECT COUNT(*) FROM {v}", 3)
		end()
		s.finish(j)
		s.wantNoStaging(l)
	})
}

// detachBehindAReader starts a removal, and returns once its detach is pending. The reader comes too late to be waited for beforehand.
func (s *site) detachBehindAReader(ctx context.Context, l Load) (_ *Job, endReader func()) {
	endFirst := s.readSlowly("{v}")
	j := s.sink().Remove(ctx, l)
	s.wantNoQueue(j, "{v}")
	endReader = s.readSlowly("{v}")
	endFirst()
	s.until(j, waitingFor("before the partition is detached"))
	s.want("SELECT COUNT(*) FROM pg_inherits WHERE inhparent = '{t}'::regclass AND inhdetachpending", 1)
	return j, endReader
}

func TestATableHasOnePendingDetach(t *testing.T) {
	inOwnSchemas(t, map[string]func(*site){
		"an interrupted one is finished": func(s *site) {
			s.createPartitioned()
			first, second := s.newList(5), s.newList(5)
			s.load(first)
			s.load(second)
			ctx, stop := context.WithCancel(s.Context())
			j, end := s.detachBehindAReader(ctx, first)
			stop()
			<-j.Done()

			s.load(s.newList(3))
			j = s.sink().Remove(s.Context(), second) // a table can have only one pending detach
			s.wantNoQueue(j, "{v}")
			end()
			s.finish(j)
			s.remove(first)
			s.wantNoStaging(first)
			s.wantNoStaging(second)
			s.want("SELECT COUNT(*) FROM {t}", 3)
		},
		"a DBA's is left alone": func(s *site) {
			s.createPartitioned()
			l := s.newList(5)
			s.load(l)
			s.sql("CREATE TABLE theirs PARTITION OF {t} FOR VALUES IN ('theirs')")
			end, dba := s.readSlowly("{t}"), s.connect()
			defer dba.Close()
			must(dba.Exec(s.Context(), "SET lock_timeout = '1ms'"))
			_, _ = dba.Exec(s.Context(), s.expand("ALTER TABLE {t} DETACH PARTITION theirs CONCURRENTLY"))
			end()
			j := s.sink().Remove(s.Context(), l)
			s.until(j, waitingFor("DETACH PARTITION theirs FINALIZE"))
			s.sql("ALTER TABLE {t} DETACH PARTITION theirs FINALIZE")
			s.finish(j)
			s.wantNoStaging(l)
		},
		"several removals take turns": func(s *site) {
			s.createPartitioned()
			var loads []Load
			for range 8 {
				loads = append(loads, s.newList(2))
				s.load(loads[len(loads)-1])
			}
			var jobs []*Job
			for _, l := range loads {
				jobs = append(jobs, s.sink().Remove(s.Context(), l))
			}
			for i, j := range jobs {
				s.finish(j)
				s.wantNoStaging(loads[i])
			}
		},
	}, func(s *site, story func(*site)) { story(s) })
}

func TestWideningTheViewHoldsUpNoQuery(t *testing.T) {
	inOwnSchema(t, func(s *site) {
		s.load(s.newLoad(ids(1)))
		role, _ := s.newRole()
		s.alter("ALTER TABLE {t} ADD note text", "CREATE VIEW on_top AS SELECT id FROM {v}")
		end := s.readSlowly("{v}")
		unaffected, affected := s.sink().Load(s.Context(), s.newLoad(ids(1))), s.sink().Load(s.Context(), s.withNote())
		s.wantNoQueue(affected, "{v}")
		s.finish(unaffected)
		s.want("SELECT COUNT(*) FROM {v}", 2)
		end()
		s.finish(affected)
		s.want("SELECT COUNT(note), has_table_privilege('"+role+"', '{v}', 'SELECT') FROM {v}", "1 t")
	})
}

func TestAViewWithOptionsOrAnotherOwnerIsNotWidened(t *testing.T) {
	inOwnSchema(t, func(s *site) {
		s.load(s.newLoad(ids(1)))
		s.sql("ALTER TABLE {t} ADD note text")
		l := s.withNote()
		_, l.Address = s.newRole()
		s.load(l)
		s.wantChecked(l, target.Warning, "CREATE OR REPLACE VIEW")

		s.sql("ALTER VIEW {v} SET (security_barrier)")
		s.load(s.withNote())
		s.wantChecked(s.withNote(), target.Warning, "has been customised")
		s.want("SELECT reloptions FROM pg_class WHERE oid = '{v}'::regclass", "{security_barrier=true}")
	})
}

func TestRowSecurityIsRefusedUnlessAPolicyOpensEveryRow(t *testing.T) {
	inOwnSchemas(t, map[string]string{"table": "{t}", "ledger": "sluice_ledger"}, func(s *site, table string) {
		s.load(s.newList(1))
		role, address := s.newRole()
		s.sql("ALTER TABLE " + table + " ENABLE ROW LEVEL SECURITY")
		s.load(s.newList(1)) // it does not apply to the owner
		s.address = address
		l, a := withAmender(s.newList(20))
		for _, policy := range []string{"TO postgres USING (true)", "FOR SELECT USING (true)", "USING (audit_batch = 'other')", "USING (true) WITH CHECK (false)"} {
			s.sql("CREATE POLICY p ON " + table + " " + policy)
			s.wantRefusal(l, "row-level security")
			s.sql("DROP POLICY p ON " + table)
		}
		_, advice, _ := strings.Cut(Preflight(s.Context(), s.settings, l, true).Error(), "CREATE POLICY")
		s.sql("CREATE POLICY" + advice)
		s.wantChecked(l, target.Passed, "can load")
		s.load(l)
		a.add(false, 1)
		s.finish(s.sink().Amend(s.Context(), l))
		s.want("SELECT COUNT(*) FROM {v}", 2+17)
		s.remove(l)

		s.sql("CREATE POLICY few ON " + table + " AS RESTRICTIVE TO " + role + " USING (audit_batch = 'other')")
		s.wantRefusal(s.newList(1), "row-level security")
	})
}

func TestRowSecurityAppliesToTheViewsOwner(t *testing.T) {
	inOwnSchema(t, func(s *site) {
		s.load(s.newList(1))
		role, _ := s.newRole()
		s.alter("ALTER VIEW {v} OWNER TO "+role, "ALTER TABLE {t} ENABLE ROW LEVEL SECURITY")
		s.wantRefusal(s.newList(1), role)
		s.sql("CREATE POLICY p ON {t} FOR SELECT TO " + role + " USING (true)")
		s.load(s.newList(1))
		s.alter("DROP POLICY p ON {t}", "ALTER VIEW {v} SET (security_invoker = on)")
		s.load(s.newList(1))
	})
}

func TestAnOptOutFailsIfRowSecurityHidesItsRow(t *testing.T) {
	inOwnSchema(t, func(s *site) {
		l, a := withAmender(s.newList(5))
		s.load(l)
		_, l.Address = s.newRole()
		s.alter("ALTER VIEW {v} SET (security_invoker)", "ALTER TABLE {t} ENABLE ROW LEVEL SECURITY")
		a.add(false, 1)
		s.wantFailure(s.sink().Amend(s.Context(), l), "row-level security")
	})
}

func TestInsertsCarryWhatCopyDoes(t *testing.T) {
	inOwnSchema(t, func(s *site) {
		texts := map[string]string{
			"numeric(5, 2)": "1.5", "uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "jsonb": "[1]", "date": "2026-06-30", "smallint": "-3", "float8": "0.1",
			"timestamp": "2026-06-30 12:00:00", "varchar(3)": "", "mood": "good", "positive": "4", "int GENERATED ALWAYS AS IDENTITY": "9",
		}
		const rows = 6000 // more values than one statement takes
		s.alter("CREATE TYPE mood AS ENUM ('good')", "CREATE DOMAIN positive AS int CHECK (VALUE > 0)")
		declared, columns := "id text, absent text", []column{ids(rows), textColumn("absent", rows, func(int) string { return "null" })}
		for kind, text := range texts {
			name := fmt.Sprint("c", len(columns))
			declared, columns = declared+", "+name+" "+kind, append(columns, textColumn(name, rows, func(int) string { return `"` + text + `"` }))
		}
		s.createTable(declared)
		l := s.newLoad(columns...)
		s.load(l)
		s.sql("CREATE RULE r AS ON INSERT TO {t} DO ALSO NOTHING")
		l.ID = NewLoadID()
		s.load(l)
		s.want("SELECT COUNT(*), COUNT(DISTINCT to_jsonb(t) - 'audit_load') FROM {t} t", fmt.Sprint(2*rows, " ", rows))
	})
}

// bouncer returns the address of a database behind PgBouncer, as .ci/postgres.sh sets it up. user may be nil.
func (s *site) bouncer(database string, user *url.Userinfo) Address {
	text := os.Getenv("SLUICE_TEST_PGBOUNCER_URL")
	if text == "" {
		s.Skip("start PgBouncer with .ci/postgres.sh, which sets SLUICE_TEST_PGBOUNCER_URL")
	}
	u := must(url.Parse(text))
	u.Path = database
	if user != nil {
		u.User = user
	}
	return must(ParseAddress(u.String()))
}

func TestPgBouncersLastingErrorsAreFinal(t *testing.T) {
	t.Parallel()
	on(t, []string{onPostgres}, func(s *site) {
		for _, c := range []struct {
			address Address
			cause   string
			login   bool
		}{
			{s.bouncer("postgres", url.UserPassword("postgres", "wrong")), "authentication failed", true},
			{s.bouncer("postgres", url.UserPassword("unknown", "secret")), "authentication failed", true},
			{s.bouncer("postgres", url.UserPassword("no_role", "secret")), `role "no_role" does not exist`, true},
			{s.bouncer("unknown", nil), "no such database", false},
			{must(ParseAddress(withOption(s.bouncer("postgres", nil).url, "work_mem", "1MB"))), "work_mem", false},
			{s.bouncer("by_statement", nil), "pool_mode", false},
		} {
			s.address = c.address
			err := Preflight(s.Context(), s.settings, s.newList(1), false)
			if err == nil || errors.Is(err, ErrUnreachable) || errors.Is(err, ErrLogin) != c.login || !strings.Contains(err.Error(), c.cause) {
				s.Errorf("%s gave %v", c.address, err)
			}
		}
	})
}

func TestALoadWaitsForPgBouncerAndWorksInTransactionMode(t *testing.T) {
	t.Parallel()
	on(t, []string{onPostgres}, func(s *site) {
		console := must(pgconn.Connect(s.Context(), s.bouncer("pgbouncer", nil).url))
		defer console.Close(s.Context())
		s.address, s.table.Partitioned = s.bouncer("to_disable", nil), true
		l, a := withAmender(s.newList(1000))
		check(console.Exec(s.Context(), "DISABLE to_disable").Close())
		j := s.sink().Load(s.Context(), l)
		s.until(j, waitingFor("08P01"))
		check(console.Exec(s.Context(), "ENABLE to_disable").Close())
		s.finish(j)
		a.add(false, 1)
		s.finish(s.sink().Amend(s.Context(), l))
		s.want("SELECT COUNT(*) FROM {v}", 899)

		j, end := s.detachBehindAReader(s.Context(), l)
		end()
		s.finish(j)
		s.wantNoStaging(l)
	})
}

func TestPgxsOwnOptionsWorkOrAreRefusedByName(t *testing.T) {
	inOwnSchema(t, func(s *site) {
		s.address = must(ParseAddress(s.direct.url + "&default_query_exec_mode=simple_protocol&statement_cache_capacity=0&description_cache_capacity=0"))
		s.load(s.newList(1))
		if _, err := ParseAddress(withOption(s.direct.url, "pool_max_conns", "2")); err == nil || !strings.Contains(err.Error(), "pool_max_conns") {
			s.Errorf("got %v", err)
		}
		s.address = must(ParseAddress(withOption(s.direct.url, "no_such_option", "1")))
		s.wantRefusal(s.newList(1), "no_such_option")
	})
}
