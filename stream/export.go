package stream

import (
	"bufio"
	"cmp"
	"context"
	"io"

	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// Export writes a batch's tagged rows, in the format that name's extension says.
func (e *Engine) Export(ctx context.Context, id, name, rows string, writing Writing, out io.Writer) error {
	_, err := writing.For(name)
	if err != nil {
		return err
	} else if rows != RowsRefused && output.CheckRows(rows) != nil {
		return fault.Usagef("--rows is %q: it must be %s, %s, %s or %s", rows, RowsAll, RowsOK, RowsFailed, RowsRefused)
	}
	b, err := e.openStored(id, rows)
	if err != nil {
		return err
	}
	defer b.close()
	file, err := b.amended(ctx)
	if err != nil {
		return err
	} else if rows == RowsRefused {
		return e.exportRefused(ctx, b.record, file, name, writing, out)
	}
	return output.Export{Name: name, Rows: rows, Writing: writing}.Write(ctx, file, out)
}

// checkExportable refuses at the start what the output could not hold at the end.
func (r *run) checkExportable(file *parquet.File) error {
	target, err := r.Writing.For(r.Out)
	if err != nil { // there is no output
		return nil
	} else if cmp.Or(r.Rows, RowsAll) != RowsAll {
		return target.Check(file, 0)
	}
	return target.Check(file, file.Rows)
}

func (e *Engine) writeDraft(write func(io.Writer) error) (*state.Draft, error) {
	draft, err := e.store.NewDraft()
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriterSize(draft, table.BufferSize)
	if err := cmp.Or(write(buffer), buffer.Flush()); err != nil {
		draft.Discard()
		return nil, err
	}
	return draft, nil
}
