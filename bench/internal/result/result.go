// Package result holds what the benchmarks find, and writes it as tables, JSON and charts.
package result

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"sluice/bench/internal/process"
)

// A Run is one call of the harness.
type Run struct {
	Date     string            `json:"date"`
	Machine  string            `json:"machine"`
	Versions map[string]string `json:"versions"`
	Jobs     []Job             `json:"jobs"`
	Targets  []Target          `json:"targets,omitempty"`
}

// A Job is what one benchmark has found.
type Job struct {
	Name  string `json:"name"`
	About string `json:"about"`
	// Checked lists the correctness checks that passed before any timing counted.
	Checked []string `json:"checked,omitempty"`
	Timings []Timing `json:"timings,omitempty"`
	Figures []Figure `json:"figures,omitempty"`
	Traces  []Trace  `json:"traces,omitempty"`
	// Targets are those that the job judges by itself.
	Targets  []Target  `json:"-"`
	Frontier *Frontier `json:"frontier,omitempty"`
}

// A Frontier sets health-paced loads against fixed rates. Idle is live traffic's p99 without a load, in milliseconds.
type Frontier struct {
	Idle  float64 `json:"idle_ms"`
	Bound float64 `json:"bound_ms"`
	Fixed []Point `json:"fixed"`
	Paced []Point `json:"paced"`
}

// A Point is a load's rate, and live traffic's latency meanwhile.
type Point struct {
	Name          string  `json:"name"`
	RowsPerSecond float64 `json:"rows_per_second"`
	P99           float64 `json:"p99_ms"`
}

// A Timing is one contender's rounds.
type Timing struct {
	Contender string    `json:"contender"`
	Seconds   []float64 `json:"seconds"` // in the order of the rounds
	Median    float64   `json:"median"`
	PeakMB    int64     `json:"peak_mb,omitempty"`
	Ratio     float64   `json:"ratio"` // to the median of the job's first contender
}

// A Figure is any other measure.
type Figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit,omitempty"`
}

// A Trace is live traffic's latency under one way of loading.
type Trace struct {
	Load string `json:"load"`
	// P99 is in milliseconds, for each second of the load.
	P99 []float64 `json:"p99_ms"`
}

// A Target is a performance goal, with the measured figure.
type Target struct {
	Figure
	Limit   float64 `json:"limit"`
	AtLeast bool    `json:"at_least"` // or else at most
	Met     bool    `json:"met"`
}

// NewTarget compares a figure with its limit.
func NewTarget(figure Figure, atLeast bool, limit float64) Target {
	return Target{figure, limit, atLeast, figure.Value == limit || figure.Value > limit == atLeast}
}

// AddTiming sums up a contender's samples.
func (j *Job) AddTiming(contender string, samples []process.Sample) {
	t := Timing{Contender: contender}
	for _, s := range samples {
		t.Seconds, t.PeakMB = append(t.Seconds, s.Took.Seconds()), max(t.PeakMB, s.PeakBytes/1e6)
	}
	t.Median, t.Ratio = Median(t.Seconds), 1
	if len(j.Timings) > 0 {
		t.Ratio = t.Median / j.Timings[0].Median
	}
	j.Timings = append(j.Timings, t)
}

// AddFigure appends a figure.
func (j *Job) AddFigure(name string, value float64, unit string) {
	j.Figures = append(j.Figures, Figure{name, value, unit})
}

// AddTarget appends a figure with its limit.
func (j *Job) AddTarget(name string, value float64, unit string, atLeast bool, limit float64) {
	j.Targets = append(j.Targets, NewTarget(Figure{j.Name + ": " + name, value, unit}, atLeast, limit))
}

// Quickest returns the best timing of these contenders, and false if the job has none of them.
func (j Job) Quickest(contenders ...string) (Timing, bool) {
	among := slices.DeleteFunc(slices.Clone(j.Timings), func(t Timing) bool { return !slices.Contains(contenders, t.Contender) })
	if len(among) == 0 {
		return Timing{}, false
	}
	return slices.MinFunc(among, func(a, b Timing) int { return cmp.Compare(a.Median, b.Median) }), true
}

// Median needs at least one value.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Save writes results.json, a chart of the jobs that charted passes, and plots of any traces and frontier.
func (r Run) Save(folder string, charted func(Job) bool) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err := errors.Join(err, os.MkdirAll(folder, 0o777)); err != nil {
		return err
	}
	var bars []Job
	var traces []Trace
	var frontier *Frontier
	for _, j := range r.Jobs {
		traces, frontier = append(traces, j.Traces...), cmp.Or(j.Frontier, frontier)
		if charted(j) {
			bars = append(bars, j)
		}
	}
	return errors.Join(
		os.WriteFile(filepath.Join(folder, "results.json"), append(text, '\n'), 0o666),
		drawBars(filepath.Join(folder, "speed.png"), bars),
		drawTraces(filepath.Join(folder, "latency.png"), traces),
		drawFrontier(filepath.Join(folder, "frontier.png"), frontier),
	)
}
