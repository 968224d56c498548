package arrowipc

import (
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/stream/internal/table"
)

// A writer gathers rows into record batches. The gatherer takes only flat columns, so it gets nulls in place of a nested one.
type writer struct {
	table.Gatherer
	schema  *arrow.Schema
	records interface {
		Write(arrow.Record) error
		Close() error
	}
	nested map[int][]arrow.Array // by position, the rows that the gatherer has yet to pass on
}

// NewWriter starts a file, or a stream.
func NewWriter(out io.Writer, fields []arrow.Field, asStream bool) (_ table.Writer, err error) {
	w := &writer{schema: arrow.NewSchema(fields, nil), nested: map[int][]arrow.Array{}}
	w.Gatherer = table.Gatherer{Fields: slices.Clone(fields), Limits: table.Widest(), Full: w.writeRecord}
	for i, field := range fields {
		if table.IsNested(field.Type) {
			w.nested[i], w.Fields[i].Type = nil, arrow.BinaryTypes.String
		}
	}
	if asStream {
		w.records = ipc.NewWriter(out, ipc.WithSchema(w.schema))
	} else if w.records, err = ipc.NewFileWriter(seeker{&table.Meter{Writer: out}}, ipc.WithSchema(w.schema)); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *writer) WriteRows(columns []arrow.Array, keep []bool) error {
	if len(w.nested) == 0 {
		return w.Gatherer.WriteRows(columns, keep)
	}
	flat := slices.Clone(columns)
	for i := range w.nested {
		w.nested[i], flat[i] = keptStretches(columns[i], keep), array.NewNull(columns[i].Len())
	}
	if err := w.Gatherer.WriteRows(flat, keep); err != nil {
		return err
	}
	return w.Flush() // the nested arrays are valid only during this call
}

func keptStretches(column arrow.Array, keep []bool) (stretches []arrow.Array) {
	for row := 0; row < column.Len(); row++ {
		from := row
		for row < column.Len() && (keep == nil || keep[row]) {
			row++
		}
		if row > from {
			stretches = append(stretches, array.NewSlice(column, int64(from), int64(row)))
		}
	}
	return stretches
}

func (w *writer) writeRecord(columns []arrow.Array) error {
	rows := int64(columns[0].Len())
	for i, stretches := range w.nested {
		all, err := array.Concatenate(stretches, memory.DefaultAllocator)
		if err != nil {
			return err
		}
		columns[i], w.nested[i] = array.NewSlice(all, 0, rows), []arrow.Array{array.NewSlice(all, rows, int64(all.Len()))}
	}
	return w.records.Write(array.NewRecord(w.schema, columns, rows))
}

func (w *writer) Close() error { return errors.Join(w.Flush(), w.records.Close()) }

// A seeker serves the library, which calls Seek only to learn its position.
type seeker struct{ *table.Meter }

func (s seeker) Seek(int64, int) (int64, error) { return s.Bytes, nil }
