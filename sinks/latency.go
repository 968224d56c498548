package sinks

import (
	"slices"
	"time"
)

// A latencyGauge times a trivial query, and counts how often that query has to queue. The baseline is the
// lower quartile, since even a busy database answers many probes at once. The minimum would be a bad baseline:
// on a virtual machine, an idle database's usual answer can take five times as long as its quickest.
//
// The gauge uses two signals. Probes that queue while our jobs rest show the load from other users, which sets a
// ceiling well below saturation. If many of all probes queue, the database is saturated, and the share is halved at
// once. With only the second signal, the gauge would have to saturate the database again and again to find its limit.
type latencyGauge struct {
	probe string

	round   []answer
	history []time.Duration

	othersUse float64 // the recent fraction of at-rest probes that queued
	rested    int
	cautious  bool
}

const (
	probeInterval  = 5 * time.Millisecond
	probesPerRound = 32
	historyLength  = 256 * probesPerRound // about a minute, after which a slower network route becomes the baseline
	queuedAbove    = 2.5                  // times the baseline

	saturated = 0.45 // of a round's probes
	// The ceiling falls from 1 to gentleShare as othersUse rises from quiet to busy.
	quiet, busy = 0.12, 0.22
	gentleShare = 0.4
	restMemory  = 150 // probes
	// The share rises by firstRise each round, and by slowRise once the database has been seen to be busy.
	firstRise, slowRise = 0.6, 0.03
)

func (g *latencyGauge) query() string         { return g.probe }
func (*latencyGauge) interval() time.Duration { return probeInterval }

func (g *latencyGauge) evaluate(a answer, share float64) (float64, string, error) {
	g.round, g.history = append(g.round, a), append(g.history, a.took)
	if len(g.round) < probesPerRound {
		return share, "", nil
	}
	g.history = g.history[max(len(g.history)-historyLength, 0):]
	limit := time.Duration(queuedAbove * float64(slices.Sorted(slices.Values(g.history))[len(g.history)/4]))
	var allQueued float64
	for _, a := range g.round {
		var queued float64
		if a.took > limit {
			queued = 1
		}
		allQueued += queued
		if a.atRest {
			g.rested++
			g.othersUse += (queued - g.othersUse) / float64(min(g.rested, restMemory))
		}
	}
	g.round = g.round[:0]
	return g.nextShare(share, allQueued > saturated*probesPerRound), "", nil
}

func (g *latencyGauge) nextShare(share float64, isSaturated bool) float64 {
	ceiling := 1 - (1-gentleShare)*min(max((g.othersUse-quiet)/(busy-quiet), 0), 1)
	switch {
	case isSaturated && share > gentleShare:
		g.cautious, g.rested = true, min(g.rested, probesPerRound) // what was learnt at rest is out of date
		return max(share/2, gentleShare*0.9)
	case isSaturated:
		return share * 0.8
	case g.othersUse > busy && g.rested > 2*probesPerRound:
		g.cautious = true
	case !g.cautious:
		return min(share+firstRise, ceiling)
	}
	return min(share+slowRise, ceiling)
}
