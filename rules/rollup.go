package rules

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// A Rollup is a batch's counts and metrics by group. It is laid out so that thousands decode quickly.
type Rollup struct {
	By      []RollupColumn
	Tags    []string // those that occur
	Metrics []string

	// These slices hold one group after another. The comments give the items for each group.
	Values []int32   // one for each of By, an index into its names
	Counts []int64   // rows, ok, and one for each of Tags
	Terms  []float64 // two for each of Metrics
	// Divided says for each metric whether its value is the first term divided by the second. Otherwise it is the first term.
	Divided []bool
	// Distinct has the counts of the distinct metrics, by their positions in Metrics. Their Terms are zero.
	Distinct map[int]*Distinct
	// Outcomes has one for each group, once results have been imported.
	Outcomes []Outcomes
}

// A RollupColumn has the values of one column. Names with the same key are spellings of one value.
type RollupColumn struct {
	Name        string
	Names, Keys []string
}

// Other is the value of the merged groups, if a [Rollup] has too many.
const Other = "(other)"

const (
	// maxGroups keeps a receipt small enough for one Kafka record. Each metric makes a group count as a fifth larger.
	maxGroups     = 2000
	maxWorkGroups = 20_000
)

// A Group is one line of a [Rollup], whose memory it shares.
type Group struct {
	Values []int32
	Counts []int64
	Terms  []float64
}

// Len returns how many groups there are.
func (r *Rollup) Len() int { return len(r.Counts) / (2 + len(r.Tags)) }

// Group returns the group at position i.
func (r *Rollup) Group(i int) Group {
	values, counts, terms := len(r.By), 2+len(r.Tags), 2*len(r.Metrics)
	return Group{r.Values[i*values:][:values], r.Counts[i*counts:][:counts], r.Terms[i*terms:][:terms]}
}

// A rollupBuilder gathers what a roll-up needs while the batch is read.
type rollupBuilder struct {
	dimensions []*dimension
	groups     grouping
	merged     []bool // for each of dimensions, whether it had too many values
	terms      [][]term
	inputs     *termInputs
}

func (a *Audit) startRollup(given Given) *rollupBuilder {
	r := &rollupBuilder{inputs: newTermInputs(given)}
	for _, name := range a.profile.ReportBy() {
		r.dimensions = append(r.dimensions, a.startDimension(name, nil))
	}
	for i, m := range a.profile.Report.Metrics {
		r.terms = append(r.terms, m.terms(a.profile.Report.Metrics[:i]))
		for _, t := range r.terms[i] {
			r.inputs.expect(a, t)
		}
	}
	return r
}

// combine never fails, so no batch is refused because of its report. A column with too many values is merged.
func (r *rollupBuilder) combine(rows int) {
	r.groups = oneGroup(rows)
	for _, d := range r.dimensions {
		ok := !d.hasTooMany()
		if ok {
			r.groups, ok = r.groups.split(d, maxWorkGroups)
		}
		for i := 0; !ok && i < len(r.groups.values); i++ {
			r.groups.values[i] = append(r.groups.values[i], 0)
		}
		r.merged = append(r.merged, !ok)
	}
}

// Rollup returns the batch's counts and metrics by group.
func (v *Verdicts) Rollup() *Rollup {
	a, out := v.audit, &Rollup{}
	groups, sets := a.rollupBuilder.groups, []rowSet{nil, v.ok}
	for t, rows := range a.tagged {
		if rows.count() > 0 {
			out.Tags, sets = append(out.Tags, a.tags[t]), append(sets, rows)
		}
	}
	for i, m := range a.profile.Report.Metrics {
		out.Metrics, out.Divided = append(out.Metrics, m.Name), append(out.Divided, len(a.rollupBuilder.terms[i]) == 2)
	}
	out.Counts, out.Terms = make([]int64, len(groups.values)*len(sets)), make([]float64, len(groups.values)*2*len(out.Metrics))
	var sums sync.WaitGroup
	for i, set := range sets {
		sums.Go(func() { spread(out.Counts, i, groups.count(set)) })
	}
	for i, terms := range a.rollupBuilder.terms {
		for j, t := range terms {
			if t.kind != countValues {
				sums.Go(func() { spread(out.Terms, 2*i+j, a.rollupBuilder.inputs.total(t, v, groups)) })
			}
		}
	}
	sums.Wait()
	a.rollupBuilder.label(out, a.profile.ReportBy())
	keys := out.keys()
	out = out.trimmed(10 * maxGroups / (10 + 2*len(out.Metrics)))
	v.countDistinct(out, keys)
	return out
}

// spread copies column into all, at the offset at within each group.
func spread[T any](all []T, at int, column []T) {
	for group, value := range column {
		all[group*(len(all)/len(column))+at] = value
	}
}

// count counts rows by group. If rows is nil, it counts all rows.
func (g grouping) count(rows rowSet) []int64 {
	counts := make([]int64, len(g.values))
	if rows == nil {
		for _, group := range g.byRow {
			counts[group]++
		}
	}
	for row := range rows.all() {
		counts[g.byRow[row]]++
	}
	return counts
}

// label names the groups. Each column's first value is [Other].
func (r *rollupBuilder) label(out *Rollup, names []string) {
	for i, d := range r.dimensions {
		column := RollupColumn{names[i], []string{Other}, []string{Other}}
		for id := 0; id < len(d.names) && !r.merged[i]; id++ {
			name := shorten(d.names[id])
			column.Names, column.Keys = append(column.Names, name), append(column.Keys, d.key([]byte(name)))
		}
		out.By = append(out.By, column)
	}
	for _, values := range r.groups.values {
		for i, value := range values {
			out.Values = append(out.Values, int32(value)+1)
			if r.merged[i] {
				out.Values[len(out.Values)-1] = 0
			}
		}
	}
}

// trimmed returns the roll-up with a limited number of groups, sorted by name. It merges the smallest groups,
// starting with their last column, so that the totals by the first column stay exact as long as possible.
func (r *Rollup) trimmed(most int) *Rollup {
	byName := func(a, b Group) (order int) {
		for i := 0; order == 0 && i < len(r.By); i++ {
			order = strings.Compare(r.By[i].Names[a.Values[i]], r.By[i].Names[b.Values[i]])
		}
		return order
	}
	var groups []Group
	for i := range r.Len() {
		if g := r.Group(i); g.Counts[0] > 0 {
			groups = append(groups, g)
		}
	}
	for column := len(r.By) - 1; len(groups) > most; column-- {
		slices.SortFunc(groups, func(a, b Group) int { return cmp.Or(cmp.Compare(b.Counts[0], a.Counts[0]), byName(a, b)) })
		for _, g := range groups[most/2:] {
			clear(g.Values[column:])
		}
		slices.SortStableFunc(groups, byName)
		groups = mergeAlike(groups)
	}
	slices.SortFunc(groups, byName)
	out := &Rollup{Tags: r.Tags, Metrics: r.Metrics, Divided: r.Divided}
	for i, column := range r.By {
		out.By = append(out.By, column.onlyOf(groups, i))
	}
	for _, g := range groups {
		out.Values, out.Counts, out.Terms = append(out.Values, g.Values...), append(out.Counts, g.Counts...), append(out.Terms, g.Terms...)
	}
	return out
}

func mergeAlike(groups []Group) (merged []Group) {
	for _, g := range groups {
		if len(merged) == 0 || !slices.Equal(merged[len(merged)-1].Values, g.Values) {
			merged = append(merged, g)
			continue
		}
		into := merged[len(merged)-1]
		for i, count := range g.Counts {
			into.Counts[i] += count
		}
		for i, term := range g.Terms {
			into.Terms[i] += term
		}
	}
	return merged
}

// onlyOf drops the values that no group uses, and renumbers the groups' values in the column at position at.
func (c RollupColumn) onlyOf(groups []Group, at int) RollupColumn {
	kept, ids := RollupColumn{Name: c.Name}, map[int32]int32{}
	for _, g := range groups {
		old := g.Values[at]
		if _, known := ids[old]; !known {
			ids[old], kept.Names, kept.Keys = int32(len(ids)), append(kept.Names, c.Names[old]), append(kept.Keys, c.Keys[old])
		}
		g.Values[at] = ids[old]
	}
	return kept
}
