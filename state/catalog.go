package state

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/apache/arrow/go/v15/arrow"
)

// The head holds the state's counters.
type head struct {
	Seq uint64 `json:"seq"`
	// Commits counts the deltas and the merges. Format 1 has no count.
	Commits   uint64 `json:"commits"`
	NextTable uint64 `json:"next_table"`
	// MergeTable is the id that is kept for the next merge, which writes its table while other commits take ids.
	MergeTable uint64 `json:"merge_table"`
	DNDEntries int    `json:"dnd_entries"`
	// LastPurged is the latest day of any contact that has been purged.
	LastPurged arrow.Date32 `json:"last_purged,omitempty"`
	Member     Membership   `json:"member,omitzero"`
}

func (h *head) reserveMergeTable() {
	h.MergeTable = h.NextTable
	h.NextTable++
}

// The catalog is the part of the state that is kept in memory. It and its segments are immutable: a commit replaces it.
type catalog struct {
	head
	segments map[uint64]*segment
}

// A list is a set of segments that may be merged with each other: the DND
// entries, their listings, or the contacts of one period. Periods keep a look-up from reading
// far outside its window.
type list int64

const (
	dndList     list = -1 << 31
	listingList list = dndList + 1
	periodBits       = 5 // 32 days
)

func contactList(day arrow.Date32) list { return list(day >> periodBits) }

// A segment is a table of numbers in ascending order, each with the index of its entry group.
type segment struct {
	table  uint64
	list   list
	groups []entryGroup
}

// An entryGroup is what the entries of one release have in common. In the DND list it is one
// [DNDGroup] of a change: Version is the change's Seq, and Day is the group's Until.
type entryGroup struct {
	Contact
	entries int // zero once they are taken back, though they stay in the table until a merge
}

func (g *segment) entries() (n int) {
	for _, c := range g.groups {
		n += c.entries
	}
	return n
}

// groupBits is the width of an entry group's index in the segment's blocks.
func (g *segment) groupBits() uint { return uint(bits.Len(uint(len(g.groups) - 1))) }

// personFlag is stored with the outcome of an entry group of persons.
const personFlag = 1 << 5

// marshal avoids JSON, because every start reads the entry groups of all batches.
func (g *segment) marshal() []byte {
	data := binary.AppendVarint(nil, int64(g.list))
	for _, c := range g.groups {
		outcome := int(c.Outcome)
		if c.Person {
			outcome |= personFlag
		}
		for _, n := range [...]int{int(c.Version), int(c.Day), outcome, c.entries, len(c.Batch), len(c.Profile)} {
			data = binary.AppendVarint(data, int64(n))
		}
		data = append(append(data, c.Batch...), c.Profile...)
	}
	return data
}

func unmarshalSegment(table uint64, data []byte) (*segment, error) {
	whole := true
	next := func() int64 {
		n, size := binary.Varint(data)
		whole, data = whole && size > 0, data[max(size, 0):]
		return n
	}
	g := &segment{table: table, list: list(next())}
	for len(data) > 0 {
		version, day, outcome, entries, batchSize, profileSize := next(), next(), next(), next(), next(), next()
		if !whole || min(batchSize, profileSize) < 0 || batchSize+profileSize > int64(len(data)) {
			return nil, errDamaged
		}
		names := string(data[:batchSize+profileSize])
		data = data[len(names):]
		contact := Contact{names[:batchSize], uint64(version), names[batchSize:], arrow.Date32(day), Outcome(outcome &^ personFlag), outcome&personFlag != 0}
		g.groups = append(g.groups, entryGroup{contact, int(entries)})
	}
	return g, nil
}

func loadCatalog(db keySource) (catalog, error) {
	c := catalog{segments: map[uint64]*segment{}}
	if _, err := getJSON(db, headKey.named(""), &c.head); err != nil {
		return c, err
	}
	err := scanRecords(db, segmentKey, func(name, value []byte) (err error) {
		table := binary.BigEndian.Uint64(name)
		c.segments[table], err = unmarshalSegment(table, value)
		return err
	})
	return c, err
}

// putSegment adds or updates a segment, or drops it if it has no entries left.
func (c *change) putSegment(g *segment) error {
	if g.entries() == 0 {
		return c.dropSegment(g)
	}
	c.next.segments[g.table] = g
	return c.write.Set(segmentKey.numbered(g.table), g.marshal(), nil)
}

func (c *change) dropSegment(g *segment) error {
	delete(c.next.segments, g.table)
	return errors.Join(c.write.Delete(segmentKey.numbered(g.table), nil), c.write.Set(trashTableKey.numbered(g.table), nil, nil))
}
