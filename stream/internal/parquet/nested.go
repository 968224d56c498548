package parquet

import (
	"errors"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// A run of a nested column is put together in memory, so it has few rows and a bounded size.
const (
	nestedRunRows  = 1 << 10
	nestedRunBytes = 128 << 20
)

var errLevels = errors.New("its nested values do not fit their rows")

// A nestedReader puts the rows of a nested column together from its leaves.
type nestedReader struct {
	file *File
	root *assembler
	size int // of the row so far: its bytes, and one for each value
	room int // what is left of nestedRunBytes
}

func (r *nestedReader) startGroup(g group, unpacked *int64) {
	for _, c := range r.root.leaves {
		c.decoder.file, c.walker, c.page = r.file, r.file.walk(&g.chunks[c.leaf.index], unpacked), &page{}
	}
}

// read returns the next rows. last means that they end their group.
func (r *nestedReader) read(rows int, last bool) (arrow.Array, error) {
	r.room = nestedRunBytes
	for range rows {
		r.size = 0
		if err := r.readValue(r.root, 0); err != nil {
			return nil, err
		}
	}
	for _, c := range r.root.leaves {
		if more, err := c.fill(); err != nil {
			return nil, err
		} else if last && more {
			return nil, c.damaged()
		}
	}
	return array.MakeFromData(r.root.take()), nil
}

// readValue adds one value to a. repetition is the level at which each of its leaves must begin it.
func (r *nestedReader) readValue(a *assembler, repetition int32) error {
	first := a.leaves[0]
	if err := first.expect(repetition); err != nil {
		return err
	}
	definition := first.definition()
	a.addSlot(definition >= a.present)
	switch {
	case a.children == nil:
		return r.readLeaf(a, first)
	case a.repeated == nil:
		for _, field := range a.children {
			if err := r.readValue(field, repetition); err != nil {
				return err
			}
		}
		return nil
	case definition < a.repeated.definition:
		return r.skipEmpty(a, repetition)
	}
	for {
		if err := r.readValue(a.children[0], repetition); err != nil {
			return err
		} else if a.kind.ID() == arrow.MAP && a.children[0].children[0].nulls > 0 {
			return fault.Code("column_needs_parquet", "column", first.leaf.path[0]).Refusef("column %q has a map with a null key, which only Parquet can hold: write that, or leave the column out", first.leaf.path[0])
		}
		repetition = a.repeated.repetition
		if more, err := first.fill(); err != nil || !more || first.repetition() != repetition {
			return err
		}
	}
}

func (r *nestedReader) readLeaf(a *assembler, c *cursor) error {
	value, present := c.next()
	if present {
		a.addValue(value)
	}
	return r.spend(c, max(len(value), c.leaf.width))
}

// skipEmpty passes the one entry that each leaf has for a list that is null or empty.
func (r *nestedReader) skipEmpty(a *assembler, repetition int32) error {
	for _, c := range a.leaves {
		if err := c.expect(repetition); err != nil {
			return err
		} else if c.definition() >= a.repeated.definition {
			return c.damaged()
		}
		c.next()
	}
	return r.spend(a.leaves[0], 0)
}

func (r *nestedReader) spend(c *cursor, bytes int) error {
	const perValue = 8 // its offset and its level
	r.size, r.room = r.size+bytes+1, r.room-bytes-perValue
	if r.room < 0 {
		return fault.Code("column_needs_parquet", "column", c.leaf.path[0]).Refusef("column %q has more than %d bytes in %d rows: write Parquet, or leave the column out", c.leaf.path[0], nestedRunBytes, nestedRunRows)
	} else if int64(r.size) > r.file.limits.CellBytes {
		return c.decoder.checkCell(c.leaf, r.size)
	}
	return nil
}

// A cursor steps through the entries of one leaf.
type cursor struct {
	leaf        *leaf
	decoder     decoder
	walker      *pageWalker
	page        *page
	at, present int // the next entry, and the next value
}

// fill reports whether the chunk has another entry.
func (c *cursor) fill() (more bool, _ error) {
	if c.at < c.page.size {
		return true, nil
	}
	stored, err := c.walker.next()
	if stored == nil || err != nil {
		return false, err
	}
	c.at, c.present = 0, 0
	c.page, err = c.decoder.read(stored)
	return err == nil, err
}

// expect fails unless there is a next entry, with this repetition level.
func (c *cursor) expect(repetition int32) error {
	more, err := c.fill()
	if err == nil && (!more || c.repetition() != repetition) {
		return c.damaged()
	}
	return err
}

func (c *cursor) damaged() error { return c.walker.chunk.damaged(errLevels) }

func (c *cursor) repetition() int32 {
	if c.page.repetitions == nil {
		return 0
	}
	return c.page.repetitions[c.at]
}

func (c *cursor) definition() int32 {
	if c.page.definitions == nil {
		return c.leaf.maxDefinition
	}
	return c.page.definitions[c.at]
}

func (c *cursor) next() (value []byte, present bool) {
	present = c.definition() == c.leaf.maxDefinition
	if present {
		value = c.page.value(c.present)
		c.present++
	}
	c.at++
	return value, present
}

// An assembler collects one level of a nested column: a list, a map, a struct or a leaf.
type assembler struct {
	kind     arrow.DataType
	present  int32   // the definition level from which it is not null
	repeated *branch // what repeats in a list or a map
	children []*assembler
	leaves   []*cursor

	slots   []int32 // 1 for a value, 0 for a null
	nulls   int
	offsets []int32 // where each list starts, or each byte array ends
	values  values  // of a leaf
}

func (a *assembler) addSlot(present bool) {
	if a.repeated != nil {
		a.offsets = append(a.offsets, int32(len(a.children[0].slots)))
	}
	if present {
		a.slots = append(a.slots, 1)
	} else {
		a.slots, a.nulls = append(a.slots, 0), a.nulls+1
	}
}

func (a *assembler) addValue(value []byte) {
	a.values.data = append(a.values.data, value...)
	if a.leaves[0].leaf.width == 0 {
		a.offsets = append(a.offsets, int32(len(a.values.data)))
	}
}

// take returns what has been collected, and starts anew.
func (a *assembler) take() arrow.ArrayData {
	slots, nulls, offsets, v := a.slots, a.nulls, a.offsets, a.values
	a.slots, a.nulls, a.offsets, a.values = nil, 0, nil, values{}
	valid := make([]byte, bitutil.BytesForBits(int64(len(slots))))
	for i, slot := range slots {
		bitutil.SetBitTo(valid, i, slot == 1)
	}
	if a.children == nil {
		l := a.leaves[0].leaf
		v.width, v.offsets = l.width, append([]int32{0}, offsets...)
		return new(arrayScratch).plain(l, &page{size: len(slots), present: len(slots) - nulls, definitions: slots, valid: valid, values: v})
	}
	buffers := [][]byte{valid}
	if a.repeated != nil {
		buffers = append(buffers, arrow.Int32Traits.CastToBytes(append(offsets, int32(len(a.children[0].slots)))))
	}
	var children []arrow.ArrayData
	for _, child := range a.children {
		children = append(children, child.take())
	}
	return array.NewData(a.kind, len(slots), table.NewData(a.kind, len(slots), nulls, buffers...).Buffers(), children, nulls, 0)
}
