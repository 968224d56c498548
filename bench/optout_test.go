package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/bench/gen"
	"sluice/rules"
	"sluice/state"
	"sluice/stream"
)

// BenchmarkOptOutBesideAudits times an opt-out every 20 ms, while 30 audits of 300,000 rows run that were all submitted at once.
// An earlier batch has released each number, so the time includes finding and withdrawing its row.
func BenchmarkOptOutBesideAudits(b *testing.B) {
	for _, format := range []string{"parquet", "xlsx"} {
		b.Run("out="+format, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				times = append(times, timeOptOuts(b, format)...)
			}
			slices.Sort(times)
			b.ReportMetric(float64(len(times)), "opt-outs")
			for _, percent := range []int{50, 99, 100} {
				b.ReportMetric(times[(len(times)-1)*percent/100].Seconds(), fmt.Sprintf("p%d-s", percent))
			}
		})
	}
}

func timeOptOuts(b *testing.B, format string) (times []time.Duration) {
	const audits, rows = 30, 300_000
	folder := b.TempDir()
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	store, err := state.Open(filepath.Join(folder, "state"), state.Options{})
	check(err)
	defer store.Close()
	settings := stream.DefaultSettings()
	settings.Profiles = map[string]stream.Profile{"p": {Profile: rules.Profile{Phone: rules.Phone{Country: "CN"}, Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}}}
	engine, err := stream.NewEngine(store, settings, time.Now)
	check(err)
	defer engine.Close()

	input := func(i int) string { return filepath.Join(folder, fmt.Sprint(i, ".parquet")) }
	for i := range audits + 1 {
		job := gen.Standard()
		job.Seed, job.Rows = uint64(i+1), rows
		file, err := os.Create(input(i))
		check(err)
		check(job.WriteParquet(file))
		check(file.Close())
	}
	audit := func(i int, out, rows string) {
		options := stream.RunOptions{BatchOptions: stream.BatchOptions{Profile: "p"}}
		options.Out, options.Rows = filepath.Join(folder, out), rows
		check(engine.Run(b.Context(), []string{input(i)}, options, func(_ stream.Receipt, err error) { check(err) }))
	}
	audit(audits, "released.csv", stream.RowsOK)
	released, err := os.ReadFile(filepath.Join(folder, "released.csv"))
	check(err)

	var running sync.WaitGroup
	for i := range audits {
		running.Go(func() { audit(i, fmt.Sprint("out", i, ".", format), "") })
	}
	done := make(chan struct{})
	go func() { running.Wait(); close(done) }()
	for _, line := range strings.Split(string(released), "\n")[1:] {
		cells := strings.Split(line, ",")
		number, start := cells[len(cells)-3], time.Now() // audit_phone
		tally, err := engine.AddDND(b.Context(), []string{number}, stream.DNDOptions{})
		times = append(times, time.Since(start))
		if err != nil || tally.Withdrawn == 0 {
			b.Errorf("no row of %s was withdrawn: %v", number, err)
		}
		select {
		case <-done:
			return times
		case <-time.After(20 * time.Millisecond):
		}
	}
	return times
}
