package sinks

import "time"

// A latencyGauge times the smallest query there is, and counts how often it has
// to queue. Even a busy database lets some through at once, so the quickest
// answer is a fair baseline whenever the load starts.
//
// It reads two things. Probes that queue while the jobs rest show how busy
// others keep the database, and that sets a ceiling well short of saturation.
// If many of all probes queue, it is saturated, and the share is halved at once.
// The second alone would find the edge only by crossing it, again and again.
type latencyGauge struct {
	probe string

	quickest [2]time.Duration // in the last epoch, and in this one
	probes   int

	queued    int     // in this round
	othersUse float64 // the recent part of the probes at rest that queued
	rested    int
	wary      bool
}

const (
	probeInterval  = 5 * time.Millisecond
	probesPerRound = 32
	probesPerEpoch = 10_000 // so that a longer route to the database is learnt in a minute or two

	saturated = 0.45 // of a round's probes
	// The ceiling falls from 1 to gentleShare as othersUse rises from quiet to busy.
	quiet, busy = 0.12, 0.22
	gentleShare = 0.33
	restMemory  = 150 // probes
	// The share rises by so much a round: at first, and once the database has been seen to be busy.
	firstRise, slowRise = 0.25, 0.03
)

func (g *latencyGauge) query() string         { return g.probe }
func (*latencyGauge) interval() time.Duration { return probeInterval }

func (g *latencyGauge) judge(a answer, share float64) (float64, string, error) {
	queued := 0
	if a.took > 2*g.baseline(a.took)+120*time.Microsecond {
		queued = 1
	}
	if g.queued += queued; a.atRest {
		g.rested++
		g.othersUse += (float64(queued) - g.othersUse) / float64(min(g.rested, restMemory))
	}
	if g.probes++; g.probes%probesPerRound == 0 {
		share, g.queued = g.endRound(share), 0
	}
	return share, "", nil
}

func (g *latencyGauge) baseline(took time.Duration) time.Duration {
	switch {
	case g.probes == 0:
		g.quickest = [2]time.Duration{took, took}
	case g.probes%probesPerEpoch == 0:
		g.quickest = [2]time.Duration{g.quickest[1], took}
	}
	g.quickest[1] = min(g.quickest[1], took)
	return min(g.quickest[0], g.quickest[1])
}

func (g *latencyGauge) endRound(share float64) float64 {
	ceiling := 1 - (1-gentleShare)*min(max((g.othersUse-quiet)/(busy-quiet), 0), 1)
	switch isSaturated := float64(g.queued) > saturated*probesPerRound; {
	case isSaturated && share > gentleShare:
		g.wary, g.rested = true, min(g.rested, probesPerRound) // what was learnt at rest is out of date
		return max(share/2, gentleShare*0.9)
	case isSaturated:
		return share * 0.8
	case g.othersUse > busy && g.rested > 2*probesPerRound:
		g.wary = true
	case !g.wary:
		return min(share+firstRise, ceiling)
	}
	return min(share+slowRise, ceiling)
}
