package jsonl

import (
	"io"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/stream/internal/table"
)

// A Writer writes an object on each line, so out should be buffered.
type Writer struct {
	out     io.Writer
	keys    [][]byte // each with the marks around it
	inArray bool
	rows    int
	object  []byte
	text    []byte
}

// NewWriter writes JSON Lines, or one array.
func NewWriter(out io.Writer, names []string, inArray bool) *Writer {
	w, before := &Writer{out: out, inArray: inArray}, "{"
	for _, name := range names {
		w.keys, before = append(w.keys, append(table.AppendJSONString([]byte(before), []byte(name)), ':')), ","
	}
	return w
}

// WriteRows writes each cell as [table.JSON] does.
func (w *Writer) WriteRows(columns []arrow.Array, keep []bool) error {
	formats := make([]cell.Formatter, len(columns))
	for i, column := range columns {
		formats[i] = table.JSON(column)
	}
	for row := range columns[0].Len() {
		if keep != nil && !keep[row] {
			continue
		}
		w.object = w.object[:0]
		for i, format := range formats {
			w.object = format(append(w.object, w.keys[i]...), row)
		}
		w.object = append(w.object, '}')
		if err := w.writeLine(w.object); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) writeLine(object []byte) error {
	w.rows++
	switch {
	case !w.inArray:
		w.text = append(append(w.text[:0], object...), '\n')
	case w.rows == 1:
		w.text = append(append(w.text[:0], "[\n"...), object...)
	default:
		w.text = append(append(w.text[:0], ",\n"...), object...)
	}
	_, err := w.out.Write(w.text)
	return err
}

// Close ends an array.
func (w *Writer) Close() (err error) {
	if w.inArray && w.rows == 0 {
		_, err = io.WriteString(w.out, "[]\n")
	} else if w.inArray {
		_, err = io.WriteString(w.out, "\n]\n")
	}
	return err
}
