package table

import (
	"encoding/binary"
	"sort"
)

// SourceRows gives each row of a table its place in the file that it came from: its row in a sheet, or its first line in a text file.
// Without entries, a row's place is its position. Rows count from 1.
type SourceRows struct {
	gaps []gap
	rows int64
}

// A gap says that from a row on, each row's place is its position plus offset.
type gap struct{ row, offset int64 }

// Add appends a row. Its place must be after those of the earlier rows.
func (s *SourceRows) Add(place int64) {
	s.rows++
	if offset := place - s.rows; len(s.gaps) == 0 && offset != 0 || len(s.gaps) > 0 && offset != s.gaps[len(s.gaps)-1].offset {
		s.gaps = append(s.gaps, gap{s.rows, offset})
	}
}

// Of returns a row's place.
func (s SourceRows) Of(row int64) int64 {
	if after := sort.Search(len(s.gaps), func(i int) bool { return s.gaps[i].row > row }); after > 0 {
		return row + s.gaps[after-1].offset
	}
	return row
}

// Encode returns about two bytes for each gap, such as a header, a blank line or a line break in a cell.
func (s SourceRows) Encode() (data []byte) {
	var last gap
	for _, g := range s.gaps {
		data, last = binary.AppendVarint(binary.AppendVarint(data, g.row-last.row), g.offset-last.offset), g
	}
	return data
}

// DecodeSourceRows reads what [SourceRows.Encode] wrote. The result takes no more rows.
func DecodeSourceRows(data []byte) (s SourceRows) {
	next := func() int64 {
		value, size := binary.Varint(data)
		data = data[min(max(size, 1), len(data)):]
		return value
	}
	for last := (gap{}); len(data) > 0; {
		last = gap{last.row + next(), last.offset + next()}
		s.gaps = append(s.gaps, last)
	}
	return s
}
