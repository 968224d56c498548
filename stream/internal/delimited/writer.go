package delimited

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// A Style says how to write. The zero value is CSV in which no cell can run as a formula.
type Style struct {
	Delimiter, LineEnd string
	Raw                bool
	// KeepDigits writes a cell that a spreadsheet would change, such as 0755, as the constant formula ="0755". Raw overrides it.
	KeepDigits bool
	// Hive is raw, has no header and no quotes, and writes a null as \N.
	Hive bool
}

// A Writer writes line by line, so out should be buffered.
type Writer struct {
	Style
	out        io.Writer
	names      []string
	special    [256]bool // the bytes that may need quotes
	rows       int
	line, cell []byte
}

// NewWriter writes the header.
func NewWriter(out io.Writer, names []string, style Style) (*Writer, error) {
	w := &Writer{Style: style, out: out, names: names}
	// A spreadsheet may split on a semicolon or a tab, and what follows could be a formula.
	special, delimiter := ",\";\t\r\n", ","
	if style.Hive {
		special, delimiter = "\r\n", hiveDelimiter
	} else if style.Raw {
		special = "\"\r\n"
	}
	w.Delimiter, w.LineEnd = cmp.Or(w.Delimiter, delimiter), cmp.Or(w.LineEnd, "\n")
	for _, b := range []byte(special + w.Delimiter[:1] + w.LineEnd[:1]) {
		w.special[b] = true
	}
	if style.Hive {
		return w, nil
	}
	for _, name := range names {
		w.addCell([]byte(name), name == "")
	}
	return w, w.endLine()
}

// WriteRows implements [table.Writer].
func (w *Writer) WriteRows(columns []arrow.Array, keep []bool) error {
	formats := table.Formatters(columns)
	for row := range columns[0].Len() {
		w.rows++
		if keep != nil && !keep[row] {
			continue
		}
		for i, format := range formats {
			w.cell = format(w.cell[:0], row)
			if null := len(w.cell) == 0 && columns[i].IsNull(row); !w.Hive {
				w.addCell(w.cell, null)
			} else if !w.addHiveCell(w.cell, null) {
				return fault.Code("cell_not_for_format", "column", w.names[i]).Refusef(`row %d has a line break, the delimiter or \N in %q, which Hive text cannot hold: write CSV or Parquet, or choose other marks`, w.rows, w.names[i])
			}
		}
		if err := w.endLine(); err != nil {
			return err
		}
	}
	return nil
}

// Close implements [table.Writer].
func (*Writer) Close() error { return nil }

func (w *Writer) hasSpecial(text []byte) (found bool) {
	for _, b := range text {
		found = found || w.special[b]
	}
	return found || string(text) == hiveNull
}

func (w *Writer) addCell(text []byte, null bool) {
	switch {
	case w.Raw:
	case w.KeepDigits && losesDigits(text):
		text = slices.Concat([]byte(`="`), text, []byte(`"`))
	case mayRun(text):
		text = append([]byte{'\''}, text...)
	}
	if len(text) == 0 && !null || w.hasSpecial(text) {
		w.line = append(append(append(w.line, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
	} else {
		w.line = append(w.line, text...)
	}
	w.line = append(w.line, w.Delimiter...)
}

func (w *Writer) addHiveCell(text []byte, null bool) (fits bool) {
	start := len(w.line)
	w.line = append(w.line, text...)
	if null {
		w.line = append(w.line, hiveNull...)
	}
	w.line = append(w.line, w.Delimiter...)
	return !w.hasSpecial(text) || string(text) != hiveNull && bytes.Index(w.line[start:], []byte(w.Delimiter)) == len(text) &&
		strings.Index(string(text)+w.LineEnd, w.LineEnd) == len(text) && (strings.Trim(w.LineEnd, "\r\n") != "" || !bytes.ContainsAny(text, "\r\n"))
}

func (w *Writer) endLine() error {
	_, err := w.out.Write(append(w.line[:len(w.line)-len(w.Delimiter)], w.LineEnd...))
	w.line = w.line[:0]
	return err
}

// Unguard takes off the quote that a [Writer] puts before a cell that a spreadsheet would run.
func Unguard(text []byte) []byte {
	if len(text) > 0 && text[0] == '\'' && mayRun(text[1:]) {
		return text[1:]
	}
	return text
}

var startsFormula = [256]bool{'=': true, '+': true, '-': true, '@': true, '\t': true, '\r': true, '\n': true, ' ': true, 0xef: true} // the last starts the full-width forms

// mayRun reports whether a spreadsheet would take text for a formula. A signed
// number or a phone number can do no harm, and must stay as it is.
func mayRun(text []byte) bool {
	if len(text) == 0 || !startsFormula[text[0]] {
		return false
	}
	text = bytes.TrimLeft(text, " \t\r\n") // as a spreadsheet may do on import
	rest := bytes.TrimLeft(text, "+-＋－")
	if len(rest) == len(text) {
		return len(bytes.TrimLeft(text, "=@＝＠")) < len(text)
	} else if len(bytes.TrimLeft(rest, "0123456789 .,-()%")) == 0 {
		return false
	} else if _, err := strconv.ParseFloat(string(text), 64); err == nil {
		return false
	}
	number, err := rules.ParseNumber(string(text), "")
	return err != nil || rules.Fault(number) != ""
}
