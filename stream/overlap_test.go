package stream_test

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"sluice/stream"
)

func TestOverlappingBatchesReleaseEachNumberOnce(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	usable, released := map[string]int{}, map[string]int{}
	var runs sync.WaitGroup
	const batches = 12 // enough for a merge of segments among them
	for i := range batches {
		in, options := r.write(fmt.Sprint(i, ".parquet"), asParquet(randomRows(uint64(i), 2000, 6000))), as("plain", "")
		options.Out = r.path(fmt.Sprint("out", i, ".parquet"))
		for range 2 { // each file is sent twice, too
			runs.Go(func() { must(r.run(in, as("plain", ""))) })
		}
		runs.Go(func() { must(r.run(in, options)) })
		runs.Go(func() { r.dump("13800000001") })
	}
	runs.Wait()
	for i := range batches {
		for _, v := range readVerdicts(r.path(fmt.Sprint("out", i, ".parquet"))) {
			if v.Number != "" {
				usable[v.Number] = 1
			}
			if v.OK {
				released[v.Number]++
			}
		}
	}
	if receipts := must(r.Receipts()); len(receipts) != batches || !maps.Equal(released, usable) {
		t.Errorf("%d batches released %d numbers of %d, up to %d times", len(receipts), len(released), len(usable), slices.Max(slices.Collect(maps.Values(released))))
	}
}

func TestFilesCommitInTheOrderGiven(t *testing.T) {
	t.Parallel()
	for _, dryRun := range []bool{true, false} {
		r, slow := startRig(t), slices.Repeat([]row{{Phone: "13800000001"}}, 50_000)
		paths := []string{r.write("slow.csv", asCSV(slow)), r.write("bad.parquet", "PAR1"), r.write("quick.csv", asCSV(slow[:1])), r.path("slow.csv")}
		options := as("plain", "")
		options.DryRun = dryRun
		var got []string
		check(r.Run(t.Context(), paths, options, func(receipt stream.Receipt, err error) {
			got = append(got, fmt.Sprintf("%s ok=%d recent=%d replayed=%t refused=%t", receipt.File, receipt.OK, receipt.Tags["recent"], receipt.Replayed, err != nil))
		}))
		want := []string{
			"slow.csv ok=1 recent=0 replayed=false refused=false", "bad.parquet ok=0 recent=0 replayed=false refused=true",
			"quick.csv ok=0 recent=1 replayed=false refused=false", "slow.csv ok=1 recent=0 replayed=true refused=false",
		}
		if !slices.Equal(got, want) {
			t.Errorf("dry run %t: %q", dryRun, got)
		}
	}
}
