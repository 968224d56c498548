package rollup

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"sluice/rules"
	"sluice/stream/internal/column"
	"sluice/stream/internal/formats"
)

// MaxDimensions bounds the columns that a report is grouped by.
const MaxDimensions = 8

// A Sum adds up roll-ups by some dimensions. The batches may differ in their columns, tags and metrics.
type Sum struct {
	by      []string
	values  []valueSet // for each of by
	tags    []string
	metrics []metricKind
	groups  map[groupKey]*totals
	total   totals
	added   int
}

// A groupKey has an index into each dimension's values.
type groupKey [MaxDimensions]int32

// A valueSet numbers the values of a dimension, and keeps the first spelling of each.
type valueSet struct {
	ids   map[string]int32
	names []string
}

func (v *valueSet) id(key, name string) int32 {
	id, known := v.ids[key]
	if !known {
		id = int32(len(v.names))
		v.ids[key], v.names = id, append(v.names, name)
	}
	return id
}

// A metricKind tells a sum from a mean, in case a metric was redefined under the same name.
type metricKind struct {
	name              string
	divided, distinct bool
}

type totals struct {
	batches, lastAdded int
	counts             []int64 // rows, ok, and the tags
	terms              []termSums
	outcomes           rules.Outcomes
}

type termSums struct {
	first, second float64
	present       bool
	distinct      *distinctCount // nil for any other metric
}

// NewSum returns an empty sum, grouped by up to [MaxDimensions] columns.
func NewSum(by []string) *Sum {
	s := &Sum{by: by, groups: map[groupKey]*totals{}}
	for range by {
		s.values = append(s.values, valueSet{ids: map[string]int32{}})
	}
	return s
}

func positionIn[T comparable](all *[]T, value T) int {
	if !slices.Contains(*all, value) {
		*all = append(*all, value)
	}
	return slices.Index(*all, value)
}

// Add adds one batch. ofBatch has the dimensions whose value is the same for the whole batch.
// A dimension that is in neither gets the value [rules.Other].
func (s *Sum) Add(rollup *rules.Rollup, ofBatch map[string]string) {
	s.added++
	counts, terms := s.positions(rollup)
	key, columns := s.locate(rollup, ofBatch)
	choice := 0
	for _, c := range columns {
		choice |= 1 << c.column
	}
	s.countBatch(&s.total)
	var into *totals
	for i, last := 0, key; i < rollup.Len(); i++ {
		g := rollup.Group(i)
		for _, c := range columns {
			key[c.dimension] = c.ids[g.Values[c.column]]
		}
		if into == nil || key != last { // groups come in the order of their names
			into, last = s.groups[key], key
			if into == nil {
				into = &totals{}
				s.groups[key] = into
			}
			s.countBatch(into)
		}
		into.add(g, counts, terms, 1)
		if i < len(rollup.Outcomes) {
			into.outcomes = into.outcomes.Plus(rollup.Outcomes[i])
		}
		for metric, values := range rollup.Distinct {
			into.distinct(terms[metric]).add(values, s.added, i, choice)
			s.total.distinct(terms[metric]).add(values, s.added, i, 0)
		}
	}
}

// Subtract takes some rows out of a batch that has been added with the same ofBatch. It leaves the distinct metrics as they are.
func (s *Sum) Subtract(rollup *rules.Rollup, ofBatch map[string]string) {
	counts, terms := s.positions(rollup)
	key, columns := s.locate(rollup, ofBatch)
	for i := range rollup.Len() {
		g := rollup.Group(i)
		for _, c := range columns {
			key[c.dimension] = c.ids[g.Values[c.column]]
		}
		for _, c := range slices.Backward(columns) { // the batch may have merged the group with others
			if s.groups[key] == nil {
				key[c.dimension] = s.values[c.dimension].id(rules.Other, rules.Other)
			}
		}
		if s.groups[key] == nil {
			s.groups[key] = &totals{}
		}
		s.makeRoom(s.groups[key])
		s.groups[key].add(g, counts, terms, -1)
	}
	s.makeRoom(&s.total)
}

// positions returns where a roll-up's counts and metrics are in the totals.
func (s *Sum) positions(rollup *rules.Rollup) (counts, terms []int) {
	counts = []int{0, 1}
	for _, tag := range rollup.Tags {
		counts = append(counts, 2+positionIn(&s.tags, tag))
	}
	for i, name := range rollup.Metrics {
		terms = append(terms, positionIn(&s.metrics, metricKind{name, rollup.Divided[i], rollup.Distinct[i] != nil}))
	}
	return counts, terms
}

// A columnMap turns the values of a roll-up's column into those of a dimension.
type columnMap struct {
	dimension, column int
	ids               []int32
}

func (s *Sum) locate(rollup *rules.Rollup, ofBatch map[string]string) (fixed groupKey, columns []columnMap) {
	names := Dimensions(rollup)
	for d, name := range s.by {
		found := column.Matches(names, name)
		if found == nil {
			value, has := ofBatch[formats.FoldName(name)]
			if !has {
				value = rules.Other
			}
			fixed[d] = s.values[d].id(value, value)
			continue
		}
		c, by := columnMap{dimension: d, column: found[0]}, rollup.By[found[0]]
		for i, key := range by.Keys {
			c.ids = append(c.ids, s.values[d].id(key, by.Names[i]))
		}
		columns = append(columns, c)
	}
	return fixed, columns
}

// countBatch counts the current batch once in a group, and makes room for its tags and metrics.
func (s *Sum) countBatch(g *totals) {
	if g.lastAdded != s.added {
		g.batches, g.lastAdded = g.batches+1, s.added
		s.makeRoom(g)
	}
}

func (s *Sum) makeRoom(g *totals) {
	g.counts = append(g.counts, make([]int64, 2+len(s.tags)-len(g.counts))...)
	g.terms = append(g.terms, make([]termSums, len(s.metrics)-len(g.terms))...)
}

func (g *totals) add(from rules.Group, counts, terms []int, sign int64) {
	for i, at := range counts {
		g.counts[at] += sign * from.Counts[i]
	}
	for i, at := range terms {
		g.terms[at].add(termSums{first: float64(sign) * from.Terms[2*i], second: float64(sign) * from.Terms[2*i+1], present: true})
	}
}

func (g *totals) distinct(term int) *distinctCount {
	if g.terms[term].distinct == nil {
		g.terms[term].distinct = &distinctCount{}
	}
	return g.terms[term].distinct
}

func (t *termSums) add(other termSums) {
	t.first, t.second, t.present = t.first+other.first, t.second+other.second, t.present || other.present
}

// Groups returns how many groups there are so far.
func (s *Sum) Groups() int { return len(s.groups) }

// Report ends the sum, and returns it with the groups in the order of their names.
func (s *Sum) Report() *Report {
	r := &Report{By: s.by, Tags: OrderTags(s.tags), Metrics: []string{}, Groups: []Group{}}
	for _, m := range s.metrics {
		if slices.Contains(r.Metrics, m.name) {
			m.name += " (redefined)"
		}
		r.Metrics = append(r.Metrics, m.name)
	}
	byNames := func(a, b groupKey) (order int) {
		for d := 0; order == 0 && d < len(s.by); d++ {
			order = cmp.Or(strings.Compare(s.values[d].names[a[d]], s.values[d].names[b[d]]), cmp.Compare(a[d], b[d]))
		}
		return order
	}
	for _, key := range slices.SortedFunc(maps.Keys(s.groups), byNames) {
		sum := s.groups[key]
		for i, count := range sum.counts {
			s.total.counts[i] += count
		}
		for i, term := range sum.terms {
			s.total.terms[i].add(term)
		}
		s.total.outcomes = s.total.outcomes.Plus(sum.outcomes)
		g := s.group(sum, r.Metrics)
		g.Values = make(map[string]string, len(s.by))
		for d, name := range s.by {
			g.Values[name] = s.values[d].names[key[d]]
		}
		r.Groups = append(r.Groups, g)
	}
	r.Total = s.group(&s.total, r.Metrics)
	return r
}

func (s *Sum) group(from *totals, metrics []string) Group {
	g := Group{Batches: from.batches, Tags: map[string]int{}}
	if from.outcomes != (rules.Outcomes{}) {
		g.Outcomes = new(from.outcomes)
	}
	for i, count := range from.counts {
		switch {
		case i == 0:
			g.Rows = int(count)
		case i == 1:
			g.OK = int(count)
		case count > 0:
			g.Tags[s.tags[i-2]] = int(count)
		}
	}
	for i, name := range metrics {
		if g.Metrics == nil {
			g.Metrics = map[string]*float64{}
		}
		g.Metrics[name] = nil
		if i < len(from.terms) && from.terms[i].present {
			g.Metrics[name] = from.terms[i].value(s.metrics[i].divided)
			if c := from.terms[i].distinct; c != nil && c.isEstimate() {
				g.Estimated = append(g.Estimated, name)
			}
		}
	}
	return g
}

// value keeps 15 digits, as a spreadsheet does, so that 0.1 and 0.2 make 0.3.
func (t termSums) value(divided bool) *float64 {
	value := t.first
	if t.distinct != nil {
		value = t.distinct.value()
	} else if divided {
		value /= t.second
	}
	value, err := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 14, 64), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return &value
}
