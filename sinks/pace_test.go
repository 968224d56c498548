package sinks

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/sinks/internal/target"
)

func TestTheSerialLaneGoesInOrderAndSmallLoadsPassIt(t *testing.T) {
	t.Parallel()
	on(t, everywhere, func(s *site) {
		s.needs("the speed for 50,000 rows")
		s.settings.SerialAbove, s.settings.Workers = 100, 2
		s.load(s.newLoad(ids(1)))
		sink := New(s.settings, Controls{RowsPerSecond: new(100)}, time.Now)
		large := []Load{s.newLoad(ids(50_000)), s.newLoad(ids(101)), s.newLoad(ids(101))}
		var jobs []*Job
		for i := range large {
			large[i].Batch = string(rune('a' + i))
			jobs = append(jobs, sink.Load(s.Context(), large[i]))
		}
		s.finish(sink.Load(s.Context(), s.newLoad(ids(10))))
		s.until(jobs[1], waitingFor("behind batch a"))
		s.until(jobs[2], waitingFor("behind batch b"))
		s.want("SELECT COUNT(*) FROM {t} WHERE audit_batch IN ('c') OR audit_load = '"+large[1].ID+"'", 0)
		sink.Control(Controls{})
		if s.finish(jobs[2]); jobs[0].Progress().Loaded != 50_000 || jobs[1].Progress().Loaded != 101 {
			s.Error("the last was not the last")
		}
	})
}

func TestTheParallelLaneHasSoManyWorkers(t *testing.T) {
	t.Parallel()
	on(t, []string{onSQLite}, func(s *site) {
		s.settings.Workers = 2
		sink := New(s.settings, Controls{RowsPerSecond: new(40)}, time.Now)
		var jobs []*Job
		for range 3 {
			jobs = append(jobs, sink.Load(s.Context(), s.newLoad(ids(5000))))
		}
		s.until(jobs[0], underWay)
		s.until(jobs[1], underWay)
		s.until(jobs[2], waitingFor("all workers are busy"))
		sink.Control(Controls{})
		for _, j := range jobs {
			s.finish(j)
		}
	})
}

func TestAPauseStopsALoadAndNotAWithdrawal(t *testing.T) {
	t.Parallel()
	on(t, everywhere, func(s *site) {
		old, l := s.newLoad(ids(10)), s.newLoad(ids(2000))
		s.load(old)
		sink := New(s.settings, Controls{RowsPerSecond: new(100)}, time.Now)
		load := sink.Load(s.Context(), l)
		s.until(load, underWay)
		sink.Control(Controls{Paused: true})
		s.until(load, waitingFor("paused"))
		before := s.sql("SELECT COUNT(*) FROM {t}")
		removal := sink.Remove(s.Context(), old)
		if !s.direct.IsDatabase() { // which has nothing to delete afterwards
			s.finish(removal)
		} else {
			s.until(removal, waitingFor("paused"))
			s.want("SELECT COUNT(*) FROM {t}", before)
		}
		s.want("SELECT COUNT(*) FROM {v}", 0)
		sink.Control(Controls{Paused: true, Until: time.Now().Add(50 * time.Millisecond)})
		s.finish(load)
		s.finish(removal)
		s.want("SELECT COUNT(*) FROM {t}", 2000)
	})
}

func TestOneBucketIsChargedByAll(t *testing.T) {
	t.Parallel()
	sink := New(Settings{RowsPerSecond: 1000}, Controls{}, time.Now)
	start, rows, wait := time.Now(), 0, time.Duration(0)
	for rows < 60_000 {
		var admitted int
		admitted, wait = sink.charge(999)
		rows += admitted
	}
	if due := time.Since(start) + wait; rows != 60_000 || due < time.Minute-time.Millisecond || wait > time.Minute {
		t.Errorf("the last of %d rows is due after %v", rows, due)
	}
}

func TestTheScheduleAndTheOperatorChooseTheRate(t *testing.T) {
	t.Parallel()
	s := Settings{RowsPerSecond: 5, Schedule: []Window{{"22:00", "6:00", new(0)}, {"12:00", "24:00", new(7)}}}
	for clock, want := range map[string]int{"05:59": 0, "06:00": 5, "11:59": 5, "12:00": 7, "21:59": 7, "22:00": 0, "00:00": 0} {
		now := must(time.Parse("15:04", clock))
		if got := s.Rate(Controls{}, now); got != want || s.Rate(Controls{RowsPerSecond: new(9)}, now) != 9 {
			t.Errorf("at %s the rate is %d, want %d", clock, got, want)
		}
	}
}

func TestTheOperatorsQueryStopsAndStartsALoad(t *testing.T) {
	t.Parallel()
	on(t, databases, func(s *site) {
		s.load(s.newLoad(ids(3)))
		s.settings.Health = Health{Query: s.expand("SELECT COUNT(*) FROM {t} WHERE audit_batch = 'b';"), Max: new(2.0)}
		l := s.newLoad(ids(100))
		l.Batch = "next"
		j := s.sink().Load(s.Context(), l)
		s.until(j, waitingFor("health.query is above 2"))
		s.want("SELECT COUNT(*) FROM {t}", 3)
		s.sql("DELETE FROM {t} WHERE audit_row = 1")
		s.finish(j)

		s.settings.Health.Query = s.expand("SELECT id FROM {t} WHERE audit_row = 1")
		if err := s.sink().Load(s.Context(), s.newLoad(ids(1))).Wait(); err == nil || !strings.Contains(err.Error(), "must return a number") {
			s.Errorf("a broken probe gave %v", err)
		}
		s.want("SELECT COUNT(*) FROM {t}", 102)
	})
}

func TestAStaleProbeStopsALoad(t *testing.T) {
	t.Parallel()
	h := &health{jobs: 1, answered: time.Now().Add(-time.Minute)}
	if reason, _ := h.waitReason(); !strings.Contains(reason, "no answer") {
		t.Errorf("the reason is %q", reason)
	}
}

// It is not parallel, as the probe would count the other tests' sessions.
func TestTheProbeSeesWhoElseIsAtWork(t *testing.T) {
	on(t, []string{onPostgres, onFakeOracle}, func(s *site) {
		s.load(s.newLoad(ids(1)))
		s.settings.Health = Health{Slowdown: 2, Query: s.expand("SELECT COUNT(*) FROM {v}"), Max: new(9.0)}
		l, sink := s.newLoad(ids(20_000)), New(s.settings, Controls{RowsPerSecond: new(400)}, time.Now)
		j := sink.Load(s.Context(), l)
		sees := func(others string) {
			s.until(j, func(Progress) bool { r := sink.Reading(); return r != nil && r.Others == others && r.Bound == 2 })
		}
		sees(OthersNone)
		other := s.connect()
		defer other.Close()
		if s.kind == onFakeOracle {
			s.sql(`INSERT INTO "v$session" VALUES ('USER', 'ACTIVE', 'WAITING', 'Commit', NULL, 9)`)
			s.until(j, func(Progress) bool {
				r := sink.Reading()
				return r != nil && r.Others == OthersActive && sink.Share() <= 0.5
			})
		} else {
			check(other.Transact(s.Context(), func() error {
				s.until(j, func(Progress) bool {
					must(other.Query(s.Context(), "SELECT set_config('application_name', 'dialler', true), txid_current()"))
					r := sink.Reading()
					return r != nil && r.Others == OthersActive && sink.Share() <= 0.5
				})
				sees(OthersNone) // an idle transaction is no work
				return nil
			}))
		}
		sink.Control(Controls{})
		if s.finish(j); sink.Reading() != nil || sink.Share() != 1 {
			s.Errorf("after the load, the reading is %+v and the share %v", sink.Reading(), sink.Share())
		}
	})
}

func TestWithoutTheGrantALoadIsSlowAndTheCheckSaysWhy(t *testing.T) {
	t.Parallel()
	on(t, []string{onFakeOracle}, func(s *site) {
		s.load(s.newLoad(ids(1)))
		s.sql(`ALTER TABLE "v$session" DROP COLUMN program`) // the fake has no grants
		s.settings.Health = Health{}
		l, sink := s.newLoad(ids(5000)), New(s.settings, Controls{RowsPerSecond: new(400)}, time.Now)
		if !slices.ContainsFunc(Check(s.Context(), s.settings, l, true), func(f Finding) bool {
			return f.Check == "health" && f.Result == target.Warning && strings.Contains(f.Detail, "grant SELECT ON SYS.V_$SESSION")
		}) {
			s.Error("the check does not name the grant")
		}
		j := sink.Load(s.Context(), l)
		s.until(j, func(Progress) bool { r := sink.Reading(); return r != nil && r.Others == OthersUnknown })
		if share := sink.Share(); share > 0.34 {
			s.Errorf("the share is %v", share)
		}
		sink.Control(Controls{})
		s.finish(j)
	})
}

func TestASlowdownThatCannotBeKeptIsRefused(t *testing.T) {
	t.Parallel()
	for url, slowdowns := range map[string][]float64{"postgres://db/crm": {-1, 0.5, 1, 101, math.NaN()}, "sqlite:crm.db": {2}} {
		for _, slowdown := range slowdowns {
			s := DefaultSettings()
			s.URL, s.Health.Slowdown = url, slowdown
			if err := s.Validate(); err == nil || !strings.Contains(err.Error(), "health.slowdown") {
				t.Errorf("%v for %s gives %v", slowdown, url, err)
			}
		}
	}
}
