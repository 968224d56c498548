package main

import (
	"io"
	"os"
	"testing"
	"time"

	"sluice/bench/gen"
	"sluice/rules"
	"sluice/state"
	"sluice/stream"
)

// BenchmarkRun is the standard job inside this process, which suits -cpuprofile.
func BenchmarkRun(b *testing.B) {
	w := workspace{job: job{Job: gen.Standard()}, folder: b.TempDir()}
	buildState(w.path("state"), w.Job)
	for name, write := range map[string]func(io.Writer) error{"batch.parquet": w.WriteParquet, "batch.csv": w.WriteCSV, "regions.csv": w.WriteRegions} {
		check(writeFile(w.path(name), write))
	}
	check(w.writeParts("batch.parts", 40))
	settings := stream.DefaultSettings()
	profile := settings.Profiles[stream.DefaultProfile]
	profile.Phone.Country, profile.Region = "CN", rules.Region{Province: "province", AreaCode: "area_code", Table: w.path("regions.csv")}
	settings.Profiles[stream.DefaultProfile] = profile

	for _, formats := range [][2]string{{"parquet", "parquet"}, {"parts", "parquet"}, {"csv", "parquet"}, {"parquet", "csv"}} {
		b.Run(formats[0]+" to "+formats[1], func(b *testing.B) {
			b.ReportAllocs()
			options := stream.RunOptions{BatchOptions: stream.BatchOptions{Batch: "b", Replace: true}, Out: w.path("tagged." + formats[1])}
			for b.Loop() {
				store := must(state.Open(w.path("state"), state.Options{}))
				engine := must(stream.NewEngine(store, settings, time.Now))
				check(engine.Run(b.Context(), []string{w.path("batch." + formats[0])}, options, func(_ stream.Receipt, err error) { check(err) }))
				b.StopTimer()
				must(engine.Undo("b", ""))
				check(os.Remove(options.Out))
				b.StartTimer()
				check(store.Close())
			}
		})
	}
}
