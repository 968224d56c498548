package rules

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
)

func rollUp(report Report, phones []string, columns map[string][]string) (*Rollup, []string) {
	profile, arrays := plainProfile(), map[string]arrow.Array{}
	profile.Report = report
	for name, values := range columns {
		arrays[name] = texts(values...)
	}
	verdicts := verdictsOf(must(start(profile, Given{}, phones, arrays)))
	a := must(start(profile, Given{}, phones, arrays))
	return a.Judge(nothingKnown(a)).Rollup(), verdicts
}

func TestARollupAgreesWithALoopOverTheRows(t *testing.T) {
	random, columns := rand.New(rand.NewPCG(1, 2)), map[string][]string{}
	var phones []string
	for range 5000 {
		phones = append(phones, fmt.Sprint(13800000000+random.IntN(9000)))
		for i, values := range [][]string{{"a", "b", "c"}, {"web", " WEB", "cati", ""}, {"1", "2.5", "-4", "", "n/a"}} {
			name := []string{"area", "channel", "amount"}[i]
			columns[name] = append(columns[name], values[random.IntN(len(values))])
		}
	}
	web := &When{Column: "channel", In: []string{"web"}}
	rollup, verdicts := rollUp(Report{By: []string{"area"}, Metrics: []Metric{
		{Name: "filled", Count: "amount", When: web},
		{Name: "mean", Mean: "amount"},
		{Name: "twins", Sum: "amount", When: &When{Column: "audit_tags", In: []string{"duplicate"}}},
		{Name: "share", Ratio: []string{"filled", "ok"}},
	}}, phones, columns)

	one := func(holds bool) float64 { return map[bool]float64{true: 1}[holds] }
	want := map[string][]float64{"a": make([]float64, 11), "b": make([]float64, 11), "c": make([]float64, 11)}
	for row, verdict := range verdicts {
		text, twin := columns["amount"][row], one(strings.HasSuffix(verdict, "duplicate"))
		amount, isNumber := map[string]float64{"1": 1, "2.5": 2.5, "-4": -4}[text]
		filled := one(text != "" && strings.HasSuffix(strings.ToLower(columns["channel"][row]), "web"))
		for i, value := range []float64{1, 1 - twin, twin, filled, 0, amount, one(isNumber), twin * amount, 0, filled, 1 - twin} {
			want[columns["area"][row]][i] += value
		}
	}
	for i := range len(want) {
		g := rollup.Group(i)
		got := append([]float64{float64(g.Counts[0]), float64(g.Counts[1]), float64(g.Counts[2])}, g.Terms...)
		if name := rollup.By[0].Names[g.Values[0]]; !slices.Equal(got, want[name]) {
			t.Errorf("%s: got %v, want %v", name, got, want[name])
		}
	}
}

func TestACrowdedRollupKeepsTheTotalsOfItsFirstColumn(t *testing.T) {
	for _, distinct := range []int{3000, 90_000} {
		columns := map[string][]string{}
		for row := range 90_000 {
			columns["area"], columns["street"] = append(columns["area"], fmt.Sprint("a", row%3)), append(columns["street"], fmt.Sprint("s", row%distinct))
		}
		rollup, _ := rollUp(Report{By: []string{"area", "street"}}, distinctPhones(90_000), columns)
		rows := map[string]int64{}
		for i := range rollup.Len() {
			rows[rollup.By[0].Names[rollup.Group(i).Values[0]]] += rollup.Group(i).Counts[0]
		}
		if rollup.Len() > maxGroups || !slices.Contains(rollup.By[1].Names, Other) || fmt.Sprint(rows) != "map[a0:30000 a1:30000 a2:30000]" {
			t.Errorf("%d streets gave %d groups, with %v", distinct, rollup.Len(), rows)
		}
	}
}

func TestWrongReports(t *testing.T) {
	for want, report := range map[string]Report{
		"not the phone":            {By: []string{"audit_phone"}},
		"a column twice":           {By: []string{"a", "a"}},
		"of that name already":     {Metrics: []Metric{{Name: "dnd", Count: "rows"}}},
		"it needs one of":          {Metrics: []Metric{{Name: "m", Sum: "a", Mean: "a"}}},
		"a sum of phones":          {Metrics: []Metric{{Name: "m", Mean: "Phone"}}},
		"can only be used in when": {Metrics: []Metric{{Name: "m", Sum: "audit_ok"}}},
		`is never "dns"`:           {Metrics: []Metric{{Name: "m", Count: "rows", When: &When{Column: "audit_tags", In: []string{"dns"}}}}},
	} {
		profile := plainProfile()
		profile.Report = report
		if err := profile.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
