package rules

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/rules/cell"
)

// A Master is the master data of a rule's [Lookup].
type Master struct {
	columns       []string
	seeds         seeds
	fingerprinter *fingerprinter
	numbers       *ListReader
	fingerprints  []fingerprint
	index         func() fingerprintIndex
	taken         []takenColumn
}

// A takenColumn has the texts of a column that a lookup takes.
type takenColumn struct {
	name string
	text []byte
	ends []int // of each row's text, after a zero
}

func (c *takenColumn) value(position int) []byte { return c.text[c.ends[position]:c.ends[position+1]] }

// NewMaster returns empty master data for a rule of a profile.
func NewMaster(profile Profile, r Rule) (m *Master, err error) {
	m = &Master{columns: r.AllColumns(), seeds: newSeeds(len(r.AllColumns()))}
	m.fingerprinter, m.index = m.seeds.fingerprinter(), sync.OnceValue(func() fingerprintIndex {
		index := newFingerprintIndex(m.fingerprints)
		for position := range m.fingerprints {
			index.insert(position)
		}
		return index
	})
	for _, name := range r.taken() {
		m.taken = append(m.taken, takenColumn{name: name, ends: []int{0}})
	}
	m.numbers, err = NewListReader(profile.Phone.Country)
	return m, err
}

// Add adds rows, with an array for each of [Rule.MasterColumns] and then each of the lookup's Take. Call it before any audit uses m.
func (m *Master) Add(columns []arrow.Array) error {
	start := len(m.fingerprints)
	m.fingerprints = append(m.fingerprints, make([]fingerprint, columns[0].Len())...)
	for i, cells := range columns[:len(m.columns)] {
		if m.columns[i] == PhoneColumn {
			numbers, err := m.numbers.Read(cells)
			if err != nil {
				return err
			}
			cells = formatNumbers(numbers, appendE164)
		}
		m.fingerprinter.add(m.fingerprints[start:], i, cells)
	}
	for i, cells := range columns[len(m.columns):] {
		c, format := &m.taken[i], cell.Format(cells)
		for row := range cells.Len() {
			c.text = format(c.text, row)
			c.ends = append(c.ends, len(c.text))
		}
	}
	return nil
}

// Rows returns the number of rows added.
func (m *Master) Rows() int { return len(m.fingerprints) }

// CheckUnambiguous refuses two rows that match the same cells and differ in a column that is taken. Call it after the last Add.
func (m *Master) CheckUnambiguous() error {
	for _, c := range m.taken {
		for position, f := range m.fingerprints {
			first := int(*m.index().slot(f)) - 1
			if f != (fingerprint{}) && !bytes.Equal(cell.Key(nil, c.value(first)), cell.Key(nil, c.value(position))) {
				return fmt.Errorf("two rows with the same %v have %.60q and %.60q in %s: keep one of them", m.columns, c.value(first), c.value(position), c.name)
			}
		}
	}
	return nil
}

// takenCells gives the column at a position of the lookup's Take. It has no dictionary, which would put all the master data into the batch's file.
func (r *runningRule) takenCells(at int) func(start, end int) arrow.Array {
	return func(start, end int) arrow.Array {
		builder := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.String)
		builder.Reserve(end - start)
		for _, match := range r.matches[start:end] {
			var text []byte
			if match > 0 {
				text = r.master.taken[at].value(int(match - 1))
			}
			if len(text) == 0 {
				builder.AppendNull()
			} else {
				builder.Append(text)
			}
		}
		return array.NewStringData(builder.NewArray().Data())
	}
}

func (r Rule) taken() []string {
	if r.Lookup == nil {
		return nil
	}
	return r.Lookup.Take
}

// validateTaken refuses a column that is appended twice, or that a lookup would need before it is there.
func (p Profile) validateTaken() error {
	for i, r := range p.Rules {
		later := Profile{Rules: p.Rules[i+1:]}.Appended()
		for at, name := range r.taken() {
			if slices.Contains(later, name) || slices.Contains(r.taken()[:at], name) {
				return fmt.Errorf("two lookups take %s: take it once", name)
			}
			if slices.ContainsFunc(p.Rules[:i+1], func(earlier Rule) bool { return earlier.taken() != nil && slices.Contains(earlier.reads(), name) }) {
				return fmt.Errorf("%s is looked up before it is taken: take only columns that the batch lacks, and put that rule first", name)
			}
		}
	}
	return nil
}
