package rules

import (
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"sluice/rules/cell"
)

// termInputs holds the columns that a batch's metrics need. Each column is read once, however many metrics use it.
type termInputs struct {
	given   Given
	picked  map[*When]rowSet
	filled  map[string]rowSet
	numbers map[string]*numberColumn
}

type numberColumn struct {
	values []float64
	valid  rowSet
}

func newTermInputs(given Given) *termInputs {
	return &termInputs{given, map[*When]rowSet{}, map[string]rowSet{}, map[string]*numberColumn{}}
}

func (in *termInputs) expect(a *Audit, t term) {
	pick := func(w *When) rowSet {
		set := newRowSet(len(a.numbers))
		a.addReader(w.Column, pickInto(set, w.Picker()))
		return set
	}
	for _, w := range t.whens {
		if in.picked[w] == nil && w.Column != okColumn && w.Column != tagsColumn {
			in.picked[w] = pick(w)
		}
	}
	if t.kind == countCells && in.filled[t.column] == nil {
		in.filled[t.column] = pick(&When{Column: t.column, NotIn: []string{""}})
	}
	if t.kind == countValues {
		a.startHashing(t.column, in.given.HashKey)
	}
	if t.kind >= countNumbers && in.numbers[t.column] == nil {
		in.numbers[t.column] = &numberColumn{make([]float64, len(a.numbers)), newRowSet(len(a.numbers))}
		a.addReader(t.column, in.numbers[t.column].reader(t.column, in.given.Conventions))
	}
}

// A numberCell is the result of reading a cell as a number.
type numberCell struct {
	value float64
	outcome
}

func numberKernel(conventions cell.Conventions) *cellKernel[numberCell] {
	return &cellKernel[numberCell]{exact: true, direct: readNumbers, judge: func(text []byte) numberCell {
		switch value, err := conventions.Number(text); {
		case err == nil:
			return numberCell{value, passes}
		case errors.Is(err, cell.ErrUnreadable):
			return numberCell{}
		}
		return numberCell{outcome: ambiguous}
	}}
}

// readNumbers reads the usual typed columns without converting them to text.
func readNumbers(column arrow.Array, out []numberCell) bool {
	switch c := column.(type) {
	case *array.Float64:
		return copyNumbers(c, c.Float64Values(), out)
	case *array.Int64:
		return copyNumbers(c, c.Int64Values(), out)
	case *array.Int32:
		return copyNumbers(c, c.Int32Values(), out)
	}
	return false
}

func copyNumbers[T int32 | int64 | float64](column arrow.Array, values []T, out []numberCell) bool {
	valid := validity(column)
	for i, value := range values {
		if value := float64(value); valid.has(i) && !math.IsNaN(value) && !math.IsInf(value, 0) {
			out[i] = numberCell{value, passes}
		}
	}
	return true
}

// reader skips cells that are not numbers. It fails on a number with the other decimal mark, which would silently make a sum wrong.
func (c *numberColumn) reader(column string, conventions cell.Conventions) columnReader {
	kernels := map[bool]*cellKernel[numberCell]{true: numberKernel(conventions), false: numberKernel(cell.Conventions{})}
	return func(firstRow int, cells arrow.Array) (err error) {
		read := make([]numberCell, cells.Len())
		_ = kernels[isText(cells.DataType())].run(cells, read) // every flat column has text
		c.valid.addEach(firstRow, len(read), func(start, end int) (word uint64) {
			for i, number := range read[start:end] {
				c.values[firstRow+start+i] = number.value
				if number.outcome == passes {
					word |= 1 << (i & 63)
				} else if number.outcome == ambiguous && err == nil {
					err = &AmbiguousCell{firstRow + start + i + 1, column, string(cell.Format(cells)(nil, start+i)), cell.ErrDecimalMark}
				}
			}
			return word
		})
		return err
	}
}

// rowsOf returns the rows that match all the term's conditions.
func (in *termInputs) rowsOf(t term, v *Verdicts) rowSet {
	rows := newRowSet(len(v.audit.numbers)).complement(len(v.audit.numbers))
	for _, w := range t.whens {
		if picked := in.picked[w]; picked != nil {
			rows.keepOnly(picked)
		} else {
			rows.keepOnly(v.pick(w))
		}
	}
	return rows
}

// total returns the value of a count or a sum for each group.
func (in *termInputs) total(t term, v *Verdicts, groups grouping) []float64 {
	rows := in.rowsOf(t, v)
	if t.kind == countCells {
		rows.keepOnly(in.filled[t.column])
	} else if t.kind != countRows {
		rows.keepOnly(in.numbers[t.column].valid)
	}
	totals := make([]float64, len(groups.values))
	if t.kind != sumNumbers {
		for group, count := range groups.count(rows) {
			totals[group] = float64(count)
		}
		return totals
	}
	// Kahan summation. A plain sum of a million amounts would have a visible rounding error.
	values, lost := in.numbers[t.column].values, make([]float64, len(totals))
	for row := range rows.all() {
		group := groups.byRow[row]
		value := values[row] - lost[group]
		total := totals[group] + value
		totals[group], lost[group] = total, total-totals[group]-value
	}
	return totals
}

// pick returns the rows that match a when on audit_ok or audit_tags. For audit_tags, one matching tag is enough.
func (v *Verdicts) pick(w *When) rowSet {
	rows := len(v.audit.numbers)
	listed := newRowSet(rows)
	for _, value := range slices.Concat(w.In, w.NotIn) {
		switch at := slices.Index(v.audit.tags, value); {
		case w.Column == okColumn && value == "true":
			listed.addAll(v.ok)
		case w.Column == okColumn:
			listed.addAll(v.ok.complement(rows))
		case at >= 0:
			listed.addAll(v.audit.tagged[at])
		}
	}
	if len(w.In) == 0 {
		return listed.complement(rows)
	}
	return listed
}
