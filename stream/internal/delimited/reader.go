package delimited

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

const hiveDelimiter = "\x01"

// ErrEmpty refuses a file that has no lines.
var ErrEmpty = fault.Code("empty_file").Refusef("it is empty, without even a header: have it written or sent again")

// Options say how to read a file.
type Options struct {
	Delimiter string // found from the header if empty
	LineEnd   string // LF, CRLF or CR if empty
	Backslash bool   // escapes a quote, in place of a second one
	Hive      bool   // nothing is quoted
	Null      string // stands for null, as \N does, unless it is empty
	Header    table.Header
	Text      table.TextCheck
	Limits    table.Limits
	// Ragged pads short rows, and joins the extra cells of a long row into its last cell.
	Ragged bool
	// Found is called with the delimiter and the header's line number, or zero if there is no header. It may be nil.
	Found func(delimiter string, headerLine int)

	firstSize, blockSize int // for tests
}

// CheckMarks checks the delimiter and the line end that a user gives.
func CheckMarks(delimiter, lineEnd string) error {
	switch {
	case strings.Contains(delimiter+lineEnd, `"`) || strings.ContainsAny(delimiter, "\r\n"):
		return fmt.Errorf("the delimiter %q or the line end holds a quote, or the delimiter a line break: choose another", delimiter)
	case lineEnd != "" && strings.Contains(delimiter, lineEnd):
		return fmt.Errorf("the delimiter %q holds the line end: choose another", delimiter)
	}
	return nil
}

// atLine adds the line to an error of the scanner, which is about either a limit or a quote.
func atLine(line int, err error) error {
	if fault.IsRefusal(err) {
		return fmt.Errorf("line %d: %w", line, err)
	}
	return fault.Code("bad_quote", "line", line).Refusef("line %d: %w", line, err)
}

// Scan splits the text into blocks of whole records, and parses those on all cores.
func Scan(ctx context.Context, text io.Reader, o Options, visit table.Visit) error {
	first := &block{}
	final, err := first.fill(nil, text, o.firstSize)
	if err != nil {
		return err
	}
	p := &parser{Options: o, lineMark: []byte("\n")}
	if !bytes.Contains(first.text, p.lineMark) {
		p.lineMark = []byte("\r")
	}
	if err := o.Text.CheckStart(first.text, final, p.lineMark); err != nil {
		return err
	}
	if p.layout, err = findLayout(first.text, final, o); err != nil {
		return err
	} else if p.lineEnd != nil {
		p.lineMark = p.lineEnd
	}
	headerLine := bytes.Count(first.text[:p.offset], p.lineMark)
	if o.Found != nil {
		o.Found(string(p.delimiter), max(headerLine, min(p.Skip, 1)))
	}
	fields := table.TextFields(p.Names)
	if err := visit(table.Run{Fields: fields}); err != nil {
		return err
	}

	inFlight := min(runtime.GOMAXPROCS(0), 8) + 1
	free, parsing := make(chan *block, inFlight), make(chan *block, inFlight)
	for range inFlight {
		free <- &block{}
	}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		defer close(parsing)
		return p.split(ctx, io.MultiReader(bytes.NewReader(first.text[p.offset:]), text), headerLine+1, free, parsing)
	})
	both.Go(func() error {
		var records int64 // empty ones too, as they take time
		for b := range parsing {
			<-b.done
			if b.fault != nil {
				return b.fault
			}
			records += int64(b.records)
			if records > o.Limits.Rows {
				return o.Limits.CheckSize(records, 0)
			} else if len(b.lines) > 0 {
				if err := visit(table.Run{Fields: fields, Columns: b.take(), Lines: b.lines}); err != nil {
					return err
				}
			}
			free <- b
		}
		return nil
	})
	return both.Wait()
}

// split cuts the text into blocks. It parses a block with quotes itself, because only parsing shows where the last record ends.
func (p *parser) split(ctx context.Context, text io.Reader, line int, free <-chan *block, parsing chan<- *block) (err error) {
	var rest []byte
	for final := false; !final; {
		var b *block
		select {
		case b = <-free:
		case <-ctx.Done():
			return ctx.Err()
		}
		if final, err = b.fill(rest, text, p.blockSize); err != nil {
			return err
		}
		b.firstLine, b.done = line, make(chan struct{})
		size := bytes.LastIndex(b.text, p.lineMark) + 1
		if final {
			size = len(b.text)
		}
		if size > 0 && p.lineEnd == nil && (p.hive || final || bytes.IndexByte(b.text, '"') < 0) {
			go p.parse(b, b.text[:size], true)
		} else {
			size = p.parse(b, b.text, final)
			final = final || b.fault != nil
		}
		rest, line = append(rest[:0], b.text[size:]...), line+bytes.Count(b.text[:size], p.lineMark)
		parsing <- b
	}
	return nil
}

func (b *block) fill(start []byte, source io.Reader, size int) (final bool, err error) {
	size = max(cmp.Or(size, usualBlockSize), 2*len(start))
	b.text = append(b.text[:0], start...)
	for _, step := range []int{min(size, smallFile), size} { // a small file does not allocate a whole block
		kept := len(b.text)
		b.text = slices.Grow(b.text, max(step-kept, 0))[:max(step, kept)]
		n, err := io.ReadFull(source, b.text[kept:])
		b.text = b.text[:kept+n]
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}
