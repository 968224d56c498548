package state

import (
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A search is a segment to search, and a callback for its matches. found gets the number's position
// and the index of the entry's group. Calls for the same position are never concurrent.
type search struct {
	segment *segment
	found   func(position, group int)
}

const (
	// The numbers of a look-up are taken a span at a time, so that their filter stays in the cache.
	maxSpan = 1 << 14
	minSpan = 1 << 7

	// With up to fewWanted numbers, comparing them with a whole miniblock is quicker than using the filter.
	fewWanted = 16
)

// lookUp finds the ascending numbers in segments, on all cores. It needs s.mu or s.writing to be held.
func (s *Store) lookUp(numbers []uint64, searches []search) error {
	if len(searches) == 0 {
		return nil
	}
	cores := runtime.GOMAXPROCS(0)
	span := min(max(len(numbers)/(2*cores), minSpan), maxSpan)
	var taken atomic.Int64
	var workers errgroup.Group
	for range min(cores, (len(numbers)+span-1)/span) {
		workers.Go(func() error {
			blocks, err := s.readTables(0, s.catalog.NextTable)
			if err != nil {
				return err
			}
			p := probers.Get().(*prober)
			p.blocks = blocks
			for start := 0; err == nil; {
				start = int(taken.Add(1)-1) * span
				if start >= len(numbers) {
					break
				}
				err = p.probe(numbers[:min(start+span, len(numbers))], start, searches)
			}
			p.blocks, p.wanted = iterator{}, nil
			if err == nil { // after an error, its filter may not be clear
				probers.Put(p)
			}
			if closeErr := blocks.Close(); err == nil { // it would repeat the error
				err = closeErr
			}
			return err
		})
	}
	return workers.Wait()
}

// A prober streams stored numbers through a bitmap of the wanted numbers' low
// bits. That costs a predictable branch an entry, where a merge join would
// mispredict every other one.
type prober struct {
	blocks iterator
	filter filter
	steps  [miniblockSize]int32
	wanted []uint64
	at     int // the first of wanted that the segment may yet hold
}

var probers = sync.Pool{New: func() any { return new(prober) }}

func (p *prober) probe(numbers []uint64, start int, searches []search) error {
	p.wanted = numbers
	for _, number := range numbers[start:] {
		p.filter.add(number)
	}
	for _, s := range searches {
		p.at = start
		if err := p.probeSegment(s); err != nil {
			return err
		}
	}
	for _, number := range numbers[start:] {
		p.filter.clearAround(number)
	}
	return nil
}

func (p *prober) probeSegment(s search) error {
	table, groupBits := s.segment.table, s.segment.groupBits()
	end := tableKey.numbered(table + 1)
	for nearby := uint64(0); p.at < len(p.wanted); {
		key := entryKey(table, p.wanted[p.at])
		if p.wanted[p.at] > nearby {
			p.blocks.SetBounds(key, end) // or else Pebble would try a few steps before it seeks, and each reads a block
		}
		if !p.blocks.SeekGE(key) {
			break
		}
		last := entryNumber(p.blocks.Key())
		if first := miniblock(p.blocks.Value()); first.exists() {
			nearby = last + (last - first.first()) // about where the next block ends
		}
		for m := miniblock(p.blocks.Value()); m.exists() && p.skipTo(m.first()) && p.wanted[p.at] <= last; {
			next, bound := m.next(groupBits), last
			if next.exists() {
				bound = next.first()
			}
			if p.wanted[p.at] <= bound {
				p.probeMiniblock(m, bound, groupBits, s.found)
			}
			m = next
		}
		p.skipTo(last + 1)
	}
	return p.blocks.Error()
}

// probeMiniblock searches one miniblock. None of its numbers may be above bound.
func (p *prober) probeMiniblock(m miniblock, bound uint64, groupBits uint, found func(position, group int)) {
	steps := m.steps(&p.steps)
	if rest := p.wanted[p.at:]; len(rest) > fewWanted && rest[fewWanted] > bound {
		p.at += countAbsent(m.first(), &p.steps, rest[:fewWanted], bound)
		if p.wanted[p.at] > bound {
			return
		}
	}
	number, summed := m.first(), 0
	for hits := p.filter.matches(number, steps); hits != 0; hits &= hits - 1 {
		entry := bits.TrailingZeros64(hits)
		for ; summed <= entry; summed++ {
			number += uint64(steps[summed])
		}
		if p.skipTo(number) && p.wanted[p.at] == number {
			found(p.at, m.group(entry, groupBits))
		}
	}
}

// skipTo moves to the first wanted number from this one on, and reports whether there is one.
func (p *prober) skipTo(number uint64) bool {
	rest := p.wanted[p.at:]
	if len(rest) == 0 || rest[0] >= number {
		return len(rest) > 0
	}
	reach := 16
	for reach < len(rest) && rest[reach] < number {
		reach *= 4
	}
	// A binary search by arithmetic: its branches would be mispredicted half the time.
	below := 0
	for left := min(reach, len(rest)); left > 1; left -= left / 2 {
		below += left / 2 & int(int64(rest[below+left/2]-number)>>63)
	}
	p.at += below + 1
	return p.at < len(p.wanted)
}
