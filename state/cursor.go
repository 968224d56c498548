package state

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// A cursor walks ascending numbers, from a segment or from a delta.
type cursor struct {
	numbers []uint64 // the next ones
	groups  []int32  // their entry groups, or nil if all are in the first
	// firstGroup is the offset of this cursor's entry groups among those of all cursors.
	firstGroup int32
	refill     func(*cursor) // nil if numbers is all there is
}

// A run is some entries, in ascending order of their numbers. It is valid only during the call that receives it.
type run struct {
	numbers []uint64
	groups  []int32
}

const (
	runSize = 1 << 10

	// A key has a cursor's next number in its high bits, and the cursor's index in its low bits.
	cursorBits = 64 - numberBits
	maxCursors = 1<<cursorBits - 1
	noKey      = math.MaxUint64
)

// merge visits the entries of all cursors in order. It uses a tournament tree, which needs no
// branches. A heap would mispredict at each level.
func merge(cursors []*cursor, visit func(run) error) error {
	if len(cursors) > maxCursors {
		return fmt.Errorf("%d segments are too many to merge", len(cursors))
	}
	leaves := max(len(cursors), 1)
	winners := slices.Repeat([]uint64{noKey}, 2*leaves)
	enter := func(i int, c *cursor) {
		key := uint64(noKey)
		if c.hasMore() {
			key = c.numbers[0]<<cursorBits | uint64(i)
		}
		at := uint(leaves + i)
		for ; at > 1; at /= 2 {
			winners[at], key = key, min(key, winners[at^1])
		}
		winners[at] = key
	}
	for i, c := range cursors {
		enter(i, c)
	}
	numbers, groups := make([]uint64, runSize), make([]int32, runSize)
	for winners[1] != noKey {
		size := 0
		for ; size < runSize && winners[1] != noKey; size++ {
			i := int(winners[1] & maxCursors)
			c := cursors[i]
			numbers[size], groups[size] = c.numbers[0], c.firstGroup
			c.numbers = c.numbers[1:]
			if c.groups != nil {
				groups[size], c.groups = c.firstGroup+c.groups[0], c.groups[1:]
			}
			enter(i, c)
		}
		if err := visit(run{numbers[:size], groups[:size]}); err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) hasMore() bool {
	if len(c.numbers) == 0 && c.refill != nil {
		c.refill(c)
	}
	return len(c.numbers) > 0
}

// walkSegments is mergeSegments for one entry at a time.
func (r reader) walkSegments(segments []*segment, visit func(number uint64, group int32) error) error {
	return r.mergeSegments(segments, func(entries run) error {
		for i, number := range entries.numbers {
			if err := visit(number, entries.groups[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// mergeSegments is merge over segments. A run's groups index the segments' entry groups, concatenated.
// On a store, hold s.mu or s.writing.
func (r reader) mergeSegments(segments []*segment, visit func(run) error) (err error) {
	var cursors []*cursor
	var firstGroup int32
	for _, g := range segments {
		blocks, openErr := r.readTables(g.table, g.table+1)
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, blocks.Close()) }()
		blocks.SeekGE(entryKey(g.table, 1))
		cursors = append(cursors, &cursor{firstGroup: firstGroup, refill: unpacker(blocks, g.groupBits())})
		firstGroup += int32(len(g.groups))
	}
	return merge(cursors, visit)
}

// unpacker refills a cursor with one block after another.
func unpacker(blocks iterator, groupBits uint) func(*cursor) {
	var numbers []uint64
	var groups []int32
	var unpacked [miniblockSize]int32
	return func(c *cursor) {
		if !blocks.Valid() {
			return
		}
		numbers, groups = numbers[:0], groups[:0]
		for m := miniblock(blocks.Value()); m.exists(); m = m.next(groupBits) {
			number := m.first()
			for _, step := range m.steps(&unpacked) {
				number += uint64(step)
				numbers = append(numbers, number)
			}
			groups = append(groups, unpack(unpacked[:m.size()], m.packedGroups(), groupBits)...)
		}
		c.numbers, c.groups = numbers, groups
		blocks.Next()
	}
}
