package delimited

import "slices"

// plainRows is the fast path for rows that have the right number of cells, and neither a quote nor a stray
// line end. It finds all marks in a window of text first, so that each column can be copied in one loop.
type plainRows struct {
	marks     marks
	positions []int32 // of the window's marks
	next      int     // the first of positions that has not been passed
	to        int     // where the window ends
	bounds    []int32 // for each row that has been found, the position before each cell, and the end of its last
}

const (
	windowSize  = 32 << 10
	longestLine = 8 << 10
)

// reset prepares for another text, whose delimiter must be one byte.
func (r *plainRows) reset(d dialect) {
	r.marks, r.positions, r.next, r.to = marks{d.delimiter[0], '\n', '\r', '"'}, r.positions[:0], 0, 0
	if d.hive {
		r.marks[3] = '\n'
	}
}

// find fills bounds with the plain rows from offset on, as far as the window goes. It returns how many there are, and where they end.
func (r *plainRows) find(text []byte, offset, width, longest int) (rows, end int) {
	if offset+longestLine > r.to && r.to < len(text) {
		r.next, r.to = 0, min(offset+windowSize, len(text))
		r.positions = r.marks.find(slices.Grow(r.positions[:0], r.to-offset), text, offset, r.to)
	}
	for r.next < len(r.positions) && int(r.positions[r.next]) < offset {
		r.next++
	}
	positions, bounds, delimiter := r.positions[r.next:], r.bounds[:0], r.marks[0]
	for ; len(positions) >= width; rows++ {
		row := positions[:width]
		delimiters := 0
		for delimiters < width-1 && text[row[delimiters]] == delimiter {
			delimiters++
		}
		last, used := int(row[width-1]), width
		if text[last] == '\r' && len(positions) > width && int(positions[width]) == last+1 {
			last, used = last+1, width+1
		}
		if delimiters < width-1 || text[last] != '\n' || last-offset > longest || isEmptyRow(text, offset, row) {
			break
		}
		bounds = append(append(bounds, int32(offset-1)), row...)
		positions, offset = positions[used:], last+1
	}
	r.next, r.bounds = len(r.positions)-len(positions), bounds
	return rows, offset
}

func isEmptyRow(text []byte, start int, ends []int32) bool {
	for _, end := range ends {
		if !isBlank(text[start:end]) {
			return false
		}
		start = int(end) + 1
	}
	return true
}
