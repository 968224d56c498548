package stream

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// The choices of rows to write.
const (
	RowsAll    = "all"
	RowsOK     = "ok"
	RowsFailed = "failed"
	// RowsRefused, for [Engine.Export] only, are those that a database would not take, with the reasons.
	RowsRefused = "refused"
)

func checkRows(rows string) error {
	if rows != "" && rows != RowsAll && rows != RowsOK && rows != RowsFailed {
		return fault.Usagef("--rows is %q: it must be %s, %s or %s", rows, RowsAll, RowsOK, RowsFailed)
	}
	return nil
}

// Export writes a batch's tagged rows, in the format that name's extension says.
func (e *Engine) Export(ctx context.Context, id, name, rows string, writing Writing, out io.Writer) error {
	_, err := writing.For(name)
	if err != nil {
		return err
	} else if rows != RowsRefused && checkRows(rows) != nil {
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
	return exportFile(ctx, file, name, rows, writing, out)
}

func export(ctx context.Context, tagged *state.Draft, name, rows string, writing Writing, out io.Writer) error {
	file, err := parquet.Open(tagged, tagged.Size(), table.Widest())
	if err != nil {
		return err
	}
	return exportFile(ctx, file, name, rows, writing, out)
}

func exportFile(ctx context.Context, file *parquet.File, name, rows string, writing Writing, out io.Writer) error {
	keep, err := chooseRows(ctx, file, rows)
	if err != nil {
		return err
	}
	target, err := writing.For(name)
	if err != nil {
		return err
	}
	return target.Export(ctx, out, file, keep)
}

var errNoVerdicts = errors.New("the stored file does not end in audit_ok: restore the state folder from a backup")

// chooseRows returns nil for all rows.
func chooseRows(ctx context.Context, tagged *parquet.File, rows string) ([]bool, error) {
	if cmp.Or(rows, RowsAll) == RowsAll {
		return nil, nil
	}
	keep := make([]bool, 0, tagged.Rows)
	err := tagged.Scan(ctx, tagged.Positions()[max(len(tagged.Columns)-2, 0):], func(columns []arrow.Array) error {
		chosen, err := storedChoice(rows, columns)
		for row := 0; err == nil && row < columns[0].Len(); row++ {
			keep = append(keep, chosen(row))
		}
		return err
	})
	return keep, err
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
	buffer := bufio.NewWriterSize(draft, bufferSize)
	if err := cmp.Or(write(buffer), buffer.Flush()); err != nil {
		draft.Discard()
		return nil, err
	}
	return draft, nil
}
