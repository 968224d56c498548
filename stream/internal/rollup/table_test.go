package rollup

import (
	"slices"
	"testing"

	"sluice/rules"
)

func TestATableRoundsAsPeopleExpect(t *testing.T) {
	nearlyAll := Group{
		Batches: 2, Rows: 10_000, OK: 9_999, Outcomes: &rules.Outcomes{Contacted: 1, Free: 9_000},
		Metrics: map[string]*float64{"mean": new(12.3456), "share": new(0.123456), "people": new(9000.0)}, Estimated: []string{"people"},
	}
	table := TableOf(&Report{Metrics: []string{"mean", "share", "people"}, Groups: []Group{{}, {}}, Total: nearlyAll}, 1)
	if want := []string{"2", "10000", "9999", "99.9%", "9999", "1", "0", "9000", "0", "<0.1%", "12.35", "0.1235", "≈ 9000"}; !slices.Equal(table.Total, want) {
		t.Errorf("the total is %q, want %q", table.Total, want)
	}
	if want := []string{"0", "0", "0", "", "0", "0", "0", "0", "0", "", "", "", ""}; len(table.Rows) != 1 || table.Groups != 2 || !slices.Equal(table.Rows[0], want) {
		t.Errorf("%d groups gave %q, want 2 and only %q", table.Groups, table.Rows, want)
	}
}
