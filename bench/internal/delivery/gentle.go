package delivery

import (
	"fmt"
	"slices"
	"time"

	"sluice/bench/internal/process"
	"sluice/bench/internal/result"
)

// A load under traffic is watched for at most this long, and its rate is counted in the table.
const watched = 10 * time.Second

const (
	bound    = 3 // times the p99 without a load
	recovery = 3 // seconds
)

// fixedShares are the fixed rates that form the frontier, as shares of the rate of psql's \copy.
var fixedShares = []float64{0.05, 0.1, 0.15, 0.2, 0.3, 0.45}

// Gentle measures the default health check against its targets: under heavy, light and sudden traffic, and without any.
func Gentle(l *Lab) {
	Copy(l)
	psql, own := l.Found.Timings[0].Median, l.Found.Timings[1].Median
	l.Found.AddTarget(`no traffic: the rate, relative to psql \copy`, psql/own, "", true, 0.85)
	l.halfLoad = time.Duration(own / 2 * float64(time.Second))
	l.preparePgbench()

	cases := []trialCase{
		{busy, l.noLoad()}, {busy, l.watchedLoad("the default", "")},
		{light, l.noLoad()}, {light, l.watchedLoad("the default", "")},
		{sudden, l.watchedLoad("the default", "")}, {sudden, l.stoppedLoad()},
		{busy, l.watchedLoad("slowdown 1.5", ", health: {slowdown: 1.5}")}, {busy, l.watchedLoad("slowdown 6", ", health: {slowdown: 6}")},
	}
	firstFixed := len(cases)
	for _, share := range fixedShares {
		rate := max(int(share*float64(l.Rows)/psql)/1000, 1) * 1000
		cases = append(cases, trialCase{busy, l.watchedLoad(fmt.Sprint("fixed at ", rate), fmt.Sprint(", health: false, rows_per_second: ", rate))})
	}
	found := l.runCases(cases)
	for i, trials := range found {
		if slices.ContainsFunc(trials, func(t trial) bool { return t.took < watched && int(t.rows) != l.Rows }) {
			check(fmt.Errorf("%s: a load has ended, and the table does not have its %d rows", cases[i].name, l.Rows))
		}
	}
	idle, paced, lightIdle, lightPaced, late, stopped := found[0].p99(), found[1], found[2].p99(), found[3], found[4], found[5]

	l.Found.Frontier = &result.Frontier{Idle: idle, Bound: bound * idle}
	bestFixed := 0.0
	for i, trials := range found {
		point := result.Point{Name: cases[i].name, RowsPerSecond: trials.rate(), P99: trials.p99()}
		switch {
		case i >= firstFixed:
			l.Found.Frontier.Fixed = append(l.Found.Frontier.Fixed, point)
			if point.P99 <= bound*idle {
				bestFixed = max(bestFixed, point.RowsPerSecond)
			}
		case i > 0 && cases[i].scenario == busy:
			l.Found.Frontier.Paced = append(l.Found.Frontier.Paced, point)
		}
	}
	l.Found.AddTarget("at 60%: p99, relative to no load", paced.p99()/idle, "times", false, bound)
	if bestFixed > 0 {
		l.Found.AddTarget("at 60%: the rate, relative to the best fixed one within the bound", paced.rate()/bestFixed, "", true, 0.8)
	}
	l.Found.AddFigure("sudden traffic: p99 in its first second", late.median(func(t trial) float64 { return t.p99Of(0, 1) }), "ms")
	settled := func(t trial) float64 { return t.p99Of(recovery, len(t.bySecond)) }
	l.addLatency("sudden traffic: p99 from 3 s on", late.each(settled))
	l.addLatency("sudden traffic: p99 from 3 s on, if the load has stopped", stopped.each(settled))
	recovered := late.median(func(t trial) float64 { return float64(t.secondsUntil(bound * idle)) })
	l.Found.AddTarget("sudden traffic: until two seconds in a row are within the bound", recovered, "s", false, recovery)
	l.Found.AddTarget("at 10%: p99, relative to no load", lightPaced.p99()/lightIdle, "times", false, bound)
}

// watchedLoad is a load that is killed if it outlasts [watched].
func (l *Lab) watchedLoad(name, sinkSettings string) contender {
	return contender{name, func() func() process.Sample {
		l.auditOnly(sinkSettings, "batch.parquet")
		return func() process.Sample {
			l.loadFor(watched)
			return process.Sample{}
		}
	}}
}

// stoppedLoad is killed as sudden traffic starts. No pacing can do better, so it is that case's floor.
func (l *Lab) stoppedLoad() contender {
	return contender{"a load that stops", func() func() process.Sample {
		l.auditOnly("", "batch.parquet")
		return func() process.Sample {
			end := time.After(watched)
			l.loadFor(l.halfLoad)
			<-end
			return process.Sample{}
		}
	}}
}

func (l *Lab) loadFor(limit time.Duration) {
	load := must(process.Start(l.Folder, l.Sluice, "batch", "deliver", "b"))
	select {
	case <-load.Ended():
		if !load.Succeeded() {
			check(load.Err())
		}
	case <-time.After(limit):
		load.Kill()
	}
}

// noLoad waits as long as a load is watched, so that it sees as many of the machine's own stalls.
func (l *Lab) noLoad() contender {
	return contender{"no load", func() func() process.Sample {
		l.configure("")
		return func() process.Sample {
			time.Sleep(watched)
			return process.Sample{}
		}
	}}
}
