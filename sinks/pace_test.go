package sinks

import (
	"strings"
	"testing"
	"time"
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

func TestTheLatencyGaugeFollowsTheDatabase(t *testing.T) {
	t.Parallel()
	g, share := &latencyGauge{}, firstShare
	// Of each ten probes, so many queue. The rest vary as on a virtual machine.
	idle := []time.Duration{100, 390, 480, 430, 670, 310, 540, 590, 450, 770}
	play := func(rounds, queued int) {
		for i := range rounds * probesPerRound {
			a := answer{took: idle[i*3/2%10] * time.Microsecond, atRest: share < 1}
			if i%10 >= 10-queued {
				a.took += 3 * time.Millisecond
			}
			next, _, _ := g.evaluate(a, share)
			share = min(max(next, leastShare), 1)
		}
	}
	for _, step := range []struct {
		name           string
		rounds, queued int
		least, most    float64
	}{
		{"idle", 1, 0, 1, 1},
		{"traffic arrives", 1, 6, gentleShare, 0.5},
		{"busy", 50, 3, 0.9 * gentleShare, gentleShare},
		{"saturated", 12, 8, leastShare, leastShare},
		{"just quiet again", 5, 0, 2 * leastShare, gentleShare},
		{"quiet for long", 50, 0, 1, 1},
	} {
		if play(step.rounds, step.queued); share < step.least || share > step.most+1e-9 {
			t.Errorf("%s: the share is %.2f, want %.2f to %.2f", step.name, share, step.least, step.most)
		}
	}
}

func TestSlowCommitsLowerTheShare(t *testing.T) {
	t.Parallel()
	h := &health{jobs: 1, share: 1}
	for i, took := range []time.Duration{time.Second, time.Millisecond, time.Second, time.Second} {
		if h.committed(took, time.Millisecond); (h.currentShare() < 1) != (i == 3) {
			t.Errorf("after commit %d the share is %v", i, h.currentShare())
		}
	}
}
