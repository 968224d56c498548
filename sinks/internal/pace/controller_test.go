package pace

import (
	"slices"
	"testing"
	"time"
)

const seconds = 20

var servers = map[string]server{"small": smallServer, "slow log": slowLog}

func steady(share float64) func(time.Duration) float64 {
	return func(time.Duration) float64 { return share }
}

// An outcome is the median of three seeds.
type outcome struct{ slowdown, rate float64 }

// simulate compares the seconds from a given one on, with and without a load.
func simulate(s server, arrivals func(time.Duration) float64, from int, load func(*simulation)) outcome {
	var slowdowns, rates []float64
	for seed := range uint64(3) {
		idle, loaded := newSimulation(s, seed, arrivals), newSimulation(s, seed, arrivals)
		load(loaded)
		idle.run(seconds * time.Second)
		loaded.run(seconds * time.Second)
		slowdowns, rates = append(slowdowns, float64(loaded.p99(from, seconds))/float64(idle.p99(from, seconds))), append(rates, loaded.rate(from, seconds))
	}
	slices.Sort(slowdowns)
	slices.Sort(rates)
	return outcome{slowdowns[1], rates[1]}
}

func paced(slowdown float64) func(*simulation) {
	return func(s *simulation) { s.loadWith(New(slowdown)) }
}

func fullSpeed(s server, load func(*simulation)) float64 {
	run := newSimulation(s, 0, steady(0))
	load(run)
	run.run(6 * time.Second)
	return run.rate(0, 6)
}

func TestHeavyTrafficStaysWithinTheBoundAtARateNearTheBestFixedOne(t *testing.T) {
	t.Parallel()
	for name, s := range servers {
		got, best := simulate(s, steady(0.6), 0, paced(DefaultSlowdown)), 0.0
		for step := int(fullSpeed(s, paced(0)) / 12); ; {
			fixed := simulate(s, steady(0.6), 0, func(run *simulation) { run.loadAt(int(best) + step) })
			if fixed.slowdown > DefaultSlowdown || fixed.rate < best+float64(step)/2 {
				break
			}
			best = fixed.rate
		}
		t.Logf("%s: %+v, and the best fixed rate is %.0f", name, got, best)
		if got.slowdown > DefaultSlowdown || got.rate < 0.6*best || best == 0 {
			t.Errorf("%s: got %+v, and the best fixed rate is %.0f", name, got, best)
		}
	}
}

func TestOtherTrafficStaysWithinTheBound(t *testing.T) {
	t.Parallel()
	const start = 8
	sudden := func(now time.Duration) float64 { return 0.6 * float64(min(now/time.Second/start, 1)) }
	for name, s := range servers {
		blind := s
		blind.hidden = true
		for traffic, got := range map[string]outcome{
			"light":                     simulate(s, steady(0.1), 0, paced(DefaultSlowdown)),
			"3 s after it has begun":    simulate(s, sudden, start+3, paced(DefaultSlowdown)),
			"heavy, without a count":    simulate(blind, steady(0.6), 0, paced(DefaultSlowdown)),
			"sudden, without any count": simulate(blind, sudden, start+3, paced(DefaultSlowdown)),
		} {
			t.Logf("%s, %s: %+v", name, traffic, got)
			if got.slowdown > DefaultSlowdown || got.rate < 2000 {
				t.Errorf("%s, %s: got %+v", name, traffic, got)
			}
		}
		if unpaced := simulate(s, sudden, start+3, paced(0)); unpaced.slowdown < 2*DefaultSlowdown {
			t.Errorf("%s: an unpaced load does little harm, so the simulation proves nothing: %+v", name, unpaced)
		}
	}
}

func TestTheBoundTradesLatencyForRate(t *testing.T) {
	t.Parallel()
	for name, s := range servers {
		var last outcome
		for _, bound := range []float64{2, 3, 6} {
			got := simulate(s, steady(0.6), 0, paced(bound))
			t.Logf("%s, a bound of %v: %+v", name, bound, got)
			if got.slowdown > bound || got.rate <= last.rate {
				t.Errorf("%s: a bound of %v gives %+v, after %+v", name, bound, got, last)
			}
			last = got
		}
	}
}

func TestAnIdleDatabaseIsLoadedAtFullSpeed(t *testing.T) {
	t.Parallel()
	for name, s := range servers {
		if got, full := fullSpeed(s, paced(DefaultSlowdown)), fullSpeed(s, paced(0)); got < 0.9*full {
			t.Errorf("%s: the rate is %.0f of %.0f", name, got, full)
		}
	}
}

func TestFullSpeedReturnsWhenTheTrafficEnds(t *testing.T) {
	t.Parallel()
	c := New(DefaultSlowdown)
	run := newSimulation(slowLog, 0, func(now time.Duration) float64 { return 0.6 * float64(1-min(now/(4*time.Second), 1)) })
	run.after(3*time.Second, func() {
		if r := c.Reading(1); r.Others != OthersActive || r.Sessions <= r.SessionsAtRest || r.Slowdown <= 1 || c.Share() > 0.7 {
			t.Errorf("under traffic the share is %v, and the reading %+v", c.Share(), r)
		}
	})
	run.loadWith(c)
	run.run(10 * time.Second)
	if got, full := run.rate(7, 10), fullSpeed(slowLog, paced(0)); got < 0.9*full || c.Reading(1).Others != OthersNone || c.Share() != 1 {
		t.Errorf("the rate is %.0f of %.0f, and the reading %+v", got, full, c.Reading(1))
	}
}

func TestALoadGivesWayToAnOverloadButNeverStops(t *testing.T) {
	t.Parallel()
	for name, s := range servers {
		run := newSimulation(s, 0, func(now time.Duration) float64 { return 0.5 + float64(min(now/(6*time.Second), 1)) })
		run.loadWith(New(DefaultSlowdown))
		run.run(seconds * time.Second)
		if before, after := run.rate(1, 6), run.rate(7, seconds); after > before/4 || run.rate(seconds-4, seconds) == 0 {
			t.Errorf("%s: the rows in each second are %v", name, run.loaded)
		}
	}
}

func TestALimitAloneSetsTheDutyCycle(t *testing.T) {
	t.Parallel()
	c := New(0)
	c.Limit(0.25)
	c.Worked(epoch, epoch.Add(10*time.Millisecond), 1)
	if rest := c.Ready().Sub(epoch); rest != 40*time.Millisecond || c.Share() != 0.25 || c.Reading(1) != nil {
		t.Errorf("the next chunk starts after %v, at a share of %v", rest, c.Share())
	}
}

func TestProbesThatTakeSecondsDoNotPassForAnIdleDatabase(t *testing.T) {
	t.Parallel()
	c, now := New(DefaultSlowdown), epoch
	for range 2 * firstProbes {
		c.Observe(Probe{Start: now, End: now.Add(3 * time.Second), Sessions: 50})
		now = now.Add(3 * time.Second)
	}
	if c.Share() == 1 {
		t.Errorf("the load runs at full speed, and the reading is %+v", c.Reading(1))
	}
}

func TestChunksOutgrowTheRoundTripsToADistantDatabase(t *testing.T) {
	t.Parallel()
	const roundTrips, row = 80 * time.Millisecond, 10 * time.Microsecond
	var size Size
	for range 100 {
		size.Adapt(size.Rows(), roundTrips+time.Duration(size.Rows())*row, shortChunk)
	}
	if work := time.Duration(size.Rows()) * row; work < roundTrips/2 || work > 2*roundTrips {
		t.Errorf("a chunk has %d rows", size.Rows())
	}
}

func TestALoadThatStartsInAnOverloadIsSlowerThanInHeavyTraffic(t *testing.T) {
	t.Parallel()
	rate := func(share float64) float64 {
		run := newSimulation(smallServer, 0, steady(share))
		run.after(time.Second, func() { run.loadWith(New(DefaultSlowdown)) })
		run.run(8 * time.Second)
		return run.rate(1, 8)
	}
	if overload, heavy := rate(1.5), rate(0.6); overload >= heavy || overload == 0 {
		t.Errorf("the rate is %.0f in an overload, and %.0f in heavy traffic", overload, heavy)
	}
}
