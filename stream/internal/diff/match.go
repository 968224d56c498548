package diff

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
)

// A matcher compares one bucket after another, in memory that it uses again.
type matcher struct {
	*job
	records []byte // the old ones, and of the new those that have no old one
	entries []entry
	slots   []int32 // an entry's position plus one, by the hash of its key
	block   []byte
}

// An entry is a key that the bucket has.
type entry struct {
	at   int    // of a record with it
	hash uint32 // its low half, as the high one has chosen the bucket
	rows [2]int32
}

const absent = -1

func keyOf(record []byte) []byte { return record[recordHeader:binary.LittleEndian.Uint32(record[4:])] }

func cut(records []byte) (first, rest []byte) {
	size := binary.LittleEndian.Uint32(records[8:])
	return records[:size], records[size:]
}

// match reads a block at a time, so that a key in a million rows is found before they are all in memory.
func (m *matcher) match(spills []*spill, bucket int) (err error) {
	m.records, m.entries = m.records[:0], m.entries[:0]
	clear(m.slots)
	for side := range m.sides {
		for _, s := range spills {
			for _, b := range s.blocks[side][bucket] {
				if m.block, err = s.appendBlock(m.block[:0], b); err != nil {
					return err
				}
				for record, rest := []byte(nil), m.block; len(rest) > 0; {
					record, rest = cut(rest)
					if err := m.enter(side, record); err != nil {
						return err
					}
				}
			}
		}
	}
	for _, e := range m.entries {
		if e.rows[New] == absent {
			m.marks[Old][e.rows[Old]] = Delete
		}
	}
	return nil
}

func (m *matcher) enter(side int, record []byte) error {
	if 2*len(m.entries) >= len(m.slots) {
		m.grow()
	}
	key, row := keyOf(record), int32(binary.LittleEndian.Uint32(record))
	hash, mask := uint32(maphash.Bytes(m.seed, key)), uint32(len(m.slots)-1)
	slot := hash & mask
	for ; m.slots[slot] != 0; slot = (slot + 1) & mask {
		e := &m.entries[m.slots[slot]-1]
		if e.hash != hash || !bytes.Equal(keyOf(m.records[e.at:]), key) {
			continue
		} else if other := e.rows[side]; other != absent {
			return BadKey{side, []int{int(min(other, row)), int(max(other, row))}}
		}
		e.rows[side] = row
		if old, _ := cut(m.records[e.at:]); !bytes.Equal(old[4:], record[4:]) {
			m.marks[New][row] = Update
		}
		return nil
	}
	e := entry{at: len(m.records), hash: hash, rows: [2]int32{absent, absent}}
	if e.rows[side] = row; side == New {
		m.marks[New][row], record = Insert, record[:recordHeader+len(key)]
	}
	m.records, m.entries = append(m.records, record...), append(m.entries, e)
	m.slots[slot] = int32(len(m.entries))
	return nil
}

func (m *matcher) grow() {
	m.slots = make([]int32, max(2*len(m.slots), 1024))
	mask := uint32(len(m.slots) - 1)
	for i, e := range m.entries {
		slot := e.hash & mask
		for m.slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		m.slots[slot] = int32(i + 1)
	}
}
