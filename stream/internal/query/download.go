package query

import (
	"cmp"
	"context"
	"io"
	"slices"

	"sluice/stream/internal/formats"
	"sluice/stream/internal/rollup"
)

// A Language puts sluice's words into a reader's. It returns what it does not know as it is.
type Language interface {
	// Term translates a word of some kind: a tag, an action, a dimension, or the name of a column.
	Term(kind, word string) string
	// Sentence translates a text of the change log.
	Sentence(text string) string
}

// A Download is a file that a person opens in a spreadsheet: CSV, TSV or xlsx.
type Download struct {
	Name    string // its extension names the format
	Writing formats.Writing
	Language
}

func (d Download) writeTexts(out io.Writer, columns []formats.TextColumn, fill func(write func([]string) error) error) error {
	target, err := d.Writing.ForSpreadsheet(d.Name)
	if err != nil {
		return err
	}
	return target.WriteTexts(out, columns, fill)
}

// ReportTable returns a report as people read it, with up to limit groups. If limit is zero, it has all.
func (s *Service) ReportTable(ctx context.Context, o ReportOptions, limit int) (*rollup.Table, error) {
	report, err := s.Report(ctx, o)
	if err != nil {
		return nil, err
	}
	return rollup.TableOf(report, limit), nil
}

// DownloadReport writes the whole of [Service.ReportTable], with the total as its last row.
func (s *Service) DownloadReport(ctx context.Context, o ReportOptions, d Download, out io.Writer) error {
	t, err := s.ReportTable(ctx, o, 0)
	if err != nil {
		return err
	}
	columns := make([]formats.TextColumn, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = formats.TextColumn{Title: d.Term(c.Kind, c.Name), Figures: c.Kind != rollup.KindDimension}
	}
	dimensions := slices.IndexFunc(columns, func(c formats.TextColumn) bool { return c.Figures })
	return d.writeTexts(out, columns, func(write func([]string) error) error {
		for _, row := range t.Rows {
			for i := range dimensions {
				row[i] = cmp.Or(row[i], d.Term("cell", "blank"))
			}
			if err := write(row); err != nil {
				return err
			}
		}
		t.Total[0] = d.Term("cell", "total")
		return write(t.Total)
	})
}
