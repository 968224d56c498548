package stream

import (
	"context"
	"io"
	"maps"
	"slices"
	"unique"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// refusals returns each refused row's reasons, by its number. Many rows share one.
func (e *Engine) refusals(r *record) (map[int64]unique.Handle[string], error) {
	reasons := map[int64]unique.Handle[string]{}
	for _, d := range r.Deliveries {
		err := e.store.EachRefusal(d.key(), 1, func(refusal state.Refusal) bool {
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

// exportRefused picks the rows into a draft, and adds their reasons.
func (e *Engine) exportRefused(ctx context.Context, r *record, file *parquet.File, name string, writing Writing, out io.Writer) error {
	reasons, err := e.refusals(r)
	if err != nil {
		return err
	}
	rows := slices.Sorted(maps.Keys(reasons))
	picked, err := e.writeDraft(func(out io.Writer) error {
		keep := make([]bool, file.Rows)
		for _, row := range rows {
			keep[row-1] = true
		}
		return file.Filter(ctx, out, keep)
	})
	if err != nil {
		return err
	}
	defer picked.Discard()
	if file, err = parquet.Open(picked, picked.Size(), table.Widest()); err != nil {
		return err
	}
	explained, err := file.WithColumns(func(string) bool { return false }, func(w *parquet.Writer) error {
		return w.AddColumn(column.AuditRefusal, func(start, end int) arrow.Array {
			var col table.TextBuilder
			for _, row := range rows[start:end] {
				col.Append([]byte(reasons[row].Value()), false)
			}
			return col.Take()
		})
	})
	if err != nil {
		return err
	}
	return output.Export{Name: name, Rows: RowsAll, Writing: writing}.Write(ctx, explained, out)
}
