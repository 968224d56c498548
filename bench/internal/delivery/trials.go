package delivery

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"sluice/bench/internal/result"
)

// A trialCase is one way of loading under one kind of traffic.
type trialCase struct {
	scenario scenario
	contender
}

// A trial is one load. It has the latencies, in milliseconds, of the transactions that were due in each second of its traffic.
type trial struct {
	bySecond [][]float64
	took     time.Duration
	rows     float64
}

func p99(latencies []float64) float64 {
	if len(latencies) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(latencies))[len(latencies)*99/100]
}

func (t trial) p99() float64 { return t.p99Of(0, len(t.bySecond)) }

func (t trial) p99Of(from, to int) float64 {
	if from >= len(t.bySecond) {
		check(fmt.Errorf("the load had under %d s of traffic: use more rows", from+1))
	}
	return p99(slices.Concat(t.bySecond[from:min(to, len(t.bySecond))]...))
}

// secondsUntil returns when the first two seconds in a row begin whose p99 are within a limit. A second in which nothing has ended is not.
func (t trial) secondsUntil(limit float64) int {
	for i := 1; i < len(t.bySecond); i++ {
		if first, second := p99(t.bySecond[i-1]), p99(t.bySecond[i]); min(first, second) > 0 && max(first, second) <= limit {
			return i - 1
		}
	}
	return len(t.bySecond)
}

// trials are the rounds of one case.
type trials []trial

func (ts trials) each(figure func(trial) float64) (figures []float64) {
	for _, t := range ts {
		figures = append(figures, figure(t))
	}
	return figures
}

func (ts trials) median(figure func(trial) float64) float64 { return result.Median(ts.each(figure)) }

func (ts trials) p99() float64 { return ts.median(trial.p99) }

func (ts trials) rate() float64 {
	return ts.median(func(t trial) float64 { return t.rows / t.took.Seconds() })
}

// runCases runs the cases in turn, so that changes in the machine's speed affect all alike, and records their medians.
// Each round has another order, or a periodic job of the machine could hit the same cases in every round.
func (l *Lab) runCases(cases []trialCase) []trials {
	found := make([]trials, len(cases))
	order := rand.New(rand.NewPCG(1, 0))
	for range l.Rounds {
		for _, i := range order.Perm(len(cases)) {
			found[i] = append(found[i], withoutSteal(&l.steal, func() trial { return l.trial(cases[i].scenario, cases[i].prepare()) }))
		}
	}
	for i, c := range cases {
		name := c.scenario.name + ", " + c.name
		l.addLatency(name+": p99", found[i].each(trial.p99))
		if rate := found[i].rate(); rate > 0 {
			l.Found.AddFigure(name+": rate", rate, "rows/s")
		}
	}
	l.Found.AddFigure("pgbench's peak", result.Median(l.peaks), fmt.Sprintf("transactions/s (%.0f to %.0f)", slices.Min(l.peaks), slices.Max(l.peaks)))
	return found
}

// addLatency records the median of the rounds' milliseconds, with their range.
func (l *Lab) addLatency(name string, rounds []float64) {
	l.Found.AddFigure(name, result.Median(rounds), fmt.Sprintf("ms (%.0f to %.0f)", slices.Min(rounds), slices.Max(rounds)))
}
