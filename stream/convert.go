package stream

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
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/table"
)

// openAll is for the inputs of a file at path. closeAll must follow, even after an error, and may come twice.
func openAll(ctx context.Context, o FileOptions, inputs []Arrival, path string) (_ []input.File, closeAll func() error, _ error) {
	var files []input.File
	closeAll = func() (err error) {
		for _, f := range files {
			err = cmp.Or(err, f.Close())
		}
		files = nil
		return err
	}
	for _, a := range inputs {
		if a.Parts == nil && input.SameFile(a.Name, path) {
			return nil, closeAll, fault.Usagef("%s is an input too: choose another name for the output", path)
		}
		f, err := input.OpenAsParquet(ctx, a, o, filepath.Dir(path))
		if err != nil {
			return nil, closeAll, err
		}
		files = append(files, f)
	}
	return files, closeAll, nil
}

// ConvertOptions may have a nil Shape. Settings are for its key, and the files of its codes.
type ConvertOptions struct {
	FileOptions
	Shape    *Shape
	Settings Settings
}

// Convert writes the rows of some files into one. They must have the same columns, in
// any order. One whose type differs among them becomes text.
func Convert(ctx context.Context, inputs []Arrival, path string, o ConvertOptions, writing Writing) (read []FileSummary, err error) {
	target, err := writing.For(path)
	if err != nil {
		return nil, err
	} else if err := o.Shape.validate(); err != nil {
		return nil, fault.Usagef("%v", err)
	}
	out, err := CreateOutput(path)
	if err != nil {
		return nil, err
	}
	defer out.Discard()
	files, closeAll, err := openAll(ctx, o.FileOptions, inputs, path)
	if err == nil {
		err = o.writeAll(ctx, target, out, files)
	}
	if err := cmp.Or(err, closeAll()); err != nil {
		return nil, err
	}
	for _, f := range files {
		read = append(read, f.Summary)
	}
	return read, out.Publish()
}

func (o ConvertOptions) writeAll(ctx context.Context, target formats.Target, out io.Writer, files []input.File) error {
	whole := joinAlike(files)
	if whole != nil && o.Shape.isEmpty() {
		return target.Export(ctx, out, whole, nil)
	}
	fields, orders, rows := files[0].Fields(), make([][]int, len(files)), 0
	for i, f := range files {
		var err error
		orders[i], rows = f.Positions(), rows+f.Rows
		if whole == nil {
			orders[i], err = matchColumns(fields, f.File)
		}
		if err := cmp.Or(err, target.CheckRows(rows)); err != nil {
			return fmt.Errorf("%s: %w", f.Summary.File, err)
		}
	}
	h, err := o.Settings.newShaper(ctx, o.Shape.hiding(o.PhoneColumn, column.Names(fields)), fields)
	if err != nil {
		return err
	}
	return target.Write(out, h.fields, func(w table.Writer) error {
		// It gives each column its field's type.
		gatherer := &table.Gatherer{Fields: h.fields, Limits: table.Widest(), Full: func(columns []arrow.Array) error { return w.WriteRows(columns, nil) }}
		for i, f := range files {
			var positions []int
			for _, at := range h.from {
				positions = append(positions, orders[i][at])
			}
			if err := f.Scan(ctx, positions, func(columns []arrow.Array) error { return gatherer.WriteRows(h.change(columns), nil) }); err != nil {
				return fmt.Errorf("%s: %w", f.Summary.File, err)
			}
		}
		return gatherer.Flush()
	})
}

// joinAlike returns nil unless the files have one schema, which may be nested.
func joinAlike(files []input.File) *parquet.File {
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
	whole, _ := parquet.Open(content, content.Size(), table.Widest()) // it is nil with more rows than any limit allows
	return whole
}

// matchColumns returns the position of each field in the file, and makes text of those whose type it does not share.
func matchColumns(fields []arrow.Field, file *parquet.File) ([]int, error) {
	var wanted []column.Wanted
	for _, field := range fields {
		wanted = append(wanted, column.Wanted{Role: field.Name, Names: []string{field.Name}, Remedy: "the files must have the same columns, so shape one with sluice convert"})
	}
	positions, err := column.Find(file.Names(), wanted...)
	if err = cmp.Or(err, file.CheckFlat(file.Positions()...)); err != nil {
		return nil, err
	}
	for position, c := range file.Columns {
		at := slices.Index(positions, position)
		if at < 0 {
			return nil, fault.Refusef("it has the column %q, which the other file lacks: they must have the same columns, so shape one with sluice convert", redact.Excerpt(c.Name))
		} else if !arrow.TypeEqual(fields[at].Type, c.Type) {
			fields[at].Type = arrow.BinaryTypes.String
		}
	}
	return positions, nil
}
