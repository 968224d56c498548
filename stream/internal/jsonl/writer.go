package jsonl

import (
	"bytes"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/go-faster/jx"

	"sluice/stream/internal/table"
)

// A Writer writes an object on each line, so out should be buffered.
type Writer struct {
	out     io.Writer
	names   []string
	inArray bool
	rows    int
	encoder jx.Encoder
	text    []byte
}

// NewWriter writes JSON Lines, or one array.
func NewWriter(out io.Writer, names []string, inArray bool) *Writer {
	return &Writer{out: out, names: names, inArray: inArray}
}

// WriteRows writes decimals as strings, so that no reader rounds them. Times are in RFC 3339, and binary is written as in text formats.
func (w *Writer) WriteRows(columns []arrow.Array, keep []bool) error {
	formats, kinds := table.Formatters(columns), make([]arrow.Type, len(columns))
	for i, column := range columns {
		kinds[i] = table.ValueType(column)
	}
	for row := range columns[0].Len() {
		if keep != nil && !keep[row] {
			continue
		}
		e := &w.encoder
		e.Reset()
		e.ObjStart()
		for i, format := range formats {
			e.FieldStart(w.names[i])
			w.text = format(w.text[:0], row)
			switch {
			case columns[i].IsNull(row):
				e.Null()
			case kinds[i] == arrow.BOOL, arrow.IsInteger(kinds[i]), arrow.IsFloating(kinds[i]) && !bytes.ContainsAny(w.text, "NI") && (kinds[i] != arrow.FLOAT32 || !bytes.Contains(w.text, []byte("e+"))):
				e.Raw(w.text)
			case kinds[i] == arrow.TIMESTAMP:
				e.ByteStr(bytes.Replace(w.text, []byte(" "), []byte("T"), 1))
			default:
				e.ByteStr(w.text)
			}
		}
		e.ObjEnd()
		if err := w.writeLine(e.Bytes()); err != nil {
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
