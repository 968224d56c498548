package xlsx

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"sluice/stream/internal/table"
)

// A sample is a sheet's first rows that are not empty.
type sample struct {
	rows    [][]string
	numbers []int
}

// cell takes a row's number and a column's, both from 1.
func (s sample) cell(row, column int) string {
	if at := slices.Index(s.numbers, row); at >= 0 && column <= len(s.rows[at]) {
		return s.rows[at][column-1]
	}
	return ""
}

// A merge is a range of merged cells. Only the first has the value.
type merge struct{ left, top, right, bottom int }

func (m merge) covers(row, column int) bool {
	return row >= m.top && row <= m.bottom && column >= m.left && column <= m.right
}

// joinHeader gives a header of several rows one name a column. Cells that are merged downwards show which rows it has.
func (w *workbook) joinHeader(entry sheetEntry, s sample, start table.Start, header table.Header) (table.Start, error) {
	if start.Skip == 0 || !s.mayHaveTallHeader(start.Skip-1, header) {
		return start, nil
	}
	merges, err := w.readMerges(entry, s.numbers[len(s.numbers)-1])
	if err != nil {
		return start, damaged(err)
	}
	found := s.numbers[start.Skip-1]
	top, bottom := found, found
	for _, m := range merges {
		if m.top <= found && found <= m.bottom {
			top, bottom = min(top, m.top), max(bottom, m.bottom)
		}
	}
	const mostRows = 3
	first, _ := slices.BinarySearch(s.numbers, top)
	end, _ := slices.BinarySearch(s.numbers, bottom+1)
	rows := s.rows[first:end]
	if len(rows) < 2 || bottom-top >= mostRows || slices.ContainsFunc(slices.Concat(rows...), header.IsData) {
		return start, nil
	}
	width := len(slices.MaxFunc(rows, func(a, b []string) int { return len(a) - len(b) }))
	start.Names, start.Skip = s.names(merges, top, bottom, width), end
	return start, nil
}

// mayHaveTallHeader looks for the gap that a merged cell leaves in the lower of two rows.
// It spares other sheets the search for merges, which are listed after all rows.
func (s sample) mayHaveTallHeader(at int, header table.Header) bool {
	for upper := max(at-1, 0); upper <= at && upper+1 < len(s.rows); upper++ {
		if slices.ContainsFunc(s.rows[upper+1], header.IsData) {
			continue
		}
		for i, name := range s.rows[upper] {
			if name != "" && s.cell(s.numbers[upper+1], i+1) == "" {
				return true
			}
		}
	}
	return false
}

// names returns each column's lowest name. A name that repeats gets its group's before it.
func (s sample) names(merges []merge, top, bottom, width int) []string {
	names, groups, uses := make([]string, width), make([]string, width), map[string]int{}
	for i := range names {
		row := bottom
		for row > top && s.cell(row, i+1) == "" {
			row--
		}
		names[i] = s.cell(row, i+1)
		uses[names[i]]++
		if at := slices.IndexFunc(merges, func(m merge) bool { return m.covers(row-1, i+1) }); row > top && at >= 0 {
			groups[i] = s.cell(merges[at].top, merges[at].left)
		} else if row > top {
			groups[i] = s.cell(row-1, i+1)
		}
	}
	for i, name := range names {
		if uses[name] > 1 && groups[i] != "" {
			names[i] = groups[i] + "_" + name
		}
	}
	return names
}

// readMerges returns the merges that start at or above lastRow. It skips the rows without parsing them, which is many times faster.
func (w *workbook) readMerges(entry sheetEntry, lastRow int) (merges []merge, _ error) {
	part, err := w.open(entry.part)
	if err != nil {
		return nil, err
	}
	defer part.Close()
	tags := bufio.NewReaderSize(part, table.BufferSize)
	for int64(len(merges)) < table.SampleRows*w.limits.Columns {
		tag, err := tags.ReadSlice('<')
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if m, ok := parseMerge(tag); ok && m.top <= lastRow {
			merges = append(merges, m)
		}
	}
	return merges, nil
}

// parseMerge takes what follows a <, such as mergeCell ref="A1:A2"/>.
func parseMerge(text []byte) (m merge, ok bool) {
	tag, _, _ := bytes.Cut(text, []byte(">"))
	_, attributes, found := bytes.Cut(tag, []byte("mergeCell "))
	if !found {
		return m, false
	}
	_, reference, _ := strings.Cut(string(attributes), "ref=")
	from, to, _ := strings.Cut(strings.Trim(reference, `"'/ `), ":")
	var fromErr, toErr error
	m.left, m.top, fromErr = excelize.CellNameToCoordinates(from)
	m.right, m.bottom, toErr = excelize.CellNameToCoordinates(to)
	return m, fromErr == nil && toErr == nil
}
