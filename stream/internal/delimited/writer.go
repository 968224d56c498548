package delimited

import (
	"bytes"
	"io"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/table"
)

// A Writer writes UTF-8 CSV in which no cell can run as a formula. It writes
// line by line, so out should be buffered.
type Writer struct {
	out        io.Writer
	line, cell []byte
}

// NewWriter returns a writer that has written nothing.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// WriteLine writes a header, or a row whose empty cells are null.
func (w *Writer) WriteLine(cells ...string) error {
	for _, text := range cells {
		w.addCell([]byte(text), text == "")
	}
	return w.endLine()
}

// WriteRows writes the rows that keep has true for, or all if it is nil.
func (w *Writer) WriteRows(columns []arrow.Array, keep []bool) error {
	formats := make([]table.Formatter, len(columns))
	for i, column := range columns {
		formats[i] = table.Format(column)
	}
	for row := range columns[0].Len() {
		if keep != nil && !keep[row] {
			continue
		}
		for i, format := range formats {
			w.cell = format(w.cell[:0], row)
			w.addCell(w.cell, len(w.cell) == 0 && columns[i].IsNull(row))
		}
		if err := w.endLine(); err != nil {
			return err
		}
	}
	return nil
}

// A spreadsheet may split on a semicolon or a tab, and what follows could be a formula.
var needsQuotes = [256]bool{',': true, '"': true, '\n': true, '\r': true, ';': true, '\t': true}

func (w *Writer) addCell(text []byte, null bool) {
	if mayRun(text) {
		text = append([]byte{'\''}, text...)
	}
	quote := len(text) == 0 && !null
	for _, b := range text {
		quote = quote || needsQuotes[b]
	}
	if quote {
		w.line = append(append(append(w.line, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"', ',')
	} else {
		w.line = append(append(w.line, text...), ',')
	}
}

func (w *Writer) endLine() error {
	w.line[len(w.line)-1] = '\n'
	_, err := w.out.Write(w.line)
	w.line = w.line[:0]
	return err
}

// mayRun reports whether a spreadsheet would take text for a formula. A signed
// number or a phone number can do no harm, and must stay as it is.
func mayRun(text []byte) bool {
	if len(text) == 0 || strings.IndexByte("=+-@\t\r", text[0]) < 0 {
		return false
	}
	if text[0] != '+' && text[0] != '-' {
		return true
	}
	if len(bytes.TrimLeft(text[1:], "0123456789 .-()")) == 0 {
		return false
	}
	_, err := strconv.ParseFloat(string(text), 64)
	return err != nil
}
