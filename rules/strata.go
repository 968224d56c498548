package rules

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
)

// MaxStrata keeps a receipt small enough for one Kafka record.
const MaxStrata = 5000

var errTooManyStrata = fmt.Errorf("it has more than %d strata: sample by fewer or coarser columns", MaxStrata)

// A Quota is the size of the stratum that has these values, one for each of [Sample.By].
type Quota struct {
	Values []string
	Size   int
}

// strata sorts a batch's rows for its sample.
type strata struct {
	sample  *Sample
	columns []*stratumColumn
	quotas  []Quota

	all   []*stratum
	byRow []uint16
}

type stratum struct {
	Stratum
	values []uint16 // each column's
	quota  int      // negative without one
}

// A stratumColumn numbers a column's values. Zero is the blank one.
type stratumColumn struct {
	key   func(text []byte) string
	byRow []uint16

	mu    sync.Mutex
	ids   map[string]uint16
	names []string // the last of each one's spellings in the alphabet, so that the order of the rows does not matter
}

// stratumKey lets all spellings of a province or an area code be one stratum.
func stratumKey(p Profile, column string) func(text []byte) string {
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column) })
	}
	switch {
	case is(p.Region.Province, "province", "省份", "省"):
		return provinceKey
	case is(p.Region.AreaCode, "area_code", "区号"):
		return areaCodeKey
	}
	return func(text []byte) string { return string(cell.Key(nil, text)) }
}

// CheckQuotas refuses two for one stratum, and a negative size.
func (p Profile) CheckQuotas(quotas []Quota) error {
	seen := map[string]bool{}
	for _, q := range quotas {
		var key string
		for i, column := range p.Sample.By {
			key += stratumKey(p, column)([]byte(q.Values[i])) + "\x00"
		}
		if seen[key] || q.Size < 0 {
			return fmt.Errorf("%q has two quotas or a negative one: give it one size", q.Values)
		}
		if seen[key] = true; len(seen) > MaxStrata {
			return errTooManyStrata
		}
	}
	return nil
}

func (a *Audit) startStrata(quotas []Quota) *strata {
	s := &strata{sample: a.profile.Sample, quotas: quotas}
	for _, name := range s.sample.By {
		c := &stratumColumn{key: stratumKey(a.profile, name), byRow: make([]uint16, len(a.numbers)), ids: map[string]uint16{"": 0}, names: []string{""}}
		kernel := &cellKernel[uint16]{exact: true, fewValues: true, judge: c.intern}
		s.columns = append(s.columns, c)
		a.listen(name, func(firstRow int, cells arrow.Array) error {
			_ = kernel.fill(c.byRow, firstRow, cells) // every flat column has text
			c.mu.Lock()
			defer c.mu.Unlock()
			if len(c.names) > MaxStrata+1 {
				return errTooManyStrata
			}
			return nil
		})
	}
	return s
}

func (c *stratumColumn) intern(text []byte) uint16 {
	key, name := c.key(text), string(bytes.TrimSpace(text))
	c.mu.Lock()
	defer c.mu.Unlock()
	id, known := c.ids[key]
	if known {
		c.names[id] = max(c.names[id], name)
	} else if len(c.names) <= 2*MaxStrata+1 {
		id = uint16(len(c.names))
		c.ids[key], c.names = id, append(c.names, name)
	}
	return id
}

// combine numbers the combinations of values, a column at a time. The quotas count as further rows.
func (s *strata) combine(rows int) error {
	s.all, s.byRow = []*stratum{{quota: -1}}, make([]uint16, rows+len(s.quotas))
	for i, c := range s.columns {
		for _, q := range s.quotas {
			id := c.intern([]byte(q.Values[i]))
			c.byRow = append(c.byRow, id)
		}
		before, next := s.all, make([][]uint16, len(s.all))
		s.all = nil
		for row, value := range c.byRow {
			from := s.byRow[row]
			if next[from] == nil {
				next[from] = make([]uint16, len(c.names))
			}
			if next[from][value] == 0 {
				if s.all = append(s.all, &stratum{values: append(slices.Clip(before[from].values), value), quota: -1}); len(s.all) > MaxStrata {
					return errTooManyStrata
				}
				next[from][value] = uint16(len(s.all))
			}
			s.byRow[row] = next[from][value] - 1
		}
		c.byRow = nil
	}
	for i, q := range s.quotas {
		s.all[s.byRow[rows+i]].quota = q.Size
	}
	return nil
}

func (s *strata) report() (found []Stratum) {
	for _, stratum := range s.all {
		stratum.Values = map[string]string{}
		for i, value := range stratum.values {
			stratum.Values[s.sample.By[i]] = fmt.Sprintf("%.60s", s.columns[i].names[value])
		}
		found = append(found, stratum.Stratum)
	}
	slices.SortStableFunc(found, func(a, b Stratum) int {
		return slices.CompareFunc(s.sample.By, s.sample.By, func(column, _ string) int { return strings.Compare(a.Values[column], b.Values[column]) })
	})
	return found
}
