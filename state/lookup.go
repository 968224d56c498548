package state

import (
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

// The numbers of a look-up are taken a span at a time, so that they stay in the cache for all segments.
const minSpan, maxSpan = 1 << 7, 1 << 15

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
			probers.Put(p)
			if closeErr := blocks.Close(); err == nil { // it would repeat the error
				err = closeErr
			}
			return err
		})
	}
	return workers.Wait()
}

// A prober goes through segments and the wanted numbers side by side.
type prober struct {
	blocks iterator
	wanted []uint64
	at     int // the first of wanted that the segment may yet hold

	steps      [miniblockSize]int32
	candidates candidates
	set        lowSet
}

var probers = sync.Pool{New: func() any { return new(prober) }}

func (p *prober) probe(numbers []uint64, start int, searches []search) error {
	p.wanted = numbers
	for _, s := range searches {
		p.at = start
		if err := p.probeSegment(s); err != nil {
			return err
		}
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
	start, rest, number := p.at, p.wanted[p.at:], m.first()
	if len(rest) > maxCompared && rest[maxCompared] <= bound {
		for entry, step := range m.steps(&p.steps) {
			number += uint64(step)
			if p.skipTo(number) && p.wanted[p.at] == number {
				found(p.at, m.group(entry, groupBits))
			}
		}
		return
	}
	compared, count := findCandidates(&p.set, m, rest[:min(len(rest), maxCompared)], bound, &p.candidates)
	p.at += compared
	if rest[compared-1] == bound { // its entries may go on in the next miniblock
		p.at--
	}
	if count == 0 {
		return
	}
	steps, entry := m.steps(&p.steps), 0
	for _, candidate := range p.candidates[:count] {
		for wanted := rest[candidate]; entry < len(steps) && number+uint64(steps[entry]) <= wanted; entry++ {
			number += uint64(steps[entry])
			if number == wanted {
				found(start+int(candidate), m.group(entry, groupBits))
			}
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
