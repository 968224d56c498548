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
// An earlier batch has released each number. The commit puts it on the DND list, and the answer comes when its row is withdrawn too.
func BenchmarkOptOutBesideAudits(b *testing.B) {
	for _, format := range []string{"parquet", "xlsx"} {
		b.Run("out="+format, func(b *testing.B) {
			times := map[string][]time.Duration{}
			for b.Loop() {
				timeOptOuts(b, format, times)
			}
			b.ReportMetric(float64(len(times["commit"])), "opt-outs")
			for step, times := range times {
				slices.Sort(times)
				for _, percent := range []int{50, 99} {
					b.ReportMetric(times[len(times)*percent/100].Seconds(), fmt.Sprintf("%s-p%d-s", step, percent))
				}
			}
		})
	}
}

func timeOptOuts(b *testing.B, format string, times map[string][]time.Duration) {
	const audits, rows = 30, 300_000
	folder := b.TempDir()

	store := must(state.Open(filepath.Join(folder, "state"), state.Options{}))
	defer store.Close()
	settings := stream.DefaultSettings()
	settings.Profiles = map[string]stream.Profile{"p": {Profile: rules.Profile{Phone: rules.Phone{Country: "CN"}, Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}}}
	engine := must(stream.NewEngine(store, settings, time.Now))
	defer engine.Close()

	input := func(i int) string { return filepath.Join(folder, fmt.Sprint(i, ".parquet")) }
	for i := range audits + 1 {
		job := gen.Standard()
		job.Seed, job.Rows = uint64(i+1), rows
		file := must(os.Create(input(i)))
		check(job.WriteParquet(file))
		check(file.Close())
	}
	audit := func(i int, out, rows string) {
		options := stream.RunOptions{BatchOptions: stream.BatchOptions{Profile: "p"}}
		options.Out, options.Rows = filepath.Join(folder, out), rows
		check(engine.Run(b.Context(), []string{input(i)}, options, func(_ stream.Receipt, err error) { check(err) }))
	}
	audit(audits, "released.csv", stream.RowsOK)
	released := must(os.ReadFile(filepath.Join(folder, "released.csv")))

	var running sync.WaitGroup
	for i := range audits {
		running.Go(func() { audit(i, fmt.Sprint("out", i, ".", format), "") })
	}
	done := make(chan struct{})
	go func() { running.Wait(); close(done) }()
	for listed, line := range strings.Split(string(released), "\n")[1:] {
		cells := strings.Split(line, ",")
		number, start := cells[len(cells)-3], time.Now() // audit_phone
		var optOut sync.WaitGroup
		optOut.Go(func() {
			if must(engine.AddDND(b.Context(), []string{number}, stream.DNDOptions{})).Withdrawn == 0 {
				b.Errorf("no row of %s was withdrawn", number)
			}
		})
		for store.DNDEntries() == listed {
			time.Sleep(time.Millisecond)
		}
		times["commit"] = append(times["commit"], time.Since(start))
		optOut.Wait()
		times["answer"] = append(times["answer"], time.Since(start))
		select {
		case <-done:
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}
