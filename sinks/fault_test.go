package sinks

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// stopHalfWay leaves some of a load's rows committed.
func (s *site) stopHalfWay(l Load) {
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	j := New(s.settings, Controls{RowsPerSecond: new(200)}, time.Now).Load(ctx, l)
	s.until(j, underWay)
	if stop(); !errors.Is(j.Wait(), context.Canceled) {
		s.Fatalf("the job ended with %v", j.Wait())
	}
}

// atEachMessage repeats a story with the first message lost, then the second, and so on.
// So the loss falls before, during and after each commit, and on its reply. Without SLUICE_TEST_EXHAUSTIVE, it takes longer strides.
func (s *site) atEachMessage(stride int, story func(lose func(silently bool, onLoss func()))) {
	if os.Getenv("SLUICE_TEST_EXHAUSTIVE") == "" {
		stride *= 7
	}
	if s.direct.IsKafka() || s.kind == onSeerdb { // most of Kafka's messages are the client's own, and seerdb is slow
		stride *= 3
	}
	for message := 1; ; message += stride {
		story(func(silently bool, onLoss func()) { s.network.breakAt(message, silently, onLoss) })
		if !s.network.broke() {
			if s.Logf("the story has about %d messages", message); message < 12 {
				s.Error("too few for it to have been told")
			}
			return
		}
	}
}

func TestACutConnectionAtEachMessage(t *testing.T) {
	t.Parallel()
	inEachLayout(t, func(s *site) {
		s.atEachMessage(1, func(lose func(bool, func())) {
			s.newTable()
			l := s.newLoad(ids(600))
			lose(false, nil)
			s.load(l)
			s.wantWhole(l, 0)
			s.remove(l)
			s.want("SELECT COUNT(*) FROM {t}", 0)
			s.wantNoStaging(l)
		})
	})
}

func TestAStopAtEachMessageOfABisection(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		notes := textColumn("note", 12, func(row int) string {
			return map[bool]string{true: `"forbidden"`, false: `"v` + strings.Repeat("x", row%9) + `"`}[row == 5 || row == 6]
		})
		s.atEachMessage(2, func(lose func(bool, func())) {
			s.newTable()
			s.createStrictTable()
			l := s.newLoad(ids(12), notes)
			ctx, stop := context.WithCancel(s.Context())
			defer stop()
			lose(false, stop)
			if err := s.sink().Load(ctx, l).Wait(); err != nil && ctx.Err() == nil {
				s.Fatal(err)
			}
			s.load(l)
			if s.wantWhole(l, 5); !slices.Equal(refusedRows(l), []int64{5, 6, 10, 11, 12}) {
				s.Fatalf("%v were refused", refusedRows(l))
			}
		})
	})
}

func TestASilentNetwork(t *testing.T) {
	t.Parallel()
	on(t, everywhere, func(s *site) {
		s.load(s.newLoad(ids(1)))
		s.atEachMessage(1, func(lose func(bool, func())) {
			// On a busy machine, a fixed timeout would cut off every sound call too. So each gets the time of a whole load.
			s.settings.Timeout = DefaultSettings().Timeout
			start := time.Now()
			s.load(s.newLoad(ids(1)))
			s.settings.Timeout = max(150*time.Millisecond, time.Since(start))
			l := s.newLoad(ids(100))
			lose(true, nil)
			if s.kind == onOracle || s.kind == onSeerdb { // where only the server can end the old session, as SQLNET.EXPIRE_TIME does
				defer time.AfterFunc(3*time.Second, s.network.cutAll).Stop()
			}
			s.load(l)
			s.wantWhole(l, 0)
		})
	})
}

// It is not parallel, as the other tests use the same server.
func TestADatabaseRestart(t *testing.T) {
	on(t, everywhere, func(s *site) {
		if s.restart == nil {
			s.Skip("set SLUICE_TEST_POSTGRES_RESTART or SLUICE_TEST_ORACLE_RESTART to a command that restarts the server")
		}
		s.settings.Health.Off = false
		l, sink := s.newLoad(ids(3000)), New(s.settings, Controls{RowsPerSecond: new(200)}, time.Now)
		j := sink.Load(s.Context(), l)
		s.until(j, underWay)
		s.restart()
		sink.Control(Controls{})
		s.finish(j)
		s.wantWhole(l, 0)
	})
}

func TestALockedTableIsWaitedFor(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.load(s.newLoad(ids(1)))
		s.settings.Timeout = 2 * time.Second
		lock := "LOCK TABLE {t} IN EXCLUSIVE MODE"
		if s.kind == onSQLite || s.kind == onFakeOracle {
			lock = "UPDATE {t} SET id = id"
		}
		other, l := s.connect(), s.newLoad(ids(100))
		defer other.Close()
		var j *Job
		check(other.Transact(s.Context(), func() error {
			must(other.Exec(s.Context(), s.expand(lock)))
			j = s.sink().Load(s.Context(), l)
			s.until(j, waitingFor("trying again"))
			return nil
		}))
		s.finish(j)
		s.wantWhole(l, 0)
	})
}

// A full disk must never be taken for a bad row.
func TestAFullDatabaseIsWaitedFor(t *testing.T) {
	t.Parallel()
	on(t, []string{onPostgres}, func(s *site) {
		s.createTable("id {text}")
		s.sql(`CREATE OR REPLACE FUNCTION sluice_test_full() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$`)
		s.sql("CREATE TRIGGER is_full BEFORE INSERT ON {t} FOR EACH ROW WHEN (NEW.audit_row > 600) EXECUTE FUNCTION sluice_test_full()")
		l := s.newLoad(ids(1000))
		j := s.sink().Load(s.Context(), l)
		s.until(j, waitingFor("disk_full"))
		s.sql("DROP TRIGGER is_full ON {t}")
		s.finish(j)
		s.wantWhole(l, 0)
	})
}

// As after a restore of the state on a second machine.
func TestTwoLoadersAtOnceLoadEachRowOnce(t *testing.T) {
	t.Parallel()
	on(t, everywhere, func(s *site) {
		s.createTable("id {text}") // with no key that would catch a repeat
		l := s.newLoad(ids(5000))
		first, second := s.sink().Load(s.Context(), l), s.sink().Load(s.Context(), l)
		s.finish(first)
		s.finish(second)
		s.wantWhole(l, 0)
	})
}

// TestKill9 runs itself as the process that is killed.
func TestKill9(t *testing.T) {
	t.Parallel()
	const rows = 4000
	if doomed := strings.Fields(os.Getenv("SLUICE_TEST_DOOMED")); len(doomed) > 0 {
		s := &site{T: t, address: must(ParseAddress(os.Getenv("SLUICE_TEST_DOOMED_URL"))), settings: DefaultSettings(), table: Table{Name: doomed[0], Create: true}}
		l := s.newLoad(ids(rows))
		l.ID, s.settings.RowsPerSecond = doomed[1], 5*rows
		s.load(l)
		return
	}
	inRealTime(t, []string{onSQLite, onPostgres, onOracle, onSeerdb, onKfake, onKafka}, func(s *site) {
		s.createTable("id {text}")
		l, halfDone := s.newLoad(ids(rows)), 0
		step := 7 * time.Millisecond
		if s.kind == onSeerdb {
			step *= 10
		}
		for delay, ended := time.Duration(0), false; !ended; delay += max(step, delay/20) { // longer steps on a slow machine
			doomed := exec.Command(os.Args[0], "-test.run=^TestKill9$")
			doomed.Env = append(os.Environ(), "SLUICE_TEST_DOOMED="+s.table.Name+" "+l.ID, "SLUICE_TEST_DOOMED_URL="+s.direct.url, "GORACE=atexit_sleep_ms=0")
			check(doomed.Start())
			killer := time.AfterFunc(delay, func() { _ = doomed.Process.Kill() })
			if ended = doomed.Wait() == nil; killer.Stop() && !ended {
				s.Fatal("the load failed by itself")
			}
			if count := s.sql("SELECT COUNT(*) FROM {t}"); count != "0" && !ended {
				halfDone++
			}
		}
		if s.wantWhole(l, 0); halfDone == 0 {
			s.Error("no kill came during the load")
		}
	})
}
