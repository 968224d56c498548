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
	"sluice/stream/internal/jsonl"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
	"sluice/stream/internal/xlsx"
)

// Writing says how a file is written. All of it may be empty.
type Writing struct {
	// Format comes before the extension of the file's name, and may be such as csv.gz.
	Format, Encoding, Delimiter, LineEnd string
	// Raw leaves cells of CSV as they are, even those that a spreadsheet would run.
	Raw bool
}

// A Target is a way of writing that has been checked.
type Target struct {
	Format  Format
	packing string
	writing Writing
}

// For returns the target of a file with that name.
func (w Writing) For(name string) (Target, error) {
	set, setPacking, err := namedFormat(w.Format)
	_, format, packing := SplitName(name)
	_, encodingErr := outputEncoding(w.Encoding)
	w.Delimiter, w.LineEnd = unescape(w.Delimiter), unescape(w.LineEnd)
	t := Target{cmp.Or(set, format), cmp.Or(setPacking, packing), w}
	switch err = cmp.Or(err, encodingErr, delimited.CheckMarks(w.Delimiter, w.LineEnd)); {
	case err != nil:
		return t, Mistake{err}
	case t.Format == "":
		return t, mistake("the extension of %s names no format that sluice writes: use %s, or pass --out-format", name, formatNames)
	case !t.Format.IsText() && t.packing+w.Encoding != "":
		return t, mistake("%s is not text, so it takes neither packing nor an encoding: leave that out", t.Format)
	case t.Format.family() != CSV && w.Delimiter+w.LineEnd != "":
		return t, mistake("%s has neither a delimiter nor a line end: leave that out", t.Format)
	}
	return t, nil
}

// Check refuses a file of which the target could not hold so many rows.
func (t Target) Check(file *parquet.File, rows int) error {
	if t.Format == Parquet {
		return nil
	} else if err := file.CheckFlat(file.Positions()...); err != nil {
		return fmt.Errorf("%w: write to a .parquet file", err)
	} else if t.Format == XLSX {
		return xlsx.CheckRows(rows)
	}
	return nil
}

// Export writes the rows that keep has true for, or all if it is nil.
func (t Target) Export(ctx context.Context, out io.Writer, file *parquet.File, keep []bool) error {
	rows := file.Rows
	for _, kept := range keep {
		if !kept {
			rows--
		}
	}
	if err := t.Check(file, rows); err != nil {
		return err
	}
	if t.Format == Parquet {
		buffer := bufio.NewWriterSize(out, bufferSize)
		if keep == nil {
			return cmp.Or(file.Copy(ctx, buffer), buffer.Flush())
		}
		return cmp.Or(file.Filter(ctx, buffer, keep), buffer.Flush())
	}
	return t.Write(out, file.Fields(), func(w table.Writer) error {
		return file.Scan(ctx, file.Positions(), func(columns []arrow.Array) error {
			err := w.WriteRows(columns, keep)
			if keep != nil {
				keep = keep[columns[0].Len():]
			}
			return err
		})
	})
}

// Write writes a whole file, whose rows come from fill.
func (t Target) Write(out io.Writer, fields []arrow.Field, fill func(table.Writer) error) (err error) {
	var names []string
	for _, field := range fields {
		names = append(names, field.Name)
	}
	out, end := textWriter(out, t.writing.Encoding, t.packing)
	style := delimited.Style{Delimiter: t.writing.Delimiter, LineEnd: t.writing.LineEnd, Raw: t.writing.Raw, Hive: t.Format == Hive}
	var w table.Writer
	switch t.Format.family() {
	case Parquet:
		w, err = parquet.NewTableWriter(out, fields)
	case Arrow:
		w, err = arrowipc.NewWriter(out, fields, t.Format == ArrowStream)
	case JSON:
		w = jsonl.NewWriter(out, DistinctNames(names), t.Format == JSON)
	case XLSX:
		var book *xlsx.Writer
		if book, err = xlsx.NewWriter(out, fields); err == nil {
			defer book.Discard()
		}
		w = book
	default:
		if t.Format == TSV {
			style.Delimiter = cmp.Or(style.Delimiter, "\t")
		}
		w, err = delimited.NewWriter(out, names, style)
	}
	if err == nil {
		err = fill(w)
	}
	if err != nil {
		return err
	}
	return cmp.Or(w.Close(), end())
}
