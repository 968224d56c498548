package stream_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/vfs"

	"sluice/state"
	"sluice/stream"
)

// rigWithBatches has one real batch that is delivered, and after it copies of its record named b0, b1 and so on.
func rigWithBatches(tb testing.TB, count int) *rig {
	r := newRig(tb.TempDir(), vfs.NewMem()).withTable()
	tb.Cleanup(r.close)
	deliver := func(id string) {
		receipt := must(r.run(r.write("a.csv", "phone\n13800138000\n"), as("plain", id)))
		check(r.Follow(tb.Context(), receipt, func(stream.Receipt) error { return nil }))
	}
	deliver("first")
	var record map[string]any
	check(json.Unmarshal(must(r.store.LastBatches(1))[0].Record, &record))
	for i := range count - 2 {
		id, seq := fmt.Sprint("b", i), r.store.Seq()+1
		record["receipt"].(map[string]any)["batch"] = id
		check(r.store.Apply(state.Delta{Seq: seq, Batches: []state.Batch{{ID: id, Version: seq, Record: must(json.Marshal(record))}}}, nil))
	}
	deliver("last")
	return r
}

// frequentReads are what status, metrics, the console and batch list --last ask for.
func frequentReads(r *rig) map[string]func() {
	return map[string]func(){
		"LastReceipts": func() { must(r.LastReceipts(20)) },
		"Search":       func() { must(r.SearchBatches(stream.BatchSearch{Find: "b", Last: 100, Counts: true})) },
		"Receipt":      func() { must(r.Receipt("last")) },
		"Sinks":        func() { must(r.Sinks()) },
		"Pending":      func() { must(r.PendingChanges()) },
		"Reconcile":    func() { check(r.Reconcile(context.Background())) },
		"Changes":      func() { must(r.Changes(20)) },
		"DDL":          func() { must(r.DDL(stream.TargetChoice{Profile: "plain"})) },
	}
}

func BenchmarkFrequentReads(b *testing.B) {
	for _, count := range []int{200, 20_000} {
		for name, read := range frequentReads(rigWithBatches(b, count)) {
			b.Run(fmt.Sprintf("%s/batches=%d", name, count), func(b *testing.B) {
				b.ReportAllocs()
				read() // the first search builds the index
				for b.Loop() {
					read()
				}
			})
		}
	}
}

func TestTheLastBatchesAreListedWithoutReadingTheOthers(t *testing.T) {
	t.Parallel()
	r := rigWithBatches(t, 40)
	// Whoever reads this record fails.
	first := must(r.store.Batches())[0]
	first.Record = json.RawMessage(`"no record"`)
	check(r.store.Apply(state.Delta{Seq: r.store.Seq() + 1, Batches: []state.Batch{first}}, nil))
	if _, err := r.Receipts(); err == nil {
		t.Fatal("the oldest record can still be read")
	}
	var ids []string
	for _, receipt := range must(r.LastReceipts(3)) {
		ids = append(ids, receipt.Batch)
	}
	if want := []string{"b36", "b37", "last"}; !slices.Equal(ids, want) {
		t.Errorf("the last batches are %q, want %q", ids, want)
	}
	if reports := must(r.DDL(stream.TargetChoice{Profile: "plain"})); !reports[0].ColumnsKnown {
		t.Error("the last batch's columns were not found")
	}
}
