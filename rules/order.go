package rules

import (
	"runtime"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"
)

// An order lists a batch's numbers in ascending order. It is computed once, and
// serves the duplicate and region checks, both look-ups and the commit.
type order struct {
	numbers   []uint64 // distinct
	firstRows []uint32 // for each of numbers, the first row that has it
	repeats   []repeat // the other rows, by position
}

type repeat struct {
	position, row uint32
}

// repeatsOf returns the repeats whose position is from start up to end.
func (o *order) repeatsOf(start, end int) []repeat {
	first := func(position int) int {
		return sort.Search(len(o.repeats), func(i int) bool { return int(o.repeats[i].position) >= position })
	}
	return o.repeats[first(start):first(end)]
}

// markFrom adds a row to set if the value at its number's position is not below least.
func markFrom[T uint8 | arrow.Date32](o *order, set rowSet, values []T, least T) {
	for position, value := range values {
		if value >= least {
			set.add(o.firstRows[position])
		}
	}
	for _, r := range o.repeats {
		if values[r.position] >= least {
			set.add(r.row)
		}
	}
}

// numbersOf returns the distinct numbers of some rows, ascending.
func (o *order) numbersOf(rows rowSet) []uint64 {
	byRepeat := newRowSet(len(o.numbers)) // positions
	for _, r := range o.repeats {
		if rows.has(r.row) {
			byRepeat.add(r.position)
		}
	}
	found, count := make([]uint64, rows.count()+1), uint64(0)
	for position, row := range o.firstRows { // without a branch, which would often be mispredicted
		found[count] = o.numbers[position]
		count += rows.bit(row) | byRepeat.bit(uint32(position))
	}
	return found[:count]
}

// inParallel runs the tasks from 0 up to count on all cores. Each worker calls start once, to allocate its own scratch space.
func inParallel(count int, start func() func(task int)) {
	var workers sync.WaitGroup
	var taken atomic.Int64
	for range min(runtime.GOMAXPROCS(0), count) {
		workers.Go(func() {
			for do := start(); ; {
				task := int(taken.Add(1) - 1)
				if task >= count {
					return
				}
				do(task)
			}
		})
	}
	workers.Wait()
}

// A number (50 bits) and its row (32 bits) do not fit in a word. So the rows
// are first dealt into buckets by all but the number's low bits, and the keys
// inside a bucket hold only those and the row. A bucket also fits in the cache.
const (
	digitBits = 12
	digitMask = 1<<digitBits - 1
	lowBits   = 2 * digitBits
	rowBits   = 32

	// Below this size a comparison sort is quicker than clearing the counters.
	minRadixBucket = 256
)

type bucket struct {
	base       uint64 // the bits that its numbers share
	start, end uint32
}

// bucketCounters has a counter for each possible bucket, in pages made on
// demand: a country's numbers fall into a handful of them.
type bucketCounters [1 << (50 - lowBits - digitBits)]*[1 << digitBits]uint32

func sortNumbers(byRow []uint64) order {
	counters := new(bucketCounters)
	for _, number := range byRow {
		if usable(number) {
			page := &counters[number>>(lowBits+digitBits)]
			if *page == nil {
				*page = new([1 << digitBits]uint32)
			}
			(*page)[number>>lowBits&digitMask]++
		}
	}
	buckets, total := counters.toOffsets()
	keys := make([]uint64, total)
	for row, number := range byRow {
		if usable(number) {
			next := &counters[number>>(lowBits+digitBits)][number>>lowBits&digitMask]
			keys[*next] = number&(1<<lowBits-1)<<rowBits | uint64(row)
			*next++
		}
	}
	sortBuckets(keys, buckets)
	return unpackKeys(keys, buckets)
}

// toOffsets replaces each count with the offset at which its bucket starts.
func (c *bucketCounters) toOffsets() (buckets []bucket, total uint32) {
	for high, page := range c {
		if page == nil {
			continue
		}
		for low, count := range page {
			if count > 0 {
				buckets = append(buckets, bucket{uint64(high<<digitBits|low) << lowBits, total, total + count})
				page[low] = total
				total += count
			}
		}
	}
	return buckets, total
}

func sortBuckets(keys []uint64, buckets []bucket) {
	inParallel(len(buckets), func() func(int) {
		var scratch []uint64
		return func(i int) {
			part := keys[buckets[i].start:buckets[i].end]
			if len(part) < minRadixBucket {
				slices.Sort(part)
				return
			}
			scratch = slices.Grow(scratch[:0], len(part))[:len(part)]
			radixSort(part, scratch)
		}
	})
}

// radixSort is stable, so the rows of one number stay in their order.
func radixSort(keys, scratch []uint64) {
	var low, high [1 << digitBits]uint32
	for _, key := range keys {
		low[key>>rowBits&digitMask]++
		high[key>>(rowBits+digitBits)&digitMask]++
	}
	var lowSum, highSum uint32
	for digit := range low {
		low[digit], lowSum = lowSum, lowSum+low[digit]
		high[digit], highSum = highSum, highSum+high[digit]
	}
	for _, key := range keys {
		next := &low[key>>rowBits&digitMask]
		scratch[*next] = key
		*next++
	}
	for _, key := range scratch {
		next := &high[key>>(rowBits+digitBits)&digitMask]
		keys[*next] = key
		*next++
	}
}

// unpackKeys overwrites keys with the distinct numbers.
func unpackKeys(keys []uint64, buckets []bucket) order {
	firstRows := make([]uint32, len(keys))
	var repeats []repeat
	var distinct uint32
	previous := noNumber
	for _, b := range buckets {
		for _, key := range keys[b.start:b.end] {
			number, row := b.base|key>>rowBits, uint32(key)
			if number == previous {
				repeats = append(repeats, repeat{distinct - 1, row})
				continue
			}
			keys[distinct], firstRows[distinct], previous = number, row, number
			distinct++
		}
	}
	return order{keys[:distinct], firstRows[:distinct], repeats}
}
