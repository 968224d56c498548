package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/stream/internal/table"
)

// A dialect is how a file is written.
type dialect struct {
	delimiter []byte
	lineEnd   []byte // nil for LF, CRLF and CR
	backslash bool   // is the escape in a quoted cell, as in Spark
	hive      bool   // nothing is quoted, and an empty cell is no null
}

// A scanner splits text into records. encoding/csv is not enough: it cannot tell an empty cell from "",
// allows only a one-character delimiter, turns CRLF inside a cell into LF, and does not limit a cell's size.
type scanner struct {
	dialect
	limits table.Limits
	stops  [256]bool // the bytes at which a bare cell may end

	cells []field // of the last record
}

type field struct {
	text   []byte
	quoted bool
}

var errIncomplete = errors.New("the record goes on beyond the text")

func newScanner(d dialect, limits table.Limits) *scanner {
	s := &scanner{dialect: d, limits: limits}
	s.stops[d.delimiter[0]] = true
	if d.lineEnd == nil {
		s.stops['\n'], s.stops['\r'] = true, true
	} else {
		s.stops[d.lineEnd[0]] = true
	}
	return s
}

// next reads the record that text starts with, and returns its size. Unless text is final, more may follow it.
func (s *scanner) next(text []byte, final bool) (size int, err error) {
	s.cells = s.cells[:0]
	rest := text
	if s.lineEnd != nil { // an editor or an export has added line breaks of its own
		rest = bytes.TrimLeft(rest, "\r\n")
	}
	for ; ; rest = rest[len(s.delimiter):] {
		var c field
		switch {
		case len(rest) == 0 || rest[0] != '"' || s.hive:
			c, rest = s.bareCell(rest)
		case s.backslash:
			c, rest, err = backslashedCell(rest[1:])
		default:
			c, rest, err = quotedCell(rest[1:])
		}
		s.cells = append(s.cells, c)
		switch end := s.endOfLine(rest); {
		case int64(len(c.text)) > s.limits.CellBytes:
			return 0, s.limits.CheckCell(len(c.text))
		case int64(len(s.cells)) > s.limits.Columns:
			return 0, fmt.Errorf("%w, or give the end of a line with --line-end", s.limits.CheckColumns(len(s.cells)))
		case !final && len(rest) <= max(len(s.delimiter), len(s.lineEnd)):
			return 0, errIncomplete
		case err != nil:
			return 0, err
		case end > 0 || len(rest) == 0:
			return len(text) - len(rest) + end, nil
		case !bytes.HasPrefix(rest, s.delimiter):
			return 0, errors.New(`text follows a cell's closing quote: write a quote inside a quoted cell as "", or pass --escape '\' for a file from Spark, or --format hive if nothing is quoted`)
		}
	}
}

// endOfLine returns the size of the line end that text starts with, or zero.
func (s *scanner) endOfLine(text []byte) int {
	switch {
	case len(text) == 0 || s.lineEnd != nil && !bytes.HasPrefix(text, s.lineEnd):
		return 0
	case s.lineEnd != nil:
		return len(s.lineEnd)
	case text[0] == '\r' && len(text) > 1 && text[1] == '\n':
		return 2
	case text[0] == '\r' || text[0] == '\n':
		return 1
	}
	return 0
}

func (s *scanner) bareCell(text []byte) (field, []byte) {
	for i, b := range text {
		if s.stops[b] && (bytes.HasPrefix(text[i:], s.delimiter) || s.endOfLine(text[i:]) > 0) {
			return field{text: text[:i]}, text[i:]
		}
	}
	return field{text: text}, nil
}

// quotedCell reads a cell from the text after its opening quote.
func quotedCell(text []byte) (field, []byte, error) {
	for end := 0; ; end += 2 {
		quote := bytes.IndexByte(text[end:], '"')
		if quote < 0 {
			return field{text: text}, nil, errUnclosed
		}
		escaped := end > 0
		end += quote
		if end+1 == len(text) || text[end+1] != '"' {
			c := field{text[:end], true}
			if escaped {
				c.text = bytes.ReplaceAll(c.text, []byte(`""`), []byte(`"`))
			}
			return c, text[end+1:], nil
		}
	}
}

var errUnclosed = errors.New("a quote is opened and never closed: fix the line, have a cut-off file sent again, or pass --format hive if nothing is quoted")

func backslashedCell(text []byte) (field, []byte, error) {
	c := field{quoted: true}
	for rest := text; ; {
		at := bytes.IndexAny(rest, `"\`)
		switch {
		case at < 0 || rest[at] == '\\' && at+1 == len(rest):
			return field{text: text}, nil, errUnclosed
		case rest[at] == '"':
			c.text = append(c.text, rest[:at]...)
			return c, rest[at+1:], nil
		case rest[at+1] == '"' || rest[at+1] == '\\':
			c.text, rest = append(append(c.text, rest[:at]...), rest[at+1]), rest[at+2:]
		default:
			c.text, rest = append(c.text, rest[:at+1]...), rest[at+1:]
		}
	}
}

// isEmpty reports whether the record is blank. A lone "" is not blank: it is a row with one empty cell.
func (s *scanner) isEmpty() bool {
	return allBlank(s.cells) && (len(s.cells) > 1 || !s.cells[0].quoted)
}

func allBlank(cells []field) bool {
	return !slices.ContainsFunc(cells, func(c field) bool { return !isBlank(c.text) })
}

// isBlank also treats DOS's end-of-file mark as blank.
func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 || string(text) == "\x1a" }

func (s *scanner) names() []string {
	names := make([]string, len(s.cells))
	for i, c := range s.cells {
		names[i] = strings.TrimSpace(string(c.text))
	}
	return names
}

// hiveNull is a null in any dialect, unless it is quoted.
const hiveNull = `\N`

func (s *scanner) isNull(c field) bool {
	return len(c.text) <= len(hiveNull) && !c.quoted && (len(c.text) == 0 && !s.hive || string(c.text) == hiveNull)
}
