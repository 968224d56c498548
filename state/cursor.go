package state

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cockroachdb/pebble"
)

// A cursor walks ascending numbers, from a segment or from a delta.
type cursor struct {
	numbers []uint64 // the next ones
	cohorts []int32  // their cohorts, or nil if all have the first
	// firstCohort is where the source's cohorts start among those of all that are walked.
	firstCohort int32
	refill      func(*cursor) // nil if numbers is all there is
}

// A run is entries in ascending order of their numbers. It is valid only during the call that gets it.
type run struct {
	numbers []uint64
	cohorts []int32
}

const (
	runSize = 1 << 10

	// A key is a cursor's next number above the cursor's index.
	cursorBits = 14
	maxCursors = 1<<cursorBits - 1
	noKey      = math.MaxUint64
)

// merge visits the entries of all cursors in order. They meet in a tournament of
// keys, which needs no branch where a heap would mispredict at each level.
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
	numbers, cohorts := make([]uint64, runSize), make([]int32, runSize)
	for winners[1] != noKey {
		size := 0
		for ; size < runSize && winners[1] != noKey; size++ {
			i := int(winners[1] & maxCursors)
			c := cursors[i]
			numbers[size], cohorts[size] = c.numbers[0], c.firstCohort
			c.numbers = c.numbers[1:]
			if c.cohorts != nil {
				cohorts[size], c.cohorts = c.firstCohort+c.cohorts[0], c.cohorts[1:]
			}
			enter(i, c)
		}
		if err := visit(run{numbers[:size], cohorts[:size]}); err != nil {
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

// walkSegments is mergeSegments an entry at a time.
func (s *Store) walkSegments(segments []*segment, visit func(number uint64, cohort int32) error) error {
	return s.mergeSegments(segments, func(entries run) error {
		for i, number := range entries.numbers {
			if err := visit(number, entries.cohorts[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// mergeSegments is merge over segments. A cohort is an index into all their
// cohorts in a row. It needs s.mu or s.writing to be held.
func (s *Store) mergeSegments(segments []*segment, visit func(run) error) (err error) {
	var cursors []*cursor
	var firstCohort int32
	for _, g := range segments {
		blocks, openErr := s.readTables(g.table, g.table+1)
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, blocks.Close()) }()
		blocks.SeekGE(entryKey(g.table, 1))
		cursors = append(cursors, &cursor{firstCohort: firstCohort, refill: unpacker(blocks, g.cohortBits())})
		firstCohort += int32(len(g.cohorts))
	}
	return merge(cursors, visit)
}

// unpacker refills a cursor with one block after another.
func unpacker(blocks *pebble.Iterator, cohortBits uint) func(*cursor) {
	var numbers []uint64
	var cohorts []int32
	var unpacked [groupSize]int32
	return func(c *cursor) {
		if !blocks.Valid() {
			return
		}
		numbers, cohorts = numbers[:0], cohorts[:0]
		for g := group(blocks.Value()); g.exists(); g = g.next(cohortBits) {
			number := g.first()
			for _, step := range g.steps(&unpacked) {
				number += uint64(step)
				numbers = append(numbers, number)
			}
			cohorts = append(cohorts, unpack(unpacked[:g.size()], g.packedCohorts(), cohortBits)...)
		}
		c.numbers, c.cohorts = numbers, cohorts
		blocks.Next()
	}
}
