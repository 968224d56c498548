package stream_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sluice/stream"
)

func TestAnExplanationIsBoundedAndKeepsTheRowThatWasReleased(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	const header, row = "phone,province,area_code\n", "13800138000,广东,0755\n"
	must(r.run(r.write("a.csv", header+strings.Repeat(row, 250)), as("plain", "released")))
	for i := range 12 {
		must(r.run(r.path("a.csv"), as("plain", fmt.Sprint("later-", i))))
	}
	for _, c := range []struct {
		quick         bool
		rows, omitted int
		secondBatch   string
	}{{true, 100, 150, ""}, {false, 1000, 13*250 - 1000, "later-3"}} {
		x := must(r.Explain(t.Context(), "13800138000", stream.ExplainOptions{Quick: c.quick}))
		if len(x.Rows) != c.rows || x.OmittedRows != c.omitted || x.Complete == c.quick {
			t.Fatalf("it has %d rows and omits %d, want %d and %d", len(x.Rows), x.OmittedRows, c.rows, c.omitted)
		}
		if first := x.Rows[0]; first.Batch != "released" || !first.OK || c.secondBatch != "" && x.Rows[100].Batch != c.secondBatch {
			t.Errorf("it starts with %+v, or lacks the newest batches", first)
		}
	}

	// With duplicates allowed, the row that passes may come after any number that fail.
	profile := r.settings.Profiles["regional"]
	profile.Warn = []string{"duplicate"}
	r.settings.Profiles["regional"] = profile
	r.configure()
	must(r.run(r.write("b.csv", header+strings.Repeat("13900139000,广东,0755\n", 150)+"13900139000,北京,010\n"), as("regional", "late")))
	x := must(r.Explain(t.Context(), "13900139000", stream.ExplainOptions{}))
	if at := slices.IndexFunc(x.Rows, func(row stream.ExplainedRow) bool { return row.OK }); at != 99 || x.Rows[at].Row != 151 || x.OmittedRows != 51 {
		t.Errorf("the ok row is at %d, and %d are omitted", at, x.OmittedRows)
	}
}
