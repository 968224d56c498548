package formats

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/arrowipc"
	"sluice/stream/internal/delimited"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/jsonl"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
	"sluice/stream/internal/xlsx"
)

// Writing says how a file is written. Every field is optional.
type Writing struct {
	// Format overrides the file's extension. It may include a compression, as in csv.gz.
	Format, Encoding, Delimiter, LineEnd string
	// Raw leaves cells of CSV as they are, even those that a spreadsheet would run.
	Raw bool
}

// A Target is a validated [Writing] for one file.
type Target struct {
	Format  Format
	packing string
	writing Writing
	// keepsDigits is [delimited.Style.KeepDigits].
	keepsDigits bool
}

// For returns the target of a file with that name.
func (w Writing) For(name string) (Target, error) {
	set, setPacking, err := namedFormat(w.Format)
	_, format, packing := SplitName(name)
	_, encodingErr := outputEncoding(w.Encoding)
	w.Delimiter, w.LineEnd = unescape(w.Delimiter), unescape(w.LineEnd)
	t := Target{Format: cmp.Or(set, format), packing: cmp.Or(setPacking, packing), writing: w}
	err = cmp.Or(err, encodingErr, delimited.CheckMarks(w.Delimiter, w.LineEnd))
	switch {
	case err != nil:
		return t, fault.Usagef("%w", err)
	case t.Format == "":
		return t, fault.Usagef("the extension of %s names no format that sluice writes: use %s, or pass --out-format", name, formatNames)
	case t.packing != "" && t.packing != gzipped && t.packing != zstded:
		return t, fault.Usagef("sluice reads %s, but does not write it: use .gz or .zst", t.packing)
	case !t.Format.IsText() && t.packing+w.Encoding != "":
		return t, fault.Usagef("%s is not text, so it takes neither compression nor an encoding: leave that out", t.Format)
	case t.Format.family() != CSV && w.Delimiter+w.LineEnd != "":
		return t, fault.Usagef("%s has neither a delimiter nor a line end: leave that out", t.Format)
	}
	return t, nil
}

// Check refuses a file whose columns, or this many rows, the target cannot hold.
func (t Target) Check(file *parquet.File, rows int) error {
	if t.Format == Parquet {
		return nil
	} else if err := file.CheckReadable(file.Positions()...); err != nil {
		return fmt.Errorf("%w: write to a .parquet file", err)
	}
	return t.CheckRows(rows)
}

// CheckRows refuses more rows than the target can hold.
func (t Target) CheckRows(rows int) error {
	if t.Format == XLSX {
		return xlsx.CheckRows(rows)
	}
	return nil
}

// Extension returns what a file's name should end in.
func (t Target) Extension() string {
	return "." + string(t.Format) + map[string]string{gzipped: ".gz", zstded: ".zst"}[t.packing]
}

// CheckKept is [Target.Check] for the rows that [Target.Export] would write.
func (t Target) CheckKept(file *parquet.File, keep []bool) error {
	rows := file.Rows
	for _, kept := range keep {
		if !kept {
			rows--
		}
	}
	return t.Check(file, rows)
}

// Export writes the rows for which keep is true, or all rows if keep is nil.
func (t Target) Export(ctx context.Context, out io.Writer, file *parquet.File, keep []bool) error {
	if err := t.CheckKept(file, keep); err != nil {
		return err
	}
	if t.Format == Parquet {
		buffer := bufio.NewWriterSize(out, bufferSize)
		var err error
		if keep == nil {
			err = file.Copy(ctx, buffer)
		} else {
			err = file.Filter(ctx, buffer, keep)
		}
		if err != nil {
			return err
		}
		return buffer.Flush()
	}
	fields, scan := file.Fields(), file.Scan
	if family := t.Format.family(); family == Arrow || family == JSON {
		fields, scan = file.NestedFields(), file.ScanNested
	}
	return t.Write(out, fields, func(w table.Writer) error {
		return scan(ctx, file.Positions(), func(columns []arrow.Array) error {
			err := w.WriteRows(columns, keep)
			if keep != nil {
				keep = keep[columns[0].Len():]
			}
			return err
		})
	})
}

// Write writes a whole file, whose rows come from fill.
func (t Target) Write(out io.Writer, fields []arrow.Field, fill func(table.Writer) error) error {
	w, err := t.Open(out, fields)
	if err != nil {
		return err
	}
	defer w.Discard()
	if err := fill(w); err != nil {
		return err
	}
	return w.Close()
}

// An OpenWriter is a file that is being written. Always call Discard afterwards, even after Close.
type OpenWriter struct {
	table.Writer
	flush, end steps
}

// Open starts a file.
func (t Target) Open(out io.Writer, fields []arrow.Field) (_ *OpenWriter, err error) {
	var names []string
	for _, field := range fields {
		names = append(names, field.Name)
		if field.Type == nil {
			return nil, fault.Code("column_needs_parquet", "column", field.Name).Refusef("column %q has a decimal of more than 38 digits, and can only be copied whole to Parquet: leave it out", field.Name)
		}
	}
	w := &OpenWriter{}
	out, w.flush, w.end = textWriter(out, t.writing.Encoding, t.packing)
	style := delimited.Style{Delimiter: t.writing.Delimiter, LineEnd: t.writing.LineEnd, Raw: t.writing.Raw, KeepDigits: t.keepsDigits, Hive: t.Format == Hive}
	switch t.Format.family() {
	case Parquet:
		w.Writer, err = parquet.NewTableWriter(out, fields)
	case Arrow:
		w.Writer, err = arrowipc.NewWriter(out, fields, t.Format == ArrowStream)
	case JSON:
		w.Writer = jsonl.NewWriter(out, DistinctNames(names), t.Format == JSON)
	case XLSX:
		w.Writer, err = xlsx.NewWriter(out, fields)
	default:
		if t.Format == TSV {
			style.Delimiter = cmp.Or(style.Delimiter, "\t")
		}
		w.Writer, err = delimited.NewWriter(out, names, style)
	}
	return w, err
}

// Flush writes out all rows so far, so that their size is known. A workbook writes nothing until it is closed.
func (w *OpenWriter) Flush() error {
	if gatherer, ok := w.Writer.(interface{ Flush() error }); ok {
		return steps{gatherer.Flush, w.flush.run}.run()
	}
	return w.flush.run()
}

// Close ends the file.
func (w *OpenWriter) Close() error { return steps{w.Writer.Close, w.end.run}.run() }

// Discard removes any temporary files.
func (w *OpenWriter) Discard() {
	if book, ok := w.Writer.(*xlsx.Writer); ok {
		book.Discard()
	}
}
