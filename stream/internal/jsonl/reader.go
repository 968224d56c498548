package jsonl

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// A Reader learns its columns as it goes: a key that comes late is a new column at the end.
type Reader struct {
	columns columns
	text    table.TextCheck
	visit   table.Visit
	lines   []int
	size    int
	records int64 // empty lines too, as they take time
}

// NewReader does not read yet.
func NewReader(types Types, text table.TextCheck, limits table.Limits, visit table.Visit) *Reader {
	return &Reader{columns: columns{types: types, limits: limits, keep: true}, text: text, visit: visit}
}

func (r *Reader) maxRowBytes() int { return int(max(table.RunBytes, 8*r.columns.limits.CellBytes)) }

// Read reads one file, or one part file. Call [Reader.Close] after the last.
func (r *Reader) Read(source io.Reader) error {
	buffered := bufio.NewReaderSize(source, 1<<20)
	start, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if err := r.text.CheckStart(start, err != nil, []byte("\n")); err != nil {
		return err
	}
	switch first, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte("\n")); {
	case len(first) == 0, first[0] != '[' && bytes.HasSuffix(bytes.TrimSpace(first), []byte("}")) && !bytes.Contains(first, []byte("}\r{")):
		return r.readLines(buffered)
	default:
		return r.readValues(buffered, first[0] == '[')
	}
}

func (r *Reader) readLines(source io.Reader) error {
	lines, number := bufio.NewScanner(source), 1
	lines.Buffer(make([]byte, 1<<20), r.maxRowBytes())
	for ; lines.Scan(); number++ {
		if err := r.add(lines.Bytes(), "line", number); err != nil {
			return cmp.Or(lines.Err(), err) // a source that has failed leaves half a line
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fault.Code("row_too_long", "row", number).Refusef("line %d is too long: put one object on each line, or raise limits.cell_bytes", number)
	}
	return lines.Err()
}

// readValues takes objects that may span lines, in an array or one after another.
func (r *Reader) readValues(source io.Reader, inArray bool) (err error) {
	bounded := &io.LimitedReader{R: source, N: int64(r.maxRowBytes())}
	decoder, number := json.NewDecoder(bounded), 0
	if inArray {
		_, err = decoder.Token()
	}
	for row := (json.RawMessage{}); err == nil && decoder.More(); bounded.N = int64(r.maxRowBytes()) {
		number++
		if err = decoder.Decode(&row); err != nil {
			break
		} else if err := r.add(row, "row", number); err != nil {
			return err
		}
	}
	if err == nil && inArray {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
	}
	if err == nil {
		if _, err = decoder.Token(); err == nil {
			return fault.Code("bad_json", "row", number).Refusef("it continues after the end of its array: put all rows in one")
		}
	}
	switch {
	case bounded.N <= 0:
		return fault.Code("row_too_long", "row", number).Refusef("row %d is too long: write the rows as one array of objects, or raise limits.cell_bytes", number)
	case errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, new(*json.SyntaxError)):
		return fault.Code("bad_json", "row", max(number, 1)).Refusef("it is not valid JSON at row %d (%v): fix it, or have a cut-off file sent again", max(number, 1), err)
	}
	return err
}

func (r *Reader) add(row []byte, unit string, number int) error {
	c := &r.columns
	r.records++
	if r.records > c.limits.Rows {
		return c.limits.CheckSize(r.records, 0)
	}
	row = bytes.TrimSpace(row)
	if len(row) == 0 {
		return nil
	}
	if err := c.add(row); err != nil || r.text.Encoding != "" {
		if err := r.text.Check(row, true, []byte("\x00"), number); err != nil {
			return err
		}
		if fault.IsRefusal(err) {
			return fmt.Errorf("%s %d: %w", unit, number, err)
		} else if err != nil {
			return fault.Code("bad_json", "row", number).Refusef("%s %d: %w", unit, number, err)
		}
	}
	r.lines, r.size = append(r.lines, number), r.size+len(row)
	if c.row < table.RunRows && r.size < table.RunBytes && c.row*len(c.all) < table.RunCells {
		return nil
	}
	return r.flush()
}

func (r *Reader) flush() error {
	c, run := &r.columns, table.Run{Lines: r.lines}
	if len(c.all) == 0 {
		return fault.Code("empty_file").Refusef("it has no rows with keys: have it written or sent again")
	} else if c.row == 0 {
		return nil
	}
	for _, column := range c.all {
		run.Fields, run.Columns = append(run.Fields, column.field), append(run.Columns, column.take(c.row))
	}
	c.row, r.lines, r.size = 0, r.lines[:0], 0
	return r.visit(run)
}

// Flush visits the rows that have been read, if there are any.
func (r *Reader) Flush() error {
	if r.columns.row == 0 {
		return nil
	}
	return r.flush()
}

// Close visits the last rows.
func (r *Reader) Close() error { return r.flush() }
