package rollup

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"sluice/rules"
)

// A Table is a [Report] as people read it. The console shows it and a download holds it, so the two cannot differ.
type Table struct {
	Columns []TableColumn `json:"columns"`
	// Rows have a text for each column. A figure that does not exist is empty, and an estimate starts with ≈.
	Rows  [][]string `json:"rows"`
	Total []string   `json:"total"`
	// Groups counts the report's groups, of which Rows may have only the first.
	Groups     int      `json:"groups"`
	Dimensions []string `json:"dimensions"`
}

// A TableColumn says what a column of a [Table] has.
type TableColumn struct {
	// Kind is dimension, tag, metric or outcomes, or else column.
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// KindDimension marks the columns that have names, and not figures.
const KindDimension = "dimension"

// TableOf returns the table of a report's first groups, or of all if limit is zero.
func TableOf(r *Report, limit int) *Table {
	groups := r.Groups[:min(cmp.Or(max(limit, 0), math.MaxInt), len(r.Groups))]
	t := &Table{Rows: make([][]string, len(groups)), Groups: len(r.Groups), Dimensions: r.Dimensions}
	add := func(kind, name string, cell func(Group) string) {
		t.Columns, t.Total = append(t.Columns, TableColumn{kind, name}), append(t.Total, cell(r.Total))
		for i, g := range groups {
			t.Rows[i] = append(t.Rows[i], cell(g))
		}
	}
	count := func(kind, name string, value func(Group) int) {
		add(kind, name, func(g Group) string { return strconv.Itoa(value(g)) })
	}
	for _, name := range r.By {
		add(KindDimension, name, func(g Group) string { return g.Values[name] })
	}
	count("column", "batches", func(g Group) int { return g.Batches })
	count("column", "rows", func(g Group) int { return g.Rows })
	count("column", "passed", func(g Group) int { return Passed(g.OK, g.Tags) })
	add("column", "pass_rate", func(g Group) string { return percent(Passed(g.OK, g.Tags), g.Rows) })
	count("column", "released", func(g Group) int { return g.OK })
	if r.Total.Outcomes != nil {
		of := func(g Group) *rules.Outcomes { return cmp.Or(g.Outcomes, &rules.Outcomes{}) }
		count("outcomes", "contacted", func(g Group) int { return of(g).Contacted })
		count("outcomes", "dnd", func(g Group) int { return of(g).DND })
		count("outcomes", "free", func(g Group) int { return of(g).Free })
		count("outcomes", "invalid", func(g Group) int { return of(g).Invalid })
		add("outcomes", "rate", func(g Group) string { return percent(of(g).Reached(), of(g).Reached()+of(g).GivenBack()) })
	}
	for _, name := range r.Metrics {
		add("metric", name, func(g Group) string { return metricText(g, name) })
	}
	for _, tag := range r.Tags {
		count("tag", tag, func(g Group) int { return g.Tags[tag] })
	}
	return t
}

// Passed counts the rows without a blocking tag, whether or not a sample drew them.
func Passed(ok int, tags map[string]int) int { return ok + tags[rules.TagUnsampled] }

// percent says 100% only of the whole, and 0% only of nothing.
func percent(part, whole int) string {
	switch share := 100 * float64(part) / float64(whole); {
	case whole == 0:
		return ""
	case part == 0 || part == whole:
		return strconv.Itoa(100*part/whole) + "%"
	case share < 0.05:
		return "<0.1%"
	default:
		return strconv.FormatFloat(min(math.Round(10*share)/10, 99.9), 'f', 1, 64) + "%"
	}
}

// metricText keeps two decimals, or four of a fraction.
func metricText(g Group, name string) string {
	value, decimals := g.Metrics[name], 2
	if value == nil {
		return ""
	} else if math.Abs(*value) < 1 {
		decimals = 4
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(*value, 'f', decimals, 64), 64) // it is finite
	text := strconv.FormatFloat(rounded, 'f', -1, 64)
	if slices.Contains(g.Estimated, name) {
		return "≈ " + text
	}
	return text
}
