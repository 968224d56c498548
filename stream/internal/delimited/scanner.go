package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"sluice/stream/internal/table"
)

// A scanner splits text into records. encoding/csv will not do: it cannot tell
// an empty cell from "", takes a delimiter of one character only, turns CRLF
// inside a cell into LF, and has no bound on a cell.
type scanner struct {
	source    io.Reader // nil once buffer has all that is left
	buffer    []byte
	rest      []byte
	delimiter []byte
	stops     [256]bool // the bytes at which a bare cell may end
	limits    table.Limits

	// The last record:
	cells    []cell
	raw      []byte
	line     int // where it starts
	nextLine int
	consumed int64
}

type cell struct {
	text   []byte
	quoted bool
}

var errIncomplete = errors.New("the record goes on beyond the buffer")

func newScanner(start []byte, source io.Reader, delimiter string, limits table.Limits) *scanner {
	s := &scanner{source: source, buffer: start, rest: start, delimiter: []byte(delimiter), limits: limits, nextLine: 1}
	s.stops['\n'], s.stops['\r'], s.stops[delimiter[0]] = true, true, true
	return s
}

// next reads a record that is not empty, or returns io.EOF.
func (s *scanner) next() error {
	for {
		if len(s.rest) == 0 && s.source == nil {
			return io.EOF
		}
		size, err := s.parse()
		if errors.Is(err, errIncomplete) {
			if err := s.refill(); err != nil {
				return err
			}
			continue
		} else if err != nil {
			return fmt.Errorf("line %d: %w", s.nextLine, err)
		}
		s.raw, s.rest, s.consumed = s.rest[:size], s.rest[size:], s.consumed+int64(size)
		s.line, s.nextLine = s.nextLine, s.nextLine+max(1, bytes.Count(s.raw, []byte{'\n'}))
		if err := s.limits.CheckSize(0, s.consumed); err != nil || !s.isEmpty() {
			return err
		}
	}
}

// isEmpty spares "" alone on its line, which is how a row of one empty cell is written.
func (s *scanner) isEmpty() bool {
	return allBlank(s.cells) && (len(s.cells) > 1 || !s.cells[0].quoted)
}

func allBlank(cells []cell) bool {
	return !slices.ContainsFunc(cells, func(c cell) bool { return len(bytes.TrimSpace(c.text)) > 0 })
}

func (s *scanner) refill() error {
	kept := len(s.rest)
	if size := max(2*kept, sampleSize); size > len(s.buffer) {
		s.buffer = make([]byte, size)
	}
	copy(s.buffer, s.rest)
	n, err := io.ReadFull(s.source, s.buffer[kept:])
	if s.rest = s.buffer[:kept+n]; errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		s.source, err = nil, nil
	}
	return err
}

func (s *scanner) parse() (size int, err error) {
	s.cells = s.cells[:0]
	for rest := s.rest; ; rest = rest[len(s.delimiter):] {
		var c cell
		if len(rest) > 0 && rest[0] == '"' {
			c, rest, err = s.quotedCell(rest[1:])
		} else {
			c, rest = s.bareCell(rest)
		}
		s.cells = append(s.cells, c)
		switch {
		case int64(len(c.text)) > s.limits.CellBytes:
			return 0, s.limits.CheckCell(len(c.text))
		case int64(len(s.cells)) > s.limits.Columns:
			return 0, s.limits.CheckColumns(len(s.cells))
		case len(rest) <= len(s.delimiter) && s.source != nil:
			return 0, errIncomplete
		case err != nil:
			return 0, err
		case s.atDelimiter(rest):
		case bytes.HasPrefix(rest, []byte("\r\n")):
			return len(s.rest) - len(rest) + 2, nil
		case len(rest) == 0 || rest[0] == '\n' || rest[0] == '\r':
			return len(s.rest) - max(len(rest)-1, 0), nil
		default:
			return 0, table.Refuse(`text follows a cell's closing quote: write a quote inside a quoted cell as ""`)
		}
	}
}

func (s *scanner) atDelimiter(text []byte) bool {
	return len(text) > 0 && text[0] == s.delimiter[0] && (len(s.delimiter) == 1 || bytes.HasPrefix(text, s.delimiter))
}

func (s *scanner) bareCell(text []byte) (cell, []byte) {
	for i, b := range text {
		if s.stops[b] && (b == '\n' || b == '\r' || s.atDelimiter(text[i:])) {
			return cell{text: text[:i]}, text[i:]
		}
	}
	return cell{text: text}, nil
}

// quotedCell takes what follows the opening quote.
func (s *scanner) quotedCell(text []byte) (cell, []byte, error) {
	for end := 0; ; end += 2 {
		quote := bytes.IndexByte(text[end:], '"')
		if quote < 0 {
			return cell{text: text}, nil, table.Refuse("a quote is opened and never closed: mend the line, or have a cut-off file sent again")
		}
		escaped := end > 0
		if end += quote; end+1 == len(text) || text[end+1] != '"' {
			c := cell{text[:end], true}
			if escaped {
				c.text = bytes.ReplaceAll(c.text, []byte(`""`), []byte(`"`))
			}
			return c, text[end+1:], nil
		}
	}
}
