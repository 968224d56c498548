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
	// An encoder builds this many records at a time, column by column. They fit in the L1 cache.
	stripRows = 128
	// A cell of up to this many bytes is copied with a fixed size, which is quicker than an exact copy.
	shortCell = 32
	// A stretch of rows has about this many bytes, if all of them have changed.
	stretchBytes = 16 << 20
)

// A strip is the records of some rows that follow one another.
type strip struct {
	rows, first  int
	records      []byte // with gaps
	starts, ends [stripRows]int
	hashes       [stripRows]uint64 // of the keys
}

func (s *strip) record(row int) record { return s.records[s.starts[row]:s.ends[row]] }

// An encoder turns rows of one side into strips.
type encoder struct {
	*Job
	side      int
	strip     strip // the latest
	stretches []int
	columns   []cells
}

func newEncoder(j *Job, side int) *encoder {
	e := &encoder{Job: j, side: side}
	for i := range j.Sides[New].Columns {
		e.columns = append(e.columns, cells{asText: !SameType(j.Sides, i), trim: !hasText(j.Sides, i)})
	}
	return e
}

// encode calls built after each strip.
func (e *encoder) encode(ctx context.Context, pieces []parquet.Piece, built func() error) (err error) {
	for i := 0; i < len(pieces) && err == nil; i++ {
		done, room := pieces[i].First, 0
		err = pieces[i].Scan(ctx, e.Sides[e.side].Columns, func(columns []arrow.Array) error {
			for i, column := range columns {
				e.columns[i].set(column)
				if i < e.Keys && column.NullN() > 0 {
					return BadKey{e.side, []int{done + firstNull(column)}}
				}
			}
			for row, all := 0, columns[0].Len(); row < all; row += stripRows {
				if room <= 0 {
					e.stretches, room = append(e.stretches, e.position(e.side, done+row)), stretchBytes
				}
				e.strip.first, e.strip.rows = done+row, min(stripRows, all-row)
				e.build(row)
				room -= len(e.strip.records)
				if err := built(); err != nil {
					return err
				}
			}
			done += columns[0].Len()
			return nil
		})
	}
	return err
}

func firstNull(column arrow.Array) (row int) {
	for column.IsValid(row) {
		row++
	}
	return row
}

func (e *encoder) build(from int) {
	s := &e.strip
	sizes := s.ends[:s.rows]
	clear(sizes)
	for i := range e.columns {
		e.columns[i].locate(from, s.rows)
		for row, cell := range e.columns[i].spans[:s.rows] {
			sizes[row] += int(max(cell.mark, 1) + cell.mark>>7) // or less
		}
	}
	end := 0
	for row, size := range sizes {
		s.starts[row], s.ends[row], end = end, end+recordHeader, end+recordHeader+size+shortCell
	}
	s.records = slices.Grow(s.records[:0], end)[:end]
	var keyEnds [stripRows]int
	for i := range e.columns {
		addCells(s.records, s.ends[:s.rows], e.columns[i].spans, e.columns[i].data)
		if i == e.Keys-1 {
			keyEnds = s.ends
		}
	}
	position := e.position(e.side, s.first)
	for row := range s.rows {
		r := s.record(row)
		r.set(positionAt, position+row)
		r.set(keyEndAt, keyEnds[row]-s.starts[row])
		r.set(sizeAt, len(r))
		s.hashes[row] = maphash.Bytes(e.seed, r.key())
	}
}

// addCells appends each cell to its record, and advances the record's end.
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
		if size > 16 {
			*(*[16]byte)(to[17:]) = [16]byte(from[16:])
		}
	}
}
