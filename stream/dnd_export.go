package stream

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// ExportDND writes the list so that [Engine.ImportDND] reads it back, in the
// format that name's extension says.
func (e *Engine) ExportDND(ctx context.Context, name string, writing Writing, out io.Writer) error {
	_, err := writing.For(name)
	if err != nil {
		return err
	}
	// Commits wait while the list is read, so they must not wait for a slow reader too.
	draft, err := e.writeDraft(func(out io.Writer) error { return e.writeDND(ctx, out) })
	if err != nil {
		return err
	}
	defer draft.Discard()
	return output.Export{Name: name, Rows: RowsAll, Writing: writing}.WriteDraft(ctx, draft, out)
}

func (e *Engine) writeDND(ctx context.Context, out io.Writer) error {
	const groupRows, groupBytes = 1 << 17, 16 << 20
	w := parquet.NewWriter(out, []string{"phone", "reason", "until", "added"})
	var builders [4]table.TextBuilder
	var rows, bytes int
	flush := func() error {
		if rows == 0 {
			return nil
		}
		rows, bytes = 0, 0
		return cmp.Or(ctx.Err(), w.WriteRows([]arrow.Array{builders[0].Take(), builders[1].Take(), builders[2].Take(), builders[3].Take()}))
	}
	err := e.store.EachDNDEntry(func(entry state.DNDEntry) error {
		for i, cell := range [...]string{rules.E164(entry.Number), entry.Reason, formatUntil(entry.Until), entry.Time.Format(time.RFC3339)} {
			builders[i].Append([]byte(cell), cell == "")
		}
		rows, bytes = rows+1, bytes+len(entry.Reason)
		if rows < groupRows && bytes < groupBytes {
			return nil
		}
		return flush()
	})
	return cmp.Or(err, flush(), w.Close())
}

// formatUntil returns "" for an entry without a last day.
func formatUntil(until arrow.Date32) string {
	if until == state.Forever || until == state.NotListed {
		return ""
	}
	return formatDay(until)
}
