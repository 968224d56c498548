package stream_test

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"sluice/bench/gen"
	"sluice/rules"
	"sluice/state"
	"sluice/stream"
)

// BenchmarkOptOutBesideAudits times an opt-out every 20 ms on a real disk, while 30 audits of 300,000 rows are submitted at once.
// Each number has been released before, so the time includes finding and withdrawing its row.
func BenchmarkOptOutBesideAudits(b *testing.B) {
	const audits, rows = 30, 300_000
	for _, out := range []string{"parquet", "xlsx"} {
		b.Run("out="+out, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				b.StopTimer()
				r := newRig(b.TempDir(), vfs.NewMem())
				r.close()
				r.store = must(state.Open(r.path("state"), state.Options{}))
				r.settings.Profiles["plain"] = stream.Profile{Profile: rules.Profile{Phone: rules.Phone{Country: "CN"}, Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}}
				r.configure()
				job := gen.Standard()
				job.Rows = rows
				var paths []string
				for i := range audits + 1 {
					job.Seed = uint64(i + 1)
					file := must(os.Create(r.path(fmt.Sprint(i, ".parquet"))))
					check(job.WriteParquet(file))
					check(file.Close())
					paths = append(paths, file.Name())
				}
				first := as("plain", "")
				first.Out, first.Rows = r.path("first.csv"), stream.RowsOK
				must(r.run(paths[audits], first))
				released := readVerdicts(first.Out)
				b.StartTimer()

				var running sync.WaitGroup
				for i, path := range paths[:audits] {
					options := as("plain", "")
					options.Out = r.path(fmt.Sprint("out", i, ".", out))
					running.Go(func() { must(r.run(path, options)) })
				}
				done := make(chan struct{})
				go func() { running.Wait(); close(done) }()
				for i, busy := 0, true; busy; i++ {
					start := time.Now()
					if tally := must(r.AddDND(b.Context(), []string{released[i].Number}, stream.DNDOptions{})); tally.Withdrawn == 0 {
						b.Fatalf("no row was withdrawn: %+v", tally)
					}
					times = append(times, time.Since(start))
					select {
					case <-done:
						busy = false
					case <-time.After(20 * time.Millisecond):
					}
				}
				r.close()
			}
			slices.Sort(times)
			b.ReportMetric(float64(len(times)), "opt-outs")
			for _, percent := range []int{50, 99, 100} {
				b.ReportMetric(times[(len(times)-1)*percent/100].Seconds(), fmt.Sprintf("p%d-s", percent))
			}
		})
	}
}
