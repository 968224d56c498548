package parquet

import (
	"encoding/binary"

	"github.com/apache/arrow/go/v15/arrow/array"
)

// A shortDictionary dictionary-encodes a column with few, short values, such as regions or channels.
// That is quicker than compressing them, and lets an audit judge each value once.
type shortDictionary struct {
	slots  *[dictionarySlots]dictionarySlot // nil until it is tried
	failed bool                             // and is not tried again
}

const (
	dictionarySlots     = 1 << 12
	maxDictionaryValues = dictionarySlots / 4
)

type dictionarySlot struct {
	key   [2]uint64 // the value's bytes, and its length in the last
	index int32     // from 1
}

// encode gives e the column's indices and returns its values, or returns nil.
func (d *shortDictionary) encode(e *encoder, column *array.String) (values [][]byte) {
	if d.failed || column.NullN() == column.Len() {
		return nil
	} else if d.slots == nil {
		d.slots = new([dictionarySlots]dictionarySlot)
	}
	clear(d.slots[:])
	offsets, data := column.ValueOffsets(), column.ValueBytes()
	for row, level := range e.definitions {
		if level == 0 {
			continue
		}
		value := data[offsets[row]-offsets[0] : offsets[row+1]-offsets[0]]
		if len(value) > 15 || len(values) == maxDictionaryValues {
			d.failed, d.slots, e.indices = true, nil, e.indices[:0]
			return nil
		}
		key := shortKey(value)
		at := (key[0] ^ key[1]>>3) * 0x9e3779b97f4a7c15 >> 52
		for d.slots[at].index != 0 && d.slots[at].key != key {
			at = (at + 1) % dictionarySlots
		}
		if d.slots[at].index == 0 {
			values = append(values, value)
			d.slots[at] = dictionarySlot{key, int32(len(values))}
		}
		e.indices = append(e.indices, d.slots[at].index-1)
	}
	return values
}

// shortKey reads past the value's end if there is room, and masks that away.
func shortKey(value []byte) [2]uint64 {
	var padded [16]byte
	whole := value[:cap(value)]
	if len(whole) < len(padded) {
		copy(padded[:], value)
		whole = padded[:]
	}
	bits := 8 * uint(len(value))
	return [2]uint64{
		binary.LittleEndian.Uint64(whole) & (1<<min(bits, 64) - 1),
		binary.LittleEndian.Uint64(whole[8:])&(1<<(max(bits, 64)-64)-1) | uint64(len(value))<<56,
	}
}
