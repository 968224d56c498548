package stream

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"unique"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// refusalField is the last column of an export of refused rows.
var refusalField = arrow.Field{Name: "audit_refusal", Type: arrow.BinaryTypes.String, Nullable: true}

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

// exportRefused picks the rows into one draft, and adds their reasons in a second.
func (e *Engine) exportRefused(ctx context.Context, r *record, stored state.File, name string, writing Writing, out io.Writer) error {
	reasons, err := e.refusals(r)
	if err != nil {
		return err
	}
	rows := slices.Sorted(maps.Keys(reasons))
	picked, err := e.rewrite(stored, stored.Size(), func(file *parquet.File, out io.Writer) error {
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
	explained, err := e.rewrite(picked, picked.Size(), func(file *parquet.File, out io.Writer) error {
		_, err := io.Copy(out, io.NewSectionReader(picked, 0, file.DataSize()))
		w := file.Extend(out, func(string) bool { return false })
		return cmp.Or(err, w.AddColumn(refusalField, func(start, end int) arrow.Array {
			var column table.TextBuilder
			for _, row := range rows[start:end] {
				column.Append([]byte(reasons[row].Value()), false)
			}
			return column.Take()
		}), w.Close())
	})
	if err != nil {
		return err
	}
	defer explained.Discard()
	return export(ctx, explained, explained.Size(), name, RowsAll, writing, out)
}

func (e *Engine) rewrite(source io.ReaderAt, size int64, write func(*parquet.File, io.Writer) error) (*state.Draft, error) {
	file, err := parquet.Open(source, size, table.Widest())
	if err != nil {
		return nil, err
	}
	draft, err := e.store.NewDraft()
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriterSize(draft, bufferSize)
	if err := cmp.Or(write(file, buffer), buffer.Flush()); err != nil {
		draft.Discard()
		return nil, err
	}
	return draft, nil
}
