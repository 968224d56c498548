package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Report says how a batch is rolled up.
type Report struct {
	// By lists the columns to group by. If it is nil, the region columns are used.
	By      []string `json:"by"                yaml:"by"`
	Metrics []Metric `json:"metrics,omitempty" yaml:"metrics"`
}

// A Metric is one figure of a roll-up, over the rows that When picks. It has one of Count, Sum, Mean, Ratio and Distinct.
type Metric struct {
	Name string `json:"name" yaml:"name"`
	// Count is "rows", or a column whose non-blank cells are counted.
	Count string `json:"count,omitempty" yaml:"count"`
	Sum   string `json:"sum,omitempty"   yaml:"sum"`
	Mean  string `json:"mean,omitempty"  yaml:"mean"`
	// Ratio is a dividend and a divisor. Each is "rows", "ok", an earlier count or sum, or a column to be summed.
	Ratio []string `json:"ratio,omitempty" yaml:"ratio"`
	When  *When    `json:"when,omitempty"  yaml:"when"`
	// Distinct is a column whose different values are counted. Blank cells are left out.
	Distinct string `json:"distinct,omitempty" yaml:"distinct"`
}

const (
	maxReportColumns = 4
	maxMetrics       = 50

	// The names in a metric that are not columns of the input.
	allRows, okRows      = "rows", "ok"
	okColumn, tagsColumn = "audit_ok", "audit_tags"
)

// A term is a count or a sum, which can be added up over groups and batches. A mean or a ratio needs two terms.
type term struct {
	kind   termKind
	column string
	whens  []*When
}

type termKind int

const (
	countRows termKind = iota
	countCells
	countValues
	countNumbers
	sumNumbers
)

func (t term) under(w *When) term {
	if w != nil {
		t.whens = append(slices.Clip(t.whens), w)
	}
	return t
}

// terms returns the metric's one term, or its dividend and divisor.
func (m Metric) terms(earlier []Metric) (terms []term) {
	switch {
	case m.Count == allRows:
		terms = []term{{}}
	case m.Count != "":
		terms = []term{{kind: countCells, column: m.Count}}
	case m.Distinct != "":
		terms = []term{{kind: countValues, column: m.Distinct}}
	case m.Sum != "":
		terms = []term{{kind: sumNumbers, column: m.Sum}}
	case m.Mean != "":
		terms = []term{{kind: sumNumbers, column: m.Mean}, {kind: countNumbers, column: m.Mean}}
	}
	for _, name := range m.Ratio {
		terms = append(terms, operand(name, earlier))
	}
	for i := range terms {
		terms[i] = terms[i].under(m.When)
	}
	return terms
}

func operand(name string, earlier []Metric) term {
	switch at := slices.IndexFunc(earlier, func(m Metric) bool { return m.Name == name && m.Count+m.Sum != "" }); {
	case name == allRows:
		return term{}
	case name == okRows:
		return term{}.under(&When{Column: okColumn, In: []string{"true"}})
	case at >= 0:
		return earlier[at].terms(nil)[0]
	}
	return term{kind: sumNumbers, column: name}
}

// ReportBy returns the columns that the profile's roll-up is grouped by.
func (p Profile) ReportBy() []string {
	if p.Report.By != nil {
		return p.Report.By
	}
	return slices.DeleteFunc([]string{p.Region.Province, p.Region.AreaCode}, func(name string) bool { return name == "" })
}

// RollsUp reports whether the profile's roll-up holds more than the batch's own counts.
func (p Profile) RollsUp() bool { return len(p.ReportBy())+len(p.Report.Metrics) > 0 }

// reportColumns returns the input columns that the report reads. A column may be repeated.
func (p Profile) reportColumns() (names []string) {
	for i, m := range p.Report.Metrics {
		for _, t := range m.terms(p.Report.Metrics[:i]) {
			names = append(names, t.column)
			for _, w := range t.whens {
				names = append(names, w.Column)
			}
		}
	}
	return append(slices.DeleteFunc(names, func(name string) bool { return name == "" || name == okColumn || name == tagsColumn }), p.ReportBy()...)
}

func (p Profile) validateReport() error {
	by := p.Report.By
	switch {
	case len(by) > maxReportColumns || len(p.Report.Metrics) > maxMetrics:
		return fmt.Errorf("report has room for %d columns in by and %d metrics: leave some out", maxReportColumns, maxMetrics)
	case slices.ContainsFunc(by, func(name string) bool {
		return name == "" || strings.HasPrefix(name, "audit_") && (name != ChannelColumn || p.Split == nil) || p.isPhone(name)
	}):
		return errors.New("report.by takes columns of the input that many rows share, and not the phone: ok and the tags are counted anyway")
	case len(slices.Compact(slices.Sorted(slices.Values(by)))) < len(by):
		return errors.New("report.by has a column twice: list it once")
	}
	taken := slices.Concat([]string{"batches", allRows, okRows, TagUnsampled}, p.tags(), p.ReportBy())
	for i, m := range p.Report.Metrics {
		if err := p.validateMetric(m, p.Report.Metrics[:i], taken); err != nil {
			return fmt.Errorf("metric %d (%s): %w", i+1, m.Name, err)
		}
		taken = append(taken, m.Name)
	}
	return nil
}

func (p Profile) isPhone(column string) bool {
	return column == PhoneColumn || strings.EqualFold(column, cmp.Or(p.Phone.Column, "phone"))
}

// Validate reports a mistake that does not depend on the rest of the profile.
func (m Metric) Validate() error {
	kinds := slices.DeleteFunc([]string{m.Count, m.Distinct, m.Sum, m.Mean, strings.Join(m.Ratio, ",")}, func(given string) bool { return given == "" })
	switch {
	case !isTagName(m.Name):
		return errors.New("it needs a name of up to 40 letters, digits and ._-")
	case len(kinds) != 1 || m.Ratio != nil && (len(m.Ratio) != 2 || slices.Contains(m.Ratio, "")):
		return errors.New("it needs one of count: rows, count: COLUMN, distinct: COLUMN, sum: COLUMN, mean: COLUMN and ratio: [A, B]")
	case m.Distinct == ChannelColumn:
		return errors.New("to count by channel, put " + ChannelColumn + " in report.by")
	case slices.ContainsFunc(m.terms(nil), func(t term) bool { return t.column == okColumn || t.column == tagsColumn }):
		return errors.New("audit_ok and audit_tags can only be used in when, as in {count: rows, when: {column: audit_ok, in: [true]}}")
	}
	return m.When.Validate()
}

func (p Profile) validateMetric(m Metric, earlier []Metric, taken []string) error {
	switch err := m.Validate(); {
	case err != nil:
		return err
	case slices.Contains(taken, m.Name):
		return errors.New("a report has a column of that name already: choose another")
	case slices.ContainsFunc(earlier, func(other Metric) bool { return other.Distinct != "" && slices.Contains(m.Ratio, other.Name) }):
		return errors.New("a ratio cannot use a distinct count, which does not add up: divide the report's figures")
	case slices.ContainsFunc(m.terms(nil), func(t term) bool { return t.kind == sumNumbers && p.isPhone(t.column) }):
		return errors.New("a sum of phones would show a number to whoever reads a report: count them")
	case m.When == nil:
		return nil
	}
	known := map[string][]string{okColumn: {"true", "false"}, tagsColumn: append(p.allTags(), TagUnsampled)}[m.When.Column]
	for _, value := range slices.Concat(m.When.In, m.When.NotIn) {
		if known != nil && !slices.Contains(known, value) {
			return fmt.Errorf("%s is never %q: choose from %s", m.When.Column, value, strings.Join(known, ", "))
		}
	}
	return p.Split.CheckWhen(m.When)
}
