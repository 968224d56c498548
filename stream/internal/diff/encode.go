package diff

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/parquet"
)

const (
	// An encoder builds so many records at a time, a column after another. They stay in the fastest cache.
	stripRows = 128
	// A cell of up to so many bytes is copied with what follows it, which is quicker than to stop at its end.
	shortCell = 32
	// A stretch of rows has about so many bytes, if all of them have changed.
	stretchBytes = 16 << 20
)

type encoder struct {
	*Job
	spills    [2]*spill
	stretches []int
	columns   []cells
	records   []byte
	// Of each record:
	starts, keyEnds, ends [stripRows]int
}

func newEncoder(j *Job) *encoder {
	e := &encoder{Job: j, spills: [2]*spill{newSpill(j.NewScratch, j.buckets), newSpill(j.NewScratch, j.buckets)}}
	for i := range j.Sides[New].Columns {
		e.columns = append(e.columns, cells{asText: !SameType(j.Sides, i), trim: !hasText(j.Sides, i)})
	}
	return e
}

// encode takes no old piece after a new one.
func (e *encoder) encode(ctx context.Context, side int, piece parquet.Piece) error {
	if side == New {
		if err := e.spills[Old].flush(); err != nil {
			return err
		}
	}
	done, room := piece.First, 0
	return piece.Scan(ctx, e.Sides[side].Columns, func(columns []arrow.Array) error {
		for i, column := range columns {
			if e.columns[i].set(column); i < e.Keys && column.NullN() > 0 {
				return BadKey{side, []int{done + firstNull(column)}}
			}
		}
		for row, all := 0, columns[0].Len(); row < all; row += stripRows {
			position, rows := e.position(side, done+row), min(stripRows, all-row)
			if room <= 0 {
				e.stretches, room = append(e.stretches, position), stretchBytes
			}
			e.build(row, rows)
			if err := e.scatter(e.spills[side], position, rows); err != nil {
				return err
			}
			room -= len(e.records)
		}
		done += columns[0].Len()
		return nil
	})
}

func firstNull(column arrow.Array) (row int) {
	for column.IsValid(row) {
		row++
	}
	return row
}

func (e *encoder) build(from, rows int) {
	sizes := e.ends[:rows]
	clear(sizes)
	for i := range e.columns {
		e.columns[i].locate(from, rows)
		for row, s := range e.columns[i].spans[:rows] {
			sizes[row] += int(s.mark)
		}
	}
	end, spare := 0, recordHeader+len(e.columns)*binary.MaxVarintLen32+shortCell
	for row, size := range sizes {
		e.starts[row], e.ends[row], end = end, end+recordHeader, end+size+spare
	}
	e.records = slices.Grow(e.records[:0], end)[:end]
	for i := range e.columns {
		if addCells(e.records, e.ends[:rows], e.columns[i].spans, e.columns[i].data); i == e.Keys-1 {
			e.keyEnds = e.ends
		}
	}
}

// addCells writes each cell at its record's end, and moves that on.
func addCells(records []byte, ends []int, spans []span, data []byte) {
	for row, s := range spans[:len(ends)] {
		start, size, end := int(s.start), max(int(s.mark)-1, 0), ends[row]
		if size > shortCell || start+shortCell > cap(data) {
			end += binary.PutUvarint(records[end:], uint64(s.mark))
			ends[row] = end + copy(records[end:], data[start:start+size])
			continue
		}
		from, to := (*[shortCell]byte)(data[start:start+shortCell]), (*[1 + shortCell]byte)(records[end:end+1+shortCell])
		to[0], ends[row] = byte(s.mark), end+1+size
		*(*[16]byte)(to[1:]) = [16]byte(from[:])
		*(*[16]byte)(to[17:]) = [16]byte(from[16:])
	}
}

func (e *encoder) scatter(into *spill, position, rows int) error {
	var buckets [stripRows]int
	for row, start := range e.starts[:rows] {
		r := record(e.records[start:e.ends[row]])
		r.set(positionAt, position+row)
		r.set(keyEndAt, e.keyEnds[row]-start)
		r.set(sizeAt, len(r))
		buckets[row] = int(maphash.Bytes(e.seed, r.key()) >> 32 * uint64(e.buckets) >> 32)
	}
	for row, start := range e.starts[:rows] {
		if err := into.add(buckets[row], e.records[start:e.ends[row]]); err != nil {
			return err
		}
	}
	return nil
}
