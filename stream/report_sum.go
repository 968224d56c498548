package stream

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"sluice/rules"
	"sluice/stream/internal/formats"
)

const maxDimensions = 8

// A accumulator adds roll-ups up by some dimensions. Batches may differ in their columns, tags and metrics.
type accumulator struct {
	by      []string
	values  []valueSet // for each of by
	tags    []string
	metrics []metricKind
	groups  map[groupKey]*sums
	total   sums
	added   int
}

// A groupKey has an index into each dimension's values.
type groupKey [maxDimensions]int32

// A valueSet shows each value as it was first spelt.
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

// A metricKind keeps a sum apart from a mean that has been given its name since.
type metricKind struct {
	name    string
	divided bool
}

type sums struct {
	batches, lastAdded int
	counts             []int64 // rows, ok, and the tags
	terms              []termSums
}

type termSums struct {
	first, second float64
	present       bool
}

func newAccumulator(by []string) *accumulator {
	s := &accumulator{by: by, groups: map[groupKey]*sums{}}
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

// add takes the values that hold for the whole batch too. A dimension that it has in neither way is [rules.Other].
func (s *accumulator) add(rollup *rules.Rollup, ofBatch map[string]string) {
	s.added++
	counts, terms := []int{0, 1}, []int{}
	for _, tag := range rollup.Tags {
		counts = append(counts, 2+positionIn(&s.tags, tag))
	}
	for i, name := range rollup.Metrics {
		terms = append(terms, positionIn(&s.metrics, metricKind{name, rollup.Divided[i]}))
	}
	key, columns := s.locate(rollup, ofBatch)
	var into *sums
	for i, last := 0, key; i < rollup.Len(); i++ {
		g := rollup.Group(i)
		for _, c := range columns {
			key[c.dimension] = c.ids[g.Values[c.column]]
		}
		if into == nil || key != last { // groups come in the order of their names
			into, last = s.groups[key], key
			if into == nil {
				into = &sums{}
				s.groups[key] = into
			}
			s.enter(into)
		}
		into.add(g, counts, terms)
	}
	s.enter(&s.total)
}

// A columnMap turns the values of a roll-up's column into those of a dimension.
type columnMap struct {
	dimension, column int
	ids               []int32
}

func (s *accumulator) locate(rollup *rules.Rollup, ofBatch map[string]string) (fixed groupKey, columns []columnMap) {
	var names []string
	for _, column := range rollup.By {
		names = append(names, column.Name)
	}
	for d, name := range s.by {
		found := wantedColumn{names: []string{name}}.matches(names)
		if found == nil {
			value, has := ofBatch[formats.FoldName(name)]
			if !has {
				value = rules.Other
			}
			fixed[d] = s.values[d].id(value, value)
			continue
		}
		c, column := columnMap{dimension: d, column: found[0]}, rollup.By[found[0]]
		for i, key := range column.Keys {
			c.ids = append(c.ids, s.values[d].id(key, column.Names[i]))
		}
		columns = append(columns, c)
	}
	return fixed, columns
}

// enter counts the batch that is being added once, and makes room for its tags and metrics.
func (s *accumulator) enter(g *sums) {
	if g.lastAdded != s.added {
		g.batches, g.lastAdded = g.batches+1, s.added
		g.counts = append(g.counts, make([]int64, 2+len(s.tags)-len(g.counts))...)
		g.terms = append(g.terms, make([]termSums, len(s.metrics)-len(g.terms))...)
	}
}

func (g *sums) add(from rules.Group, counts, terms []int) {
	for i, at := range counts {
		g.counts[at] += from.Counts[i]
	}
	for i, at := range terms {
		g.terms[at].add(termSums{from.Terms[2*i], from.Terms[2*i+1], true})
	}
}

func (t *termSums) add(other termSums) {
	t.first, t.second, t.present = t.first+other.first, t.second+other.second, t.present || other.present
}

func (s *accumulator) report() *Report {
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
		sums := s.groups[key]
		for i, count := range sums.counts {
			s.total.counts[i] += count
		}
		for i, term := range sums.terms {
			s.total.terms[i].add(term)
		}
		g := s.group(sums, r.Metrics)
		g.Values = make(map[string]string, len(s.by))
		for d, name := range s.by {
			g.Values[name] = s.values[d].names[key[d]]
		}
		r.Groups = append(r.Groups, g)
	}
	r.Total = s.group(&s.total, r.Metrics)
	return r
}

func (s *accumulator) group(from *sums, metrics []string) Group {
	g := Group{Batches: from.batches, Tags: map[string]int{}}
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
		}
	}
	return g
}

// value keeps 15 digits, as a spreadsheet does, so that 0.1 and 0.2 make 0.3.
func (t termSums) value(divided bool) *float64 {
	value := t.first
	if divided {
		value /= t.second
	}
	value, err := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 14, 64), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return &value
}

// OrderTags returns the built-in ones in their order, then a profile's own by name, and unsampled last.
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
