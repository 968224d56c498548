package stream_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sluice/rules"
	"sluice/stream"
)

// customers returns a list with a row for each of count customers.
func customers(province string, first, count int) string {
	var text strings.Builder
	text.WriteString("phone,province,customer,amount\n")
	for i := first; i < first+count; i++ {
		fmt.Fprintf(&text, "%d,%s,c%d,10\n", 13800000000+i, province, i)
	}
	return text.String()
}

func monthlyRig(t *testing.T) *rig {
	r := startRig(t).withProfile(func(p *stream.Profile) {
		p.Sample = &rules.Sample{By: []string{"province"}, Size: 10, Per: rules.Month}
		p.Report = rules.Report{By: []string{"province"}, Metrics: []rules.Metric{
			{Name: "spent", Sum: "amount"}, {Name: "customers", Distinct: "customer"},
			{Name: "called", Sum: "amount", When: &rules.When{Column: "audit_ok", In: []string{"true"}}},
		}}
	})
	r.today = 5 // 5 July
	return r
}

// quota has wanted, drawn, given back, reached, open and pool.
func (r *rig) quota(t *testing.T) []int {
	l := must(r.Quotas(t.Context(), "nps", ""))[0].Total
	return []int{l.Wanted, l.Drawn, l.GivenBack, l.Reached, l.Open, l.Pool}
}

func TestSizesCountAcrossThePeriod(t *testing.T) {
	r := monthlyRig(t)
	want(t, r.submit("a", customers("广东", 0, 6)).OK, "6")
	second := r.submit("b", customers("Guangdong", 100, 20))
	want(t, []int{second.OK, second.Sample[0].Earlier}, "[4 6]")
	want(t, r.submit("c", customers("广东省", 200, 20)).OK, "0")
	want(t, r.quota(t), "[10 10 0 0 0 36]")

	replace := as("nps", "b")
	replace.Replace = true
	want(t, must(r.run(r.write("b.csv", customers("广东", 300, 30)), replace)).OK, "4")
	must(r.Undo("a", ""))
	want(t, r.quota(t), "[10 4 0 0 6 46]")

	june := as("nps", "june")
	june.Date = date(0)
	want(t, must(r.run(r.write("june.csv", customers("广东", 400, 30)), june)).OK, "10")

	dry, drawn := as("nps", ""), []int{}
	dry.DryRun = true
	paths := []string{r.write("x.csv", customers("广东", 500, 4)), r.write("y.csv", customers("广东", 600, 4))}
	check(r.Run(t.Context(), paths, dry, func(receipt stream.Receipt, _ error) { drawn = append(drawn, receipt.OK) }))
	want(t, drawn, "[4 2]")
}

func TestStrataWithCutOrMaskedNamesKeepTheirPlaces(t *testing.T) {
	r := monthlyRig(t).withProfile(func(p *stream.Profile) { p.Sample = &rules.Sample{By: []string{"province"}, Size: 2, Per: rules.Week} })
	long := strings.Repeat("x", 70)
	var drawn []int
	for i, name := range []string{long + "a", long + "b", long + "a", "13900001234", "13900005634", "13900001234"} {
		drawn = append(drawn, r.submit(fmt.Sprint("b", i), customers(name, 10*i, 5)).OK)
	}
	want(t, drawn, "[2 2 0 2 2 0]")
}

func TestATopUpFillsWhatResultsGiveBack(t *testing.T) {
	r := monthlyRig(t).withProfile(func(p *stream.Profile) { p.Cooldowns = []rules.Cooldown{{Max: 1, Scope: rules.ScopeAll}} })
	r.submit("gd", customers("广东", 0, 17))
	_, err := r.TopUp(t.Context(), "gd", stream.TopUpOptions{})
	wantError(t, err, "no place is open")

	first, pool := r.column("gd", "ok", "phone"), r.column("gd", "unsampled", "phone")
	r.report("invalid", first[:2]...)
	r.report("free", first[2:4]...)
	r.report("contacted", first[4:9]...)
	r.report("dnd", first[9])
	must(r.AddDND(t.Context(), pool[:1], stream.DNDOptions{}))
	want(t, r.quota(t), "[10 10 4 6 4 7]")

	preview := must(r.TopUp(t.Context(), "gd", stream.TopUpOptions{DryRun: true}))
	want(t, []any{preview.Batch, preview.Status, preview.OK, preview.Sample[0].Eligible}, "[gd-top-up-1 dry-run 4 6]")
	want(t, must(r.TopUp(t.Context(), "gd", stream.TopUpOptions{Batch: "more"})).OK, "4")
	want(t, must(r.TopUp(t.Context(), "gd", stream.TopUpOptions{Batch: "more"})).Replayed, "true")
	second := r.column("more", "all", "phone")
	r.report("free", second...)
	last := must(r.TopUp(t.Context(), "more", stream.TopUpOptions{}))
	want(t, []any{last.TopUpOf, last.OK, last.Sample[0].Shortfall}, "[gd 2 2]")
	want(t, slices.Sorted(slices.Values(append(second, r.column(last.Batch, "ok", "phone")...))), fmt.Sprint(pool[1:]))
	_, err = r.TopUp(t.Context(), "gd", stream.TopUpOptions{})
	wantError(t, err, "no unsampled row left")

	for _, by := range []string{"province", "batch"} {
		report := must(r.Report(t.Context(), stream.ReportOptions{By: []string{by}}))
		want(t, report.Metrics, "[spent customers called]")
		total := report.Total
		want(t, []any{total.Rows, total.OK, total.Tags, *total.Metrics["spent"], *total.Metrics["called"], *total.Metrics["customers"], total.Estimated},
			"[17 16 map[unsampled:1] 170 160 17 [customers]]")
		want(t, *total.Outcomes, fmt.Sprint(rules.Outcomes{Contacted: 5, Free: 6, Invalid: 2, DND: 1, ContactRate: 6.0 / 14}))
	}
	must(r.Undo(last.Batch, ""))
	want(t, r.quota(t), "[10 14 8 6 4 3]")
	want(t, must(r.Verify(t.Context(), false)).OK, "true")
}

func TestATopUpsRowsLeaveThePoolWithoutAChannel(t *testing.T) {
	r := monthlyRig(t).withProfile(func(p *stream.Profile) {
		p.Split, p.Report = rules.Split{"cati": 1, "web": 1}, rules.Report{By: []string{rules.ChannelColumn}, Metrics: []rules.Metric{
			{Name: "by_web", Count: "rows", When: &rules.When{Column: rules.ChannelColumn, In: []string{"web"}}},
			{Name: "not_web", Count: "rows", When: &rules.When{Column: rules.ChannelColumn, NotIn: []string{"web"}}},
			{Name: "routed", Count: rules.ChannelColumn},
		}}
	})
	r.submit("gd", customers("广东", 0, 20))
	r.report("free", r.column("gd", "ok", "phone")[:4]...)
	must(r.TopUp(t.Context(), "gd", stream.TopUpOptions{}))
	var lines [][]any
	for _, g := range must(r.Report(t.Context(), stream.ReportOptions{By: []string{rules.ChannelColumn}})).Groups {
		lines = append(lines, []any{g.Values[rules.ChannelColumn], g.Rows, g.OK, *g.Metrics["by_web"], *g.Metrics["not_web"], *g.Metrics["routed"]})
	}
	want(t, lines, "[[ 6 0 0 6 0] [cati 7 7 0 7 7] [web 7 7 7 0 7]]")
}

func TestATopUpWithoutAPeriodFillsItsOwnBatch(t *testing.T) {
	for _, sample := range []rules.Sample{{Size: 5}, {Fraction: 0.25}} {
		r := startRig(t).withProfile(func(p *stream.Profile) { p.Sample = &sample })
		r.submit("other", customers("北京", 100, 20))
		r.submit("gd", customers("广东", 0, 20))
		r.report("free", r.column("gd", "ok", "phone")[:3]...)
		want(t, must(r.TopUp(t.Context(), "gd", stream.TopUpOptions{})).OK, "3")
		total := must(r.Report(t.Context(), stream.ReportOptions{})).Total
		want(t, []any{total.Rows, total.OK, total.Tags}, "[40 13 map[unsampled:27]]")
	}
}

func TestWarningsAboutQuotas(t *testing.T) {
	r := startRig(t).withProfile(func(*stream.Profile) {})
	r.submit("whole", customers("广东", 100, 2))
	r.withProfile(func(p *stream.Profile) {
		p.Sample = &rules.Sample{By: []string{"province"}, Quotas: rules.QuotaSource{Sizes: map[string]int{"广东": 3}}, Per: rules.Quarter}
	})
	warnings := strings.Join(r.submit("bj", customers("北京", 0, 4)).Warnings, "\n")
	want(t, warnings, `there is no quota for "北京", so nobody was drawn from 4 eligible rows: add a quota, or set sample.size
the quotas do not count batches that had other strata, or no sample: "whole"`)
}
