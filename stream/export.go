package stream

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"sluice/state"
	"sluice/stream/internal/delimited"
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
		return usage("--rows is %q: it must be %s, %s or %s", rows, RowsAll, RowsOK, RowsFailed)
	}
	return nil
}

// Export writes a batch's tagged rows, in the format that name's extension says.
func (e *Engine) Export(ctx context.Context, id, name, rows string, out io.Writer) error {
	_, err := outputFormat(name)
	if err != nil {
		return err
	} else if rows != RowsRefused && checkRows(rows) != nil {
		return usage("--rows is %q: it must be %s, %s, %s or %s", rows, RowsAll, RowsOK, RowsFailed, RowsRefused)
	}
	r, file, err := e.openStored(id)
	if err != nil {
		return err
	}
	defer file.Close()
	if rows == RowsRefused {
		return e.exportRefused(ctx, r, file, name, out)
	}
	return export(ctx, file, file.Size(), name, rows, out)
}

// openStored takes a turn, so that no replacement removes the file between its record and its opening.
func (e *Engine) openStored(id string) (*record, state.File, error) {
	e.turn.Lock()
	defer e.turn.Unlock()
	switch r, err := e.record(id); {
	case err != nil:
		return nil, state.File{}, err
	case r.Receipt.History:
		return nil, state.File{}, usage("batch %s is a history import, which keeps contacts and no rows: use sluice explain to look a number up", id)
	case !r.stored.HasFile:
		return nil, state.File{}, usage("batch %s was undone, and its rows are gone: run its file again with --replace", id)
	default:
		file, err := e.store.OpenFile(r.stored)
		return r, file, err
	}
}

func export(ctx context.Context, tagged io.ReaderAt, size int64, name, rows string, out io.Writer) error {
	file, err := parquet.Open(tagged, size, table.Widest())
	if err != nil {
		return err
	}
	keep, err := chooseRows(ctx, file, rows)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(out, bufferSize)
	switch format, _ := outputFormat(name); {
	case format == formatText:
		err = exportText(ctx, file, keep, buffer)
	case keep != nil:
		err = file.Filter(ctx, buffer, keep)
	default:
		// A copy would pass on, unseen, what the disk has done to the file since.
		if err = file.ReadPages(ctx, nil, nil); err == nil {
			_, err = io.Copy(buffer, io.NewSectionReader(tagged, 0, size))
		}
	}
	if err != nil {
		return err
	}
	return buffer.Flush()
}

var errNoVerdicts = errors.New("the stored file does not end in audit_ok: restore the state folder from a backup")

// chooseRows returns nil for all rows.
func chooseRows(ctx context.Context, tagged *parquet.File, rows string) ([]bool, error) {
	if cmp.Or(rows, RowsAll) == RowsAll {
		return nil, nil
	}
	keep := make([]bool, 0, tagged.Rows)
	err := tagged.Scan(ctx, []int{len(tagged.Columns) - 1}, func(columns []arrow.Array) error {
		ok, isFlag := columns[0].(*array.Boolean)
		if !isFlag {
			return errNoVerdicts
		}
		for row := range ok.Len() {
			keep = append(keep, ok.Value(row) == (rows == RowsOK))
		}
		return nil
	})
	return keep, err
}

func allColumns(file *parquet.File) (positions []int, names []string) {
	for i, c := range file.Columns {
		positions, names = append(positions, i), append(names, c.Name)
	}
	return positions, names
}

// checkExportable refuses at the start what the output could not hold at the end.
func (r *run) checkExportable(file *parquet.File) error {
	if format, err := outputFormat(r.Out); err == nil && format == formatText {
		return checkFitsText(file)
	}
	return nil
}

func checkFitsText(file *parquet.File) error {
	positions, _ := allColumns(file)
	if err := file.CheckFlat(positions...); err != nil {
		return fmt.Errorf("%w: write to a .parquet file", err)
	}
	return nil
}

func exportText(ctx context.Context, file *parquet.File, keep []bool, out io.Writer) error {
	if err := checkFitsText(file); err != nil {
		return err
	}
	positions, names := allColumns(file)
	w := delimited.NewWriter(out)
	if err := w.WriteLine(names...); err != nil {
		return err
	}
	return file.Scan(ctx, positions, func(columns []arrow.Array) error {
		err := w.WriteRows(columns, keep)
		if keep != nil {
			keep = keep[columns[0].Len():]
		}
		return err
	})
}
