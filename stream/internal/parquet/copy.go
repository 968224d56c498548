package parquet

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/table"
)

// Copy writes the file unchanged. It decodes all pages first, so that it never passes on damage.
func (f *File) Copy(ctx context.Context, out io.Writer) error {
	if err := f.ReadPages(ctx, nil, nil); err != nil {
		return err
	}
	if _, err := io.Copy(out, io.NewSectionReader(f.source, 0, f.dataSize)); err != nil {
		return err
	}
	_, err := out.Write(withTrailer(f.footer))
	return err
}

// Renamed returns the same pages under a footer with other names.
func (f *File) Renamed(names []string) (*File, error) {
	footer, _, _ := parseStruct(f.footer)
	for i, c := range f.Columns {
		footer.list(fileSchema)[c.elements.from].set(text(elementName, names[i]))
		for _, g := range footer.list(fileGroups) {
			for at, chunk := range g.list(groupChunks) {
				if path := chunk.field(chunkMeta).list(metaPath); at >= c.leaves.from && at < c.leaves.to && len(path) > 0 {
					path[0] = text(0, names[i])
				}
			}
		}
	}
	updateSchemas(footer, slices.Repeat([]bool{true}, len(names)), names, nil)
	return newFile(f.source, f.dataSize, footer.appendTo(nil), f.limits)
}

type tableWriter struct {
	table.Gatherer
	file *Writer
}

// NewTableWriter returns a writer that takes runs of any size, with or without dictionaries.
func NewTableWriter(out io.Writer, fields []arrow.Field) (table.Writer, error) {
	w := NewWriter(out, nil)
	for _, field := range fields {
		if err := w.AddColumn(field, nil); err != nil {
			return nil, err
		}
	}
	return &tableWriter{table.Gatherer{Fields: fields, Limits: table.Widest(), Full: w.WriteRows}, w}, nil
}

// WriteRows writes a run of a suitable size and type as a row group, without a copy. Other runs are gathered first.
func (w *tableWriter) WriteRows(columns []arrow.Array, keep []bool) error {
	fit := keep == nil && columns[0].Len() >= table.RunRows/4 && columns[0].Len() <= table.RunRows
	for i, column := range columns {
		fit = fit && arrow.TypeEqual(column.DataType(), w.Fields[i].Type)
	}
	if !fit {
		return w.Gatherer.WriteRows(columns, keep)
	} else if err := w.Flush(); err != nil {
		return err
	}
	return w.file.WriteRows(columns)
}

func (w *tableWriter) Close() error {
	if err := w.Flush(); err != nil {
		return err
	}
	return w.file.Close()
}
