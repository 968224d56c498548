package query

import (
	"context"
	"io"
	"maps"
	"slices"
	"unique"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// Export writes some of a batch's tagged rows.
func (s *Service) Export(ctx context.Context, id string, e output.Export, out io.Writer) error {
	if _, err := e.Target(); err != nil {
		return err
	}
	if err := s.checkExport(ctx, e.Rows); err != nil {
		return err
	}
	if e.Rows == output.RowsRefused {
		return s.exportRefused(ctx, id, output.Export{Name: e.Name, Writing: e.Writing}, out)
	}
	return s.Repo.Export(ctx, id, e, out)
}

// checkExport refuses a choice of rows that is unknown, or that may have people who opted out after a restored backup.
func (s *Service) checkExport(ctx context.Context, rows string) error {
	switch {
	case rows == output.RowsRefused || rows == output.RowsFailed:
		return nil
	case output.CheckRows(rows) != nil:
		return fault.Usagef("--rows is %q: it must be %s, %s", rows, output.RowsRefused, output.Choices)
	}
	return s.Dispatcher.RequireRecovered(ctx, nil)
}

// exportRefused copies the refused rows to a draft, and writes that with a column of their reasons.
func (s *Service) exportRefused(ctx context.Context, id string, e output.Export, out io.Writer) error {
	b, err := s.Repo.OpenRows(ctx, id, output.RowsRefused)
	if err != nil {
		return err
	}
	defer b.Close()
	file, err := b.Amended(ctx)
	if err != nil {
		return err
	}
	reasons, err := s.refusals(b.Record)
	if err != nil {
		return err
	}
	rows, keep := slices.Sorted(maps.Keys(reasons)), make([]bool, file.Rows)
	for _, row := range rows {
		keep[row-1] = true
	}
	draft, err := s.Repo.WriteDraft(func(out io.Writer) error { return file.Filter(ctx, out, keep) })
	if err != nil {
		return err
	}
	defer draft.Discard()
	if file, err = parquet.Open(draft, draft.Size(), table.Widest()); err != nil {
		return err
	}
	explained, err := file.WithColumns(func(string) bool { return false }, func(w *parquet.Writer) error {
		return w.AddColumn(column.AuditRefusal, func(start, end int) arrow.Array {
			var texts table.TextBuilder
			for _, row := range rows[start:end] {
				texts.Append([]byte(reasons[row].Value()), false)
			}
			return texts.Take()
		})
	})
	if err != nil {
		return err
	}
	return e.Write(ctx, explained, out)
}

// refusals returns the reasons for each refused row, by its row number. They are interned, because many rows share one.
func (s *Service) refusals(r *batch.Record) (map[int64]unique.Handle[string], error) {
	reasons := map[int64]unique.Handle[string]{}
	for _, d := range r.Deliveries {
		err := s.Repo.Store.EachRefusal(d.Key(), 1, func(refusal state.Refusal) bool {
			text := d.Target.Table + ": " + refusal.Reason
			if earlier, found := reasons[refusal.Row]; found {
				text = earlier.Value() + "; " + text
			}
			reasons[refusal.Row] = unique.Make(text)
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return reasons, nil
}
