package diff

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"slices"
	"unsafe"
)

// scattered holds the buckets' contents, with one spill for each scatterer.
type scattered struct {
	rows  [2][]*spill
	pairs []*spill
}

// errSameHash means that a key is probably repeated. Only a comparison without pairing can confirm that, and find the rows.
var errSameHash = errors.New("a pair's key has the hash of another")

// A matcher compares one bucket after another, and reuses its memory.
type matcher struct {
	*Job
	scattered
	stretches []int
	changed   *spill
	counts    [Kinds]int

	records []byte // the old ones, and the keys of those new ones that have no old one
	entries []entry
	slots   []int32 // an entry's index plus one, by the hash of its key
	block   []byte
	hashes  []uint64 // of a block's keys
}

// An entry is a key that the bucket has.
type entry struct {
	at   int // of the first record with it
	hash uint64
	// newPosition is the position of the new table's row with this key, plus one.
	newPosition uint32
}

// match reads one block at a time, so a key that is repeated in a million rows is found before they are all in memory.
func (m *matcher) match(bucket int) (err error) {
	m.records, m.entries = m.records[:0], m.entries[:0]
	clear(m.slots)
	if m.slots == nil {
		m.grow()
	}
	if err = eachBlock(m.rows[Old], bucket, m.readOld); err == nil {
		err = eachBlock(m.rows[New], bucket, m.readNew)
	}
	for i := 0; i < len(m.entries) && err == nil; i++ {
		if m.entries[i].newPosition == 0 {
			err = m.emit(Delete, first(m.records[m.entries[i].at:]))
		}
	}
	if err != nil {
		return err
	}
	return eachBlock(m.pairs, bucket, m.readPairs)
}

func (m *matcher) readPairs(s *spill, b block) (err error) {
	m.block, err = s.appendBlock(m.block[:0], b)
	for rest := m.block; err == nil && len(rest) > 0; rest = rest[8:] {
		if _, found := m.findOrAdd(binary.LittleEndian.Uint64(rest), nil, 0); found {
			return errSameHash
		}
	}
	return err
}

func (m *matcher) readOld(s *spill, b block) (err error) {
	at := len(m.records)
	if m.records, err = s.appendBlock(m.records, b); err != nil {
		return err
	}
	for _, hash := range m.hashKeys(m.records[at:]) {
		r := first(m.records[at:])
		if e, found := m.findOrAdd(hash, r.key(), at); found {
			return m.repeated(Old, record(m.records[e.at:]).number(positionAt), r.number(positionAt))
		}
		at += len(r)
	}
	return nil
}

// hashKeys also prefetches the records' slots.
func (m *matcher) hashKeys(records []byte) []uint64 {
	m.hashes = m.hashes[:0]
	for len(records) > 0 {
		r := first(records)
		hash := maphash.Bytes(m.seed, r.key())
		prefetch(unsafe.Pointer(m.slot(hash)))
		m.hashes, records = append(m.hashes, hash), records[len(r):]
	}
	return m.hashes
}

// slot returns the first that a key may have.
func (m *matcher) slot(hash uint64) *int32 { return &m.slots[hash&uint64(len(m.slots)-1)] }

// prefetchOld prefetches the entries that the keys probably have, and then their records.
func (m *matcher) prefetchOld(hashes []uint64) {
	for _, hash := range hashes {
		if index := *m.slot(hash); index > 0 {
			prefetch(unsafe.Pointer(&m.entries[index-1]))
		}
	}
	for _, hash := range hashes {
		if index := *m.slot(hash); index > 0 {
			prefetchBytes(m.records, m.entries[index-1].at, 2*cacheLine)
		}
	}
}

func (m *matcher) readNew(s *spill, b block) (err error) {
	if m.block, err = s.appendBlock(m.block[:0], b); err != nil {
		return err
	}
	hashes := m.hashKeys(m.block)
	m.prefetchOld(hashes)
	for i, rest := 0, m.block; err == nil && i < len(hashes); i++ {
		r := first(rest)
		e, found := m.findOrAdd(hashes[i], r.key(), len(m.records))
		if e.newPosition != 0 {
			return m.repeated(New, int(e.newPosition-1), r.number(positionAt))
		}
		e.newPosition, rest = uint32(r.number(positionAt)+1), rest[len(r):]
		if !found {
			m.records = append(m.records, r[:r.number(keyEndAt)]...)
			err = m.emit(Insert, r)
		} else if !bytes.Equal(first(m.records[e.at:])[recordHeader:], r[recordHeader:]) {
			err = m.emit(Update, r)
		}
	}
	return err
}

func (m *matcher) repeated(side, position, other int) error {
	start := m.position(side, 0)
	return BadKey{side, []int{min(position, other) - start, max(position, other) - start}}
}

// emit counts a change, and spills it if it is wanted. It overwrites the end of the record's key.
func (m *matcher) emit(change Change, r record) error {
	m.counts[change]++
	if !m.Wanted[change] {
		return nil
	}
	r.set(changeAt, int(change))
	next, _ := slices.BinarySearch(m.stretches, r.number(positionAt)+1)
	return m.changed.add(next-1, r)
}

// findOrAdd returns the key's entry, or adds one for the record at offset at. If key is nil, only the hash is compared.
func (m *matcher) findOrAdd(hash uint64, key []byte, at int) (_ *entry, found bool) {
	if 4*len(m.entries) >= len(m.slots) {
		m.grow()
	}
	mask := uint64(len(m.slots) - 1)
	slot := hash & mask
	for ; m.slots[slot] != 0; slot = (slot + 1) & mask {
		if e := &m.entries[m.slots[slot]-1]; e.hash == hash && (key == nil || bytes.Equal(record(m.records[e.at:]).key(), key)) {
			return e, true
		}
	}
	m.entries = append(m.entries, entry{at: at, hash: hash})
	m.slots[slot] = int32(len(m.entries))
	return &m.entries[len(m.entries)-1], false
}

func (m *matcher) grow() {
	m.slots = make([]int32, max(2*len(m.slots), 1024))
	mask := uint64(len(m.slots) - 1)
	for i, e := range m.entries {
		slot := e.hash & mask
		for m.slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		m.slots[slot] = int32(i + 1)
	}
}
