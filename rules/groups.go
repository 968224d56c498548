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

// maxValues limits the distinct values of a column that rows are grouped by.
const maxValues = MaxStrata

// A dimension gives each distinct value of a column an id. The blank value has id zero.
type dimension struct {
	key   func(text []byte) string
	byRow []uint16

	mu    sync.Mutex
	ids   map[string]uint16
	names []string // by id, the spelling that sorts last, so that row order does not matter
}

// groupKey lets all spellings of a province or an area code be one group.
func groupKey(p Profile, column string) func(text []byte) string {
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

// startDimension starts to read a column. If the column has too many values, the audit fails with errTooMany, unless that is nil.
func (a *Audit) startDimension(column string, errTooMany error) *dimension {
	d := &dimension{key: groupKey(a.profile, column), byRow: make([]uint16, len(a.numbers)), ids: map[string]uint16{"": 0}, names: []string{""}}
	kernel := &cellKernel[uint16]{exact: true, fewValues: true, judge: d.intern}
	a.addReader(column, func(firstRow int, cells arrow.Array) error {
		if !d.hasTooMany() {
			_ = kernel.fill(d.byRow, firstRow, cells) // every flat column has text
		}
		if d.hasTooMany() {
			return errTooMany
		}
		return nil
	})
	return d
}

func (d *dimension) hasTooMany() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.names) > maxValues+1
}

// intern returns a value's id. It allows twice maxValues, because quotas may add values.
func (d *dimension) intern(text []byte) uint16 {
	key, name := d.key(text), string(bytes.TrimSpace(text))
	d.mu.Lock()
	defer d.mu.Unlock()
	id, known := d.ids[key]
	if known {
		d.names[id] = max(d.names[id], name)
	} else if len(d.names) <= 2*maxValues+1 {
		id = uint16(len(d.names))
		d.ids[key], d.names = id, append(d.names, name)
	}
	return id
}

func shorten(name string) string { return fmt.Sprintf("%.60s", name) }

// A grouping gives an id to each combination of some dimensions' values.
type grouping struct {
	byRow  []uint16
	values [][]uint16 // of each group, in each dimension
}

func oneGroup(rows int) grouping { return grouping{make([]uint16, rows), [][]uint16{nil}} }

// split refines the groups by d, and takes over d's memory. It fails if there would be more than most groups.
func (g grouping) split(d *dimension, most int) (finer grouping, ok bool) {
	finer.byRow, d.byRow = d.byRow, nil
	next, byRow, before := make([][]uint16, len(g.values)), finer.byRow, g.byRow
	for row, value := range byRow {
		from := before[row]
		if known := next[from]; int(value) < len(known) && known[value] != 0 {
			byRow[row] = known[value] - 1
			continue
		} else if known == nil {
			next[from] = make([]uint16, len(d.names))
		}
		finer.values = append(finer.values, append(slices.Clip(g.values[from]), value))
		if len(finer.values) > most {
			return g, false
		}
		next[from][value], byRow[row] = uint16(len(finer.values)), uint16(len(finer.values)-1)
	}
	return finer, true
}
