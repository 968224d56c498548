package diff

import (
	"bytes"
	"unsafe"
)

// The most that a window holds.
const (
	windowBytes  = 32 << 20
	windowRows   = 1 << 18
	windowRecord = 64 << 10
)

// A window holds the latest records of the old table, so that a new one can be paired with an identical one.
// It may miss a pair, whose rows then meet in their bucket.
type window struct {
	// A record that starts near the end of the ring runs on into the spare room.
	ring       [windowBytes + windowRecord]byte
	head, tail uint64 // they keep growing, and are taken modulo windowBytes
	rows       int
	// index maps a key's hash to the latest places, which fill one cache line.
	index [windowRows / 4][8]place
}

// A place is where a record starts, and in its low bits more of the hash.
type place uint64

const tagBits = 16

func (w *window) at(start uint64) record { return first(w.ring[start%windowBytes:]) }

func (w *window) line(hash uint64) *[8]place { return &w.index[hash>>tagBits%uint64(len(w.index))] }

func (w *window) prefetchLines(s *strip) {
	for _, hash := range s.hashes[:s.rows] {
		prefetch(unsafe.Pointer(w.line(hash)))
	}
}

// reach returns how many records of the current average size fill half of the window.
func (w *window) reach() int { return min(windowRows, w.rows*windowBytes/int(w.head-w.tail+1)) / 2 }

// add adds a strip's records, and passes the unpaired records that it displaces to evict.
func (w *window) add(s *strip, evict func(record) error) error {
	w.prefetchLines(s)
	for row, hash := range s.hashes[:s.rows] {
		r := s.record(row)
		if len(r) > windowRecord {
			if err := evict(r); err != nil {
				return err
			}
			continue
		} else if err := w.shrink(windowBytes-len(r), windowRows-1, evict); err != nil {
			return err
		}
		line := w.line(hash)
		line[7], line[6], line[5], line[4], line[3], line[2], line[1] = line[6], line[5], line[4], line[3], line[2], line[1], line[0]
		line[0] = place(w.head<<tagBits | hash%(1<<tagBits))
		w.head, w.rows = w.head+uint64(copy(w.ring[w.head%windowBytes:], r)), w.rows+1
	}
	return nil
}

func (w *window) shrink(bytes, rows int, evict func(record) error) error {
	for w.head-w.tail > uint64(bytes) || w.rows > rows {
		r := w.at(w.tail)
		w.tail, w.rows = w.tail+uint64(len(r)), w.rows-1
		if !r.isPaired() {
			if err := evict(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// pair marks each new record that has an identical old one, and marks that too. It returns the number
// of pairs, and how many of them have their old record after middle.
func (w *window) pair(s *strip, middle int) (all, beyond int) {
	w.prefetchLines(s)
	var starts [stripRows]uint64
	for row, hash := range s.hashes[:s.rows] {
		starts[row] = w.head
		for _, p := range w.line(hash) {
			if uint16(p) == uint16(hash) {
				starts[row] = uint64(p >> tagBits)
				break
			}
		}
	}
	for _, start := range starts[:s.rows] {
		prefetchBytes(w.ring[:], int(start%windowBytes), 2*cacheLine)
	}
	for row, start := range starts[:s.rows] {
		if start < w.tail || start == w.head {
			continue
		}
		if old, r := w.at(start), s.record(row); bytes.Equal(old[keyEndAt:], r[keyEndAt:]) {
			old.setPaired()
			r.setPaired()
			all++
			if old.number(positionAt) > middle {
				beyond++
			}
		}
	}
	return all, beyond
}
