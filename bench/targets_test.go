package main

import (
	"maps"
	"testing"

	"sluice/bench/internal/result"
)

func TestTargetsAreJudgedByTheQuickerPeerOfTheRightJob(t *testing.T) {
	timed := func(contender string, seconds float64, peakMB int64) result.Timing {
		return result.Timing{Contender: contender, Median: seconds, PeakMB: peakMB}
	}
	got := map[string]bool{}
	for _, target := range judge([]result.Job{
		{Name: "standard", Timings: []result.Timing{timed("sluice", 1, 200), timed("polars", 9, 1), timed("duckdb", 4.9, 1), timed("floor", 0.1, 0)}},
		{Name: "100m-contacts", Timings: []result.Timing{timed("sluice", 1.9, 301), timed("polars", 3, 1)}},
		{Name: "10m-rows", Timings: []result.Timing{timed("sluice", 2, 0)}, Figures: []result.Figure{{Name: stateFigure, Value: 4.1}}},
	}) {
		got[target.Name] = target.Met
	}
	want := map[string]bool{
		"standard: lead over duckdb on standard": false, "standard: peak memory": true,
		"100m-contacts: lead over duckdb on standard": true, "100m-contacts: peak memory": false,
		"10m-rows: the state folder": false,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
