package convert

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/shape"
	"sluice/stream/internal/table"
)

// ConvertOptions say how to read the files, and how to shape their rows.
type ConvertOptions struct {
	input.FileOptions
	Shape *shape.Shape // may be nil
	// Settings has the shape's hash key, and says how to read the files of its codes.
	Settings settings.Settings
}

// Convert writes the rows of some files into one.
func Convert(ctx context.Context, inputs []input.Arrival, path string, o ConvertOptions, writing formats.Writing) (read []input.FileSummary, _ error) {
	target, err := writing.For(path)
	if err := cmp.Or(err, shape.Validate(o.Shape)); err != nil {
		return nil, err
	}
	err = transform(ctx, inputs, o.FileOptions, path, func(files []input.File, out io.Writer) error {
		for _, f := range files {
			read = append(read, f.Summary)
		}
		return o.writeAll(ctx, target, out, files)
	})
	if err != nil {
		return nil, err
	}
	return read, nil
}

// transform opens the inputs, and has write fill the file at path. The file appears only if no input changed meanwhile.
func transform(ctx context.Context, inputs []input.Arrival, o input.FileOptions, path string, write func([]input.File, io.Writer) error) error {
	return output.WriteFile(path, func(out io.Writer) (err error) {
		var files []input.File
		defer func() {
			for _, f := range files {
				if closeErr := f.Close(); err == nil {
					err = closeErr
				}
			}
		}()
		for _, a := range inputs {
			if a.Parts == nil && input.SameFile(a.Name, path) {
				return fault.Usagef("%s is an input too: choose another name for the output", path)
			}
			f, err := input.OpenAsParquet(ctx, a, o, filepath.Dir(path))
			if err != nil {
				return err
			}
			files = append(files, f)
		}
		return write(files, out)
	})
}

func (o ConvertOptions) writeAll(ctx context.Context, target formats.Target, out io.Writer, files []input.File) error {
	whole := join(files)
	if whole != nil && shape.IsEmpty(o.Shape) {
		return target.Export(ctx, out, whole, nil)
	}
	fields, orders, rows := files[0].Fields(), make([][]int, len(files)), 0
	for i, f := range files {
		var err error
		orders[i] = f.Positions()
		if whole == nil {
			orders[i], err = matchColumns(fields, f.File)
		}
		rows += f.Rows
		if err := cmp.Or(err, target.CheckRows(rows)); err != nil {
			return fmt.Errorf("%s: %w", f.Summary.File, err)
		}
	}
	h, err := settings.ShapeEnv(o.Settings).NewShaper(ctx, o.Shape, o.PhoneColumn, fields)
	if err != nil {
		return err
	}
	return target.Write(out, h.Fields, func(w table.Writer) error {
		// The gatherer converts each column to its field's type.
		gatherer := &table.Gatherer{Fields: h.Fields, Limits: table.Widest(), Full: func(columns []arrow.Array) error { return w.WriteRows(columns, nil) }}
		for i, f := range files {
			err := f.Scan(ctx, column.Select(orders[i], h.From), func(columns []arrow.Array) error { return gatherer.WriteRows(h.Edit(columns), nil) })
			if err != nil {
				return fmt.Errorf("%s: %w", f.Summary.File, err)
			}
		}
		return gatherer.Flush()
	})
}

// join returns the files as one if they have the same schema, which may be nested. Otherwise it returns nil.
func join(files []input.File) *parquet.File {
	if len(files) == 1 {
		return files[0].File
	}
	var joint parquet.Joint
	for _, f := range files {
		if joint.Add(f.File) != nil {
			return nil
		}
	}
	content := joint.File()
	whole, _ := parquet.Open(content, content.Size(), table.Widest()) // nil if it has more rows than any limit allows
	return whole
}

// matchColumns returns the position of each field in the file. If the file has another type for a field, that field becomes text.
func matchColumns(fields []arrow.Field, file *parquet.File) ([]int, error) {
	var wanted []column.Wanted
	for _, field := range fields {
		wanted = append(wanted, column.Required(field.Name, "the files must have the same columns, so shape one with sluice convert"))
	}
	positions, err := column.Find(file.Names(), wanted...)
	if err := cmp.Or(err, file.CheckReadable(file.Positions()...)); err != nil {
		return nil, err
	}
	for position, c := range file.Columns {
		at := slices.Index(positions, position)
		if at < 0 {
			return nil, fault.Code("columns_differ", "column", redact.Excerpt(c.Name)).Refusef("it has the column %q, which the other file lacks: they must have the same columns, so shape one with sluice convert", redact.Excerpt(c.Name))
		} else if !arrow.TypeEqual(fields[at].Type, c.Type) {
			fields[at].Type = arrow.BinaryTypes.String
		}
	}
	return positions, nil
}
