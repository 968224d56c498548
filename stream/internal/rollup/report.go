package rollup

import (
	"cmp"
	"slices"
	"strings"

	"sluice/rules"
)

// A Report has the counts of some batches by group. Its outcomes are as they are now, and all else is as it was at the audits.
type Report struct {
	By      []string `json:"by"`
	Tags    []string `json:"tags"` // those that occur, in display order
	Metrics []string `json:"metrics"`
	Groups  []Group  `json:"groups"`
	Total   Group    `json:"total"`
	// Dimensions lists everything that these batches can be grouped by. A receipt leaves it out.
	Dimensions []string `json:"dimensions,omitempty"`
}

// A Group is one line of a [Report].
type Group struct {
	Values  map[string]string `json:"values,omitempty"` // for each of By
	Batches int               `json:"batches"`
	Rows    int               `json:"rows"`
	OK      int               `json:"ok"`
	Tags    map[string]int    `json:"tags"`
	// A metric is nil if none of the group's batches has it, or if its divisor is zero.
	Metrics map[string]*float64 `json:"metrics,omitempty"`
	// Estimated names the distinct metrics that span several batches, and so are within 2%.
	Estimated []string `json:"estimated,omitempty"`
	// Outcomes is nil until results have been imported for the group.
	Outcomes *rules.Outcomes `json:"outcomes,omitempty"`
}

// ReportOf returns a report with every group of one roll-up, or nil if r is nil.
func ReportOf(r *rules.Rollup) *Report {
	if r == nil {
		return nil
	}
	s := NewSum(Dimensions(r))
	s.Add(r, nil)
	return s.Report()
}

// Dimensions returns the names of the columns that a roll-up is grouped by.
func Dimensions(r *rules.Rollup) []string {
	names := []string{}
	for _, c := range r.By {
		names = append(names, c.Name)
	}
	return names
}

// OrderTags returns the built-in tags in their order, then a profile's own by name, and unsampled last.
func OrderTags(tags []string) []string {
	builtIn := rules.Tags()
	rank := func(tag string) int {
		if at := slices.Index(builtIn, tag); at >= 0 {
			return at
		} else if tag == rules.TagUnsampled {
			return len(builtIn) + 1
		}
		return len(builtIn)
	}
	ordered := append([]string{}, tags...)
	slices.SortFunc(ordered, func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b)) })
	return ordered
}
