package main

import (
	"slices"

	"sluice/bench/internal/result"
)

const stateFigure = "the state folder"

var targetJobs = []string{"standard", "csv", "ten-batches", "rules", "xlsx", "10m-rows", "100m-contacts", "small-batches", "3000-batches", "diff-shuffled"}

// A target says how many times quicker sluice must be than the quickest peer on a job.
type target struct {
	job, peersJob string
	lead          float64
	peakMB        float64 // zero for any
}

var targets = []target{
	{"standard", "standard", 5, 200},
	{"ten-batches", "ten-batches", 7, 400},
	{"10m-rows", "10m-rows", 6, 800},
	{"100m-contacts", "standard", 2.5, 300},
	{"csv", "csv", 3.5, 0},
	{"diff-shuffled", "diff-shuffled", 1, 500},
	{"small-batches", "standard", 10, 0},
	{"3000-batches", "standard", 4, 0},
}

const (
	maxStateBytes = 4
	maxRegexCost  = 1.3 // times the standard job
)

// judge evaluates the targets whose jobs were run.
func judge(found []result.Job) (judged []result.Target) {
	byName := map[string]result.Job{}
	for _, j := range found {
		byName[j.Name], judged = j, append(judged, j.Targets...)
	}
	if regex, ran := byName["rules"].Quickest("regex"); ran {
		judged = append(judged, result.NewTarget(result.Figure{Name: "rules: a regex, relative to the standard job", Value: regex.Ratio, Unit: "times"}, false, maxRegexCost))
	}
	for _, t := range targets {
		j := byName[t.job]
		add := func(name string, value float64, unit string, atLeast bool, limit float64) {
			judged = append(judged, result.NewTarget(result.Figure{Name: t.job + ": " + name, Value: value, Unit: unit}, atLeast, limit))
		}
		own, ran := j.Quickest("sluice")
		if peer, raced := byName[t.peersJob].Quickest(peerNames...); ran && raced {
			add("lead over "+peer.Contender+" on "+t.peersJob, peer.Median/own.Median, "times", true, t.lead)
		}
		if own.PeakMB > 0 && t.peakMB > 0 {
			add("peak memory", float64(own.PeakMB), "MB", false, t.peakMB)
		}
		if at := slices.IndexFunc(j.Figures, func(f result.Figure) bool { return f.Name == stateFigure }); at >= 0 {
			add(stateFigure, j.Figures[at].Value, j.Figures[at].Unit, false, maxStateBytes)
		}
	}
	return judged
}
