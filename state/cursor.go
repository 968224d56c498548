package state

import (
	"errors"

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

// walk visits the entries of all cursors in ascending order of their numbers.
func walk(cursors []*cursor, visit func(number uint64, cohort int32) error) error {
	var heap []*cursor
	for _, c := range cursors {
		if c.hasMore() {
			heap = append(heap, c)
		}
	}
	for i := len(heap)/2 - 1; i >= 0; i-- {
		siftDown(heap, i)
	}
	for len(heap) > 0 {
		c := heap[0]
		if len(heap) == 1 && c.refill == nil && c.cohorts == nil { // as for any one batch
			return each(c.numbers, func(number uint64) error { return visit(number, c.firstCohort) })
		}
		number, cohort := c.numbers[0], c.firstCohort
		if c.numbers = c.numbers[1:]; c.cohorts != nil {
			cohort, c.cohorts = cohort+c.cohorts[0], c.cohorts[1:]
		}
		if err := visit(number, cohort); err != nil {
			return err
		}
		if !c.hasMore() {
			heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
		}
		siftDown(heap, 0)
	}
	return nil
}

func (c *cursor) hasMore() bool {
	if len(c.numbers) == 0 && c.refill != nil {
		c.refill(c)
	}
	return len(c.numbers) > 0
}

// siftDown is container/heap's Fix without its calls through an interface.
func siftDown(heap []*cursor, parent int) {
	for child := 2*parent + 1; child < len(heap); parent, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].numbers[0] < heap[child].numbers[0] {
			child++
		}
		if heap[parent].numbers[0] <= heap[child].numbers[0] {
			return
		}
		heap[parent], heap[child] = heap[child], heap[parent]
	}
}

// walkSegments is walk over segments. A cohort is an index into all their
// cohorts in a row. It needs s.mu or s.writing to be held.
func (s *Store) walkSegments(segments []*segment, visit func(number uint64, cohort int32) error) (err error) {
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
	return walk(cursors, visit)
}

// unpacker refills a cursor with one block after another.
func unpacker(blocks *pebble.Iterator, cohortBits uint) func(*cursor) {
	var numbers []uint64
	var cohorts []int32
	var steps [groupSize]int32
	return func(c *cursor) {
		if !blocks.Valid() {
			return
		}
		numbers, cohorts = numbers[:0], cohorts[:0]
		for g := group(blocks.Value()); g.exists(); g = g.next(cohortBits) {
			number := g.first()
			for entry, step := range g.steps(&steps) {
				number += uint64(step)
				numbers, cohorts = append(numbers, number), append(cohorts, int32(g.cohort(entry, cohortBits)))
			}
		}
		c.numbers, c.cohorts = numbers, cohorts
		blocks.Next()
	}
}
