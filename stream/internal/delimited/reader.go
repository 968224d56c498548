// Package delimited reads and writes CSV and its kin. Every cell is text.
package delimited

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sluice/stream/internal/table"
)

// The most that one Read returns.
const (
	runRows  = 1 << 17
	runBytes = 16 << 20
)

// Options say how to read a file.
type Options struct {
	Delimiter string // found from the header if empty
	Encoding  string // UTF-8 if empty
	Limits    table.Limits

	// IsHeader recognises the header, so that a title above it can be passed over.
	IsHeader func(names []string) bool
	// IsData recognises a cell that cannot be part of a title or a header.
	IsData func(cell string) bool
	// LoneColumn names the column of a file that has one column and no header.
	LoneColumn string
	// Ragged pads short rows, and leaves the surplus of a long one in its last cell.
	Ragged bool
}

// Validate checks the settings that a user gives.
func (o Options) Validate() error {
	if strings.ContainsAny(o.Delimiter, "\"\r\n") {
		return fmt.Errorf("the delimiter %q holds a quote or a line break: choose another", o.Delimiter)
	}
	_, err := o.decoder()
	return err
}

// decoder returns nil for UTF-8, which is checked and never mended.
func (o Options) decoder() (encoding.Encoding, error) {
	found, err := htmlindex.Get(cmp.Or(o.Encoding, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("the encoding %q is not known: try utf-8, gb18030 or utf-16le", o.Encoding)
	}
	if found == unicode.UTF8 {
		return nil, nil
	}
	return found, nil
}

// A Reader reads the rows below a file's header.
type Reader struct {
	Names []string

	options  Options
	scanner  *scanner
	decoded  bool
	pending  bool // the scanner's record is a row that Read has yet to take
	rows     int64
	builders []table.TextBuilder
}

// NewReader reads up to the end of the header.
func NewReader(source io.Reader, options Options) (*Reader, error) {
	from, err := options.decoder()
	if err != nil {
		return nil, err
	}
	source = transform.NewReader(source, unicode.BOMOverride(cmp.Or(from, encoding.Nop).NewDecoder()))
	start := &scanner{source: source}
	if err := start.refill(); err != nil {
		return nil, err
	}
	found := findLayout(start.rest, options)
	s := newScanner(start.rest, start.source, found.delimiter, options.Limits)
	r := &Reader{options: options, scanner: s, decoded: from != nil}
	for range found.titleRows + 1 {
		if err := r.next(); errors.Is(err, io.EOF) {
			return nil, table.Refuse("it is empty, without even a header: have it written or sent again")
		} else if err != nil {
			return nil, err
		}
	}
	switch r.Names = s.names(); {
	case found.fit == dataFirst && len(r.Names) > 1:
		return nil, table.Refuse("it has no header: add a first line that names its %d columns", len(r.Names))
	case found.fit == dataFirst:
		r.Names, r.pending = []string{options.LoneColumn}, true
	}
	r.builders = make([]table.TextBuilder, len(r.Names))
	return r, nil
}

func (r *Reader) next() error {
	s := r.scanner
	if err := s.next(); err != nil {
		return err
	}
	if !utf8.Valid(s.raw) || r.decoded && bytes.ContainsRune(s.raw, utf8.RuneError) {
		return table.Refuse("line %d is not valid %s: name its encoding, such as --encoding gb18030 for a file from Chinese Excel",
			s.line, cmp.Or(r.options.Encoding, "UTF-8"))
	}
	return nil
}

// Read returns the next rows and the line that each starts on, or io.EOF. The
// columns are valid until the next call. An empty cell is null, and "" is empty text.
func (r *Reader) Read() (columns []arrow.Array, lines []int, err error) {
	for start := r.scanner.consumed; len(lines) < runRows && r.scanner.consumed-start < runBytes; r.pending = false {
		if !r.pending {
			if err := r.next(); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, nil, err
			}
		}
		if err := r.takeRow(); err != nil {
			return nil, nil, err
		}
		lines = append(lines, r.scanner.line)
	}
	if len(lines) == 0 {
		return nil, nil, io.EOF
	}
	for i := range r.builders {
		columns = append(columns, r.builders[i].Take())
	}
	r.rows += int64(len(lines))
	return columns, lines, r.options.Limits.CheckSize(r.rows, 0)
}

func (r *Reader) takeRow() error {
	s, width := r.scanner, len(r.builders)
	cells := s.cells
	if len(cells) > width && allBlank(cells[width:]) {
		cells = cells[:width]
	}
	if len(cells) != width && !r.options.Ragged {
		return table.Refuse("line %d has %d cells, and the header has %d: quote a cell that holds %q, or have a cut-off file sent again",
			s.line, len(cells), width, s.delimiter)
	}
	if len(cells) > width {
		var texts [][]byte
		for _, c := range cells[width-1:] {
			texts = append(texts, c.text)
		}
		cells[width-1].text = bytes.Join(texts, s.delimiter)
	}
	for i := range r.builders {
		var c cell
		if i < len(cells) {
			c = cells[i]
		}
		r.builders[i].Append(c.text, len(c.text) == 0 && !c.quoted)
	}
	return nil
}
