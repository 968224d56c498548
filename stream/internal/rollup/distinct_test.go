package rollup

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/rules"
)

// rollUp counts the customers of rows that each have a customer, a shop and a channel.
func rollUp(t *testing.T, rows [][3]string) *rules.Rollup {
	profile := rules.Profile{Phone: rules.Phone{Country: "CN"}, Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}
	profile.Report = rules.Report{By: []string{"shop", "channel"}, Metrics: []rules.Metric{{Name: "customers", Distinct: "customer"}}}
	audit, err := rules.NewAudit(profile, rules.Given{HashKey: rules.HashKey{1, 2}}, len(rows))
	for i, name := range []string{"customer", "shop", "channel"} {
		cells := array.NewStringBuilder(memory.DefaultAllocator)
		for _, row := range rows {
			cells.Append(row[i])
		}
		if err == nil {
			err = audit.ReadOwn(name, 0, cells.NewArray())
		}
	}
	if err != nil || audit.Check() != nil {
		t.Fatal(err)
	}
	return audit.Judge(rules.Lookups{DNDUntil: []arrow.Date32{}, Contacts: [][]uint8{{}}}).Rollup()
}

func TestDistinctIsExactForABatchAndCloseAcrossBatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{30, 3000, 120_000} {
		var all [][3]string
		var rollups []*rules.Rollup
		for batches := 1; batches <= 3; batches++ {
			rows := make([][3]string, size)
			for i := range rows {
				rows[i] = [3]string{fmt.Sprint("c", random.IntN(2*size)), fmt.Sprint(random.IntN(2)), fmt.Sprint(random.IntN(3))}
			}
			rows[0][0] = " "
			all, rollups = append(all, rows[1:]...), append(rollups, rollUp(t, rows))
			for _, by := range [][]string{{"shop"}, {"channel"}, {"channel", "shop"}} {
				if batches != 2 {
					compare(t, all, rollups, by)
				}
			}
		}
	}
}

func compare(t *testing.T, rows [][3]string, rollups []*rules.Rollup, by []string) {
	sum := NewSum(by)
	for _, r := range rollups {
		sum.Add(r, nil)
	}
	report := sum.Report()
	for _, g := range append(report.Groups, report.Total) {
		seen, shop, channel := map[string]bool{}, g.Values["shop"], g.Values["channel"]
		for _, row := range rows {
			if (shop == "" || shop == row[1]) && (channel == "" || channel == row[2]) {
				seen[row[0]] = true
			}
		}
		got, exact, tolerance := *g.Metrics["customers"], float64(len(seen)), 0.0
		if g.Batches > 1 {
			tolerance = 0.02
		}
		if math.Abs(got-exact) > tolerance*exact || (g.Estimated != nil) != (g.Batches > 1) {
			t.Errorf("%d batches, %v: got %v (estimated: %v), want %v", len(rollups), g.Values, got, g.Estimated, exact)
		}
	}
}
