package delimited

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

const (
	usualBlockSize = 4 << 20
	smallFile      = 32 << 10
)

// A block is some whole records, and then their columns.
type block struct {
	text      []byte
	firstLine int

	done     chan struct{} // closed once the rest is set
	builders []table.TextBuilder
	plain    plainRows
	lines    []int
	records  int
	fault    error
}

func (b *block) take() (columns []arrow.Array) {
	for i := range b.builders {
		columns = append(columns, b.builders[i].Take())
	}
	return columns
}

// A parser has what all blocks of a file share.
type parser struct {
	Options
	layout
	lineMark []byte // the line end that is used to count lines
}

// parse parses the complete records in text, and returns their size.
func (p *parser) parse(b *block, text []byte, final bool) (offset int) {
	defer close(b.done)
	if b.builders == nil {
		b.builders = make([]table.TextBuilder, len(p.Names))
	}
	b.lines, b.records, b.fault = b.lines[:0], 0, p.Text.Check(text, final, p.lineMark, b.firstLine)
	s := newScanner(p.dialect, p.Limits)
	b.plain.reset(p.dialect)
	for line := b.firstLine; offset < len(text) && b.fault == nil; {
		if rows, end := p.takePlainRows(b, s, text, offset); rows > 0 {
			for range rows {
				b.lines, line = append(b.lines, line), line+1
			}
			b.records, offset = b.records+rows, end
			continue
		}
		size, err := s.next(text[offset:], final)
		if errors.Is(err, errIncomplete) {
			break
		}
		b.records++
		if err != nil {
			b.fault = atLine(line, err)
		} else if !s.isEmpty() {
			b.lines, b.fault = append(b.lines, line), p.takeRow(b, s, line)
		}
		line, offset = line+bytes.Count(text[offset:offset+size], p.lineMark), offset+size
	}
	return offset
}

func (p *parser) takePlainRows(b *block, s *scanner, text []byte, offset int) (rows, end int) {
	width := len(b.builders)
	if width == 0 || int64(width) > p.Limits.Columns || len(p.delimiter) > 1 || p.lineEnd != nil || p.lineMark[0] != '\n' {
		return 0, offset
	}
	rows, end = b.plain.find(text, offset, width, int(min(p.Limits.CellBytes, longestLine)))
	isNull := func(text []byte) bool { return s.isNull(field{text: text}) || p.isOwnNull(field{text: text}) }
	for i := 0; i < width && rows > 0; i++ {
		b.builders[i].AppendBetween(text, b.plain.bounds[i:], width+1, rows, max(len(hiveNull), len(p.Null)), isNull)
		if offset == 0 && end > windowSize/2 {
			b.builders[i].Expect(len(text)/end + 1)
		}
	}
	return rows, end
}

func (p *parser) takeRow(b *block, s *scanner, line int) error {
	cells, width := s.cells, len(b.builders)
	if len(cells) > width && allBlank(cells[width:]) {
		cells = cells[:width]
	}
	switch {
	case len(cells) == width:
	case !p.Ragged && p.Fit == table.Named:
		return fault.Code("wrong_cell_count", "line", line, "cells", len(cells), "columns", width).Refusef("line %d has %d cells, and %d columns are named: check --columns or input.columns, and the delimiter", line, len(cells), width)
	case !p.Ragged:
		return fault.Code("wrong_cell_count", "line", line, "cells", len(cells), "columns", width).Refusef("line %d has %d cells, and the header has %d: quote a cell that holds %q, remove a line that is not a row, or have a cut-off file sent again",
			line, len(cells), width, s.delimiter)
	case len(cells) > width:
		var texts [][]byte
		for _, c := range cells[width-1:] {
			texts = append(texts, c.text)
		}
		cells[width-1].text = bytes.Join(texts, s.delimiter)
	}
	for i := range b.builders {
		switch {
		case i >= len(cells):
			b.builders[i].Append(nil, true)
		case cells[i].quoted && p.containsRow(cells[i].text):
			return fault.Code("bad_quote", "line", line).Refusef("line %d opens a quote that encloses later rows and their phone numbers: close it, or pass --format hive if nothing is quoted", line)
		default:
			b.builders[i].Append(cells[i].text, s.isNull(cells[i]) || p.isOwnNull(cells[i]))
		}
	}
	return nil
}

func (p *parser) isOwnNull(c field) bool {
	return p.Null != "" && !c.quoted && string(c.text) == p.Null
}

// containsRow reports whether a quoted cell seems to contain later rows. It is stricter for a DND list, where a lost row is a lost opt-out.
func (p *parser) containsRow(text []byte) bool {
	_, later, found := bytes.Cut(text, p.lineMark)
	if !found {
		return false
	}
	for line := range bytes.SplitSeq(later, p.lineMark) {
		cells := strings.Split(string(line), string(p.delimiter))
		if (len(cells) >= len(p.Names) || p.Ragged && len(cells) > 1) && slices.ContainsFunc(cells, p.Header.IsData) {
			return true
		}
	}
	return false
}
