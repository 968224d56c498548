package diff

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"iter"

	"sluice/stream/internal/parquet"
)

// A scatterer reads a part of both tables side by side, and sends their rows to the buckets.
type scatterer struct {
	*Job
	pieces   [2][]parquet.Piece
	encoders [2]*encoder
	rows     [2]*spill
	pairs    *spill // the hash of each pair's key, by which a repeated key is still noticed

	window   *window // nil if rows are not paired
	reach    int     // the rows in half of the window
	drift    int     // how far a new row's old copy is ahead of it
	unpaired int     // new rows since a strip had many pairs

	readOld func() (struct{}, bool)
	oldErr  error
}

// newScatterers splits the new table into equal parts, and the old table at the nearest boundaries of its pieces.
func (j *Job) newScatterers(count int) []*scatterer {
	all := make([]*scatterer, count)
	for i := range all {
		all[i] = &scatterer{Job: j, encoders: [2]*encoder{newEncoder(j, Old), newEncoder(j, New)},
			rows: [2]*spill{newSpill(j.NewScratch, j.buckets), newSpill(j.NewScratch, j.buckets)}, pairs: newSpill(j.NewScratch, j.buckets)}
	}
	for side, s := range j.Sides {
		for _, p := range s.Pieces() {
			part := all[min((p.First+p.Rows/2)*count/max(j.Sides[New].Rows, 1), count-1)]
			part.pieces[side] = append(part.pieces[side], p)
		}
	}
	return all
}

func (s *scatterer) scatter(ctx context.Context) error {
	if s.pairing {
		s.window = &window{}
	}
	var stop func()
	s.readOld, stop = iter.Pull(func(yield func(struct{}) bool) {
		s.oldErr = s.encoders[Old].encode(ctx, s.pieces[Old], func() error {
			if !yield(struct{}{}) {
				return context.Canceled
			}
			return nil
		})
	})
	defer stop()
	if err := s.encoders[New].encode(ctx, s.pieces[New], s.takeNew); err != nil {
		return err
	}
	if err := s.closeWindow(); err != nil {
		return err
	}
	if err := s.rows[New].flush(); err != nil {
		return err
	}
	return s.pairs.flush()
}

// After this many new rows with few pairs, the tables' orders are probably unrelated, and the window only costs time.
const lostAfter = 2 * windowRows

func (s *scatterer) takeNew() error {
	strip := &s.encoders[New].strip
	if s.window != nil {
		middle := strip.first + strip.rows/2 + s.drift
		if err := s.slide(middle); err != nil {
			return err
		}
		// Adjust the drift, to keep half of the pairs on each side of the window's middle.
		all, beyond := s.window.pair(strip, s.position(Old, middle))
		s.drift += 2*beyond - all
		s.unpaired += strip.rows
		if 4*all > strip.rows {
			s.unpaired = 0
		}
	}
	if err := s.send(New); err != nil || s.window == nil || s.unpaired < lostAfter {
		return err
	}
	return s.closeWindow()
}

// slide reads old rows until the window has this one in its middle.
func (s *scatterer) slide(middle int) error {
	for strip := &s.encoders[Old].strip; strip.first+strip.rows <= middle+s.reach; {
		if _, more := s.readOld(); !more {
			return s.oldErr
		} else if err := s.window.add(strip, s.evict); err != nil {
			return err
		}
		s.reach = s.window.reach()
	}
	return nil
}

// closeWindow sends all old rows that are left.
func (s *scatterer) closeWindow() (err error) {
	if s.window != nil {
		err = s.window.shrink(0, 0, s.evict)
	}
	s.window = nil
	for err == nil {
		_, more := s.readOld()
		switch {
		case more:
			err = s.send(Old)
		case s.oldErr != nil:
			return s.oldErr
		default:
			return s.rows[Old].flush()
		}
	}
	return err
}

func (s *scatterer) bucket(hash uint64) int { return int(hash >> 32 * uint64(s.buckets) >> 32) }

func (s *scatterer) evict(r record) error {
	return s.rows[Old].add(s.bucket(maphash.Bytes(s.seed, r.key())), r)
}

// send spills the side's latest strip.
func (s *scatterer) send(side int) (err error) {
	const ahead = 8
	var room [8]byte
	for strip, row := &s.encoders[side].strip, 0; row < strip.rows && err == nil; row++ {
		if later := row + ahead; later < strip.rows && s.window == nil {
			s.rows[side].prefetch(s.bucket(strip.hashes[later]), len(strip.record(later)))
		}
		if r, hash := strip.record(row), strip.hashes[row]; r.isPaired() {
			err = s.pairs.add(s.bucket(hash), binary.LittleEndian.AppendUint64(room[:0], hash))
		} else {
			err = s.rows[side].add(s.bucket(hash), r)
		}
	}
	return err
}
