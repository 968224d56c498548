package pace

import (
	"math"
	"slices"
	"time"
)

// A Probe is one look at the database.
type Probe struct {
	Start, End time.Time
	// Sessions counts the other users' sessions that were at work, or is [Hidden].
	Sessions int
	// AtRest means that no job used the database meanwhile.
	AtRest bool
}

// Hidden stands for a count of sessions that the user may not read.
const Hidden = -1

func (p Probe) took() time.Duration { return p.End.Sub(p.Start) }

// baselineProbes is about eight pauses.
const baselineProbes = 80

// A baseline describes the database without our load, by the probes of the latest pauses.
type baseline struct {
	probes []Probe

	sessions     float64       // the mean
	passing      float64       // the part of the mean that comes and goes, judged by the variance
	calmSessions float64       // the most that count as calm
	took         time.Duration // the median. On a virtual machine, the quickest answer is far from the usual one.
}

func (b *baseline) known() bool { return len(b.probes) > 0 }

func (b *baseline) add(p Probe) {
	b.probes = append(b.probes[max(len(b.probes)+1-baselineProbes, 0):], p)
	sum, squares, fewest, times := 0, 0, p.Sessions, make([]time.Duration, len(b.probes))
	for i, p := range b.probes {
		sum, squares, fewest, times[i] = sum+p.Sessions, squares+p.Sessions*p.Sessions, min(fewest, p.Sessions), p.took()
	}
	slices.Sort(times)
	b.sessions, b.took = float64(sum)/float64(len(b.probes)), times[len(times)/2]
	// With random arrivals, the count's variance is at least its mean. A saturated pool of connections varies far
	// less, so its usual count does not pass for calm. The fewest stand for long queries, which do not vary at all.
	variance := float64(squares)/float64(len(b.probes)) - b.sessions*b.sessions
	b.passing = max(min(b.sessions, variance), 0)
	b.calmSessions = math.Round(min(b.sessions, float64(fewest)+variance))
}

func (b *baseline) isCalm(p Probe) bool {
	return !b.known() || float64(p.Sessions) <= b.calmSessions && p.took() <= 2*b.took
}
