package query

import (
	"context"
	"io"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/rules/cell"
	"sluice/stream/internal/column"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/table"
)

// DownloadRows is [Service.Export] for people. Each row starts with its number in the file that was submitted, and its reasons in words.
func (s *Service) DownloadRows(ctx context.Context, id, rows string, d Download, out io.Writer) error {
	target, err := d.Writing.ForSpreadsheet(d.Name)
	if err != nil {
		return err
	}
	if err := s.checkExport(ctx, rows); err != nil {
		return err
	}
	b, err := s.Repo.OpenRows(ctx, id, rows)
	if err != nil {
		return err
	}
	defer b.Close()
	file, err := b.Amended(ctx)
	if err != nil {
		return err
	}
	keep, reason, err := s.chooseRows(ctx, b, file, rows, d)
	if err != nil {
		return err
	}
	if err := target.CheckKept(file, keep); err != nil {
		return err
	}
	fields, shown := downloadFields(file, rows, d)
	numbers := array.NewInt64Builder(memory.DefaultAllocator)
	var reasons table.TextBuilder
	var text []byte
	var before int64
	return target.Write(out, fields, func(w table.Writer) error {
		return file.Scan(ctx, file.Positions(), func(columns []arrow.Array) error {
			count, tags := columns[0].Len(), cell.Format(columns[len(columns)-2])
			for i := range count {
				row := before + int64(i) + 1
				numbers.Append(b.SourceRows.Of(row))
				text = tags(text[:0], i)
				text = append(text[:0], reason(row, text)...)
				reasons.Append(text, len(text) == 0)
			}
			kept := keep[before:]
			before += int64(count)
			return w.WriteRows(append([]arrow.Array{numbers.NewArray(), reasons.Take()}, column.Select(columns, shown)...), kept)
		})
	})
}

// chooseRows returns which rows to write, and the function that words a row's reasons.
func (s *Service) chooseRows(ctx context.Context, b *repo.BatchFile, file *parquet.File, rows string, words Language) (keep []bool, reason func(row int64, tags []byte) string, err error) {
	if rows != output.RowsRefused {
		keep, err = output.Choose(ctx, rows, file)
		return keep, tagsInWords(words), err
	}
	refusals, err := s.refusals(b.Record)
	keep = make([]bool, file.Rows)
	for row := range refusals {
		keep[row-1] = true
	}
	return keep, func(row int64, _ []byte) string {
		if !keep[row-1] {
			return ""
		}
		return refusals[row].Value()
	}, err
}

// tagsInWords translates each combination of tags once, as few occur.
func tagsInWords(words Language) func(int64, []byte) string {
	known := map[string]string{"": ""}
	return func(_ int64, tags []byte) string {
		text, found := known[string(tags)]
		if !found {
			var terms []string
			for tag := range strings.SplitSeq(string(tags), ",") {
				terms = append(terms, words.Term("tag", tag))
			}
			text = strings.Join(terms, ", ")
			known[string(tags)] = text
		}
		return text
	}
}

// downloadFields returns the header, and the positions of the file's columns in it.
// Rows that are to be corrected get no audit_phone, and audit_ok is there only if it can differ between the rows.
func downloadFields(file *parquet.File, rows string, words Language) (fields []arrow.Field, shown []int) {
	fields = []arrow.Field{
		{Name: words.Term("column", "row"), Type: arrow.PrimitiveTypes.Int64},
		{Name: words.Term("column", "reasons"), Type: arrow.BinaryTypes.String, Nullable: true},
	}
	omitted := map[string]bool{
		column.AuditTags.Name:  true,
		column.AuditPhone.Name: rows == output.RowsFailed || rows == output.RowsRefused,
		column.AuditOK.Name:    rows != "" && rows != output.RowsAll,
	}
	for i, field := range file.Fields() {
		if omitted[field.Name] {
			continue
		}
		if column.IsAudit(field.Name) {
			field.Name = words.Term("column", field.Name)
		}
		fields, shown = append(fields, field), append(shown, i)
	}
	return fields, shown
}
