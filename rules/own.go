package rules

import (
	"errors"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"
)

// A columnReader takes a piece of a column. It is safe for concurrent use.
type columnReader func(firstRow int, cells arrow.Array) error

// A runningRule is the state of one rule during one audit.
type runningRule struct {
	Rule
	failed rowSet
	picked rowSet // nil without a when
	// unclear has the rows with an ambiguous cell. They are an error only if the rule's when picks them.
	unclear   rowSet
	ambiguity atomic.Pointer[AmbiguousCell]

	master       *Master
	fingerprints []fingerprint // by row, for Unique and Lookup
	matches      []uint32      // by row, the position in master from 1, if the lookup takes columns
}

func (a *Audit) startRule(r Rule, master *Master, given Given) (*runningRule, error) {
	rows, columns := len(a.numbers), r.AllColumns()
	running := &runningRule{Rule: r, failed: newRowSet(rows), master: master}
	if (r.Lookup == nil) != (master == nil) {
		return nil, errors.New("master data must be given exactly for the rules that look up")
	}
	if r.judgesCells() {
		check, err := newCellCheck(r, given)
		if err != nil {
			return nil, err
		}
		for _, column := range columns {
			a.addReader(column, check.reader(column, running))
		}
	}
	if r.Unique || master != nil {
		seeds := newSeeds(len(columns))
		if master != nil {
			seeds = master.seeds
		}
		fingerprinter := seeds.fingerprinter()
		running.fingerprints = make([]fingerprint, rows)
		if r.taken() != nil {
			running.matches = make([]uint32, rows)
		}
		for i, column := range columns {
			a.addReader(column, func(firstRow int, cells arrow.Array) error {
				fingerprinter.add(running.fingerprints[firstRow:], i, cells)
				return nil
			})
		}
	}
	if r.When != nil {
		running.picked, running.unclear = newRowSet(rows), newRowSet(rows)
		a.addReader(r.When.Column, pickInto(running.picked, r.When.Picker()))
	}
	return running, nil
}

func (a *Audit) addReader(column string, read columnReader) {
	a.readers[column] = append(a.readers[column], read)
}

func pickInto(set rowSet, pick func(arrow.Array, []bool)) columnReader {
	return func(firstRow int, cells arrow.Array) error {
		picked := make([]bool, cells.Len())
		pick(cells, picked)
		set.addEach(firstRow, len(picked), func(start, end int) (word uint64) {
			for i, is := range picked[start:end] {
				var bit uint64
				if is {
					bit = 1
				}
				word |= bit << (i & 63)
			}
			return word
		})
		return nil
	}
}

// ReadOwn is [Audit.Read] for a piece of one of [Profile.Columns]. Its error may be an [AmbiguousCell].
func (a *Audit) ReadOwn(column string, firstRow int, cells arrow.Array) error {
	for _, read := range a.readers[column] {
		if err := read(firstRow, cells); err != nil {
			return err
		}
	}
	return nil
}

func (r *runningRule) checkAmbiguous() error {
	for row := range r.unclear.all() {
		if r.picked.has(uint32(row)) {
			found := *r.ambiguity.Load()
			found.Row = row + 1
			return &found
		}
	}
	return nil
}

// finish runs the unique and lookup checks, once all rows are read. A second call changes nothing.
func (r *runningRule) finish() {
	var seen, known fingerprintIndex
	if r.Unique {
		seen = newFingerprintIndex(r.fingerprints)
	}
	if r.master != nil {
		known = r.master.index()
	}
	for row, f := range r.fingerprints {
		if f == (fingerprint{}) || r.picked != nil && !r.picked.has(uint32(row)) {
			continue
		}
		var match uint32
		if r.master != nil {
			match = *known.slot(f)
		}
		if r.matches != nil {
			r.matches[row] = match
		}
		if r.Unique && seen.insert(row) || r.master != nil && (match != 0) == r.Lookup.Absent {
			r.failed.add(uint32(row))
		}
	}
	r.failed.keepOnly(r.picked)
	r.fingerprints = nil
}
