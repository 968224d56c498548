package rules

import (
	"iter"
	"math/bits"
	"sync/atomic"
)

// A rowSet has a bit for each row. Each tag has a set of its own, which lets
// checks run side by side without sharing memory.
type rowSet []uint64

func newRowSet(rows int) rowSet { return make(rowSet, (rows+63)/64) }

func (s rowSet) add(row uint32)        { s[row/64] |= 1 << (row % 64) }
func (s rowSet) has(row uint32) bool   { return s.bit(row) != 0 }
func (s rowSet) bit(row uint32) uint64 { return s[row/64] >> (row % 64) & 1 }

// addShared is add for a set that other goroutines add to concurrently.
func (s rowSet) addShared(row uint32) { atomic.OrUint64(&s[row/64], 1<<(row%64)) }

// addEach adds rows from firstRow on, up to 64 at a time. word returns the bits for each stretch. It is safe for concurrent use.
func (s rowSet) addEach(firstRow, rows int, word func(start, end int) uint64) {
	for start, end := 0, 0; start < rows; start = end {
		row := firstRow + start
		end = min(start+64-row%64, rows)
		if found := word(start, end); found != 0 {
			atomic.OrUint64(&s[row/64], found<<(row%64))
		}
	}
}

func (s rowSet) addAll(other rowSet) {
	for i, word := range other {
		s[i] |= word
	}
}

func (s rowSet) removeAll(other rowSet) {
	for i, word := range other {
		s[i] &^= word
	}
}

func (s rowSet) keepOnly(other rowSet) {
	for i, word := range other {
		s[i] &= word
	}
}

func (s rowSet) count() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

func (s rowSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// complement returns the rows that s lacks. rows is the size of the batch.
func (s rowSet) complement(rows int) rowSet {
	others := make(rowSet, len(s))
	for i, word := range s {
		others[i] = ^word
	}
	if tail := rows % 64; tail != 0 {
		others[len(others)-1] &= 1<<tail - 1
	}
	return others
}
