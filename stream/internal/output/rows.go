package output

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// The choices of rows to write. No choice means all rows.
const (
	RowsAll       = "all"
	RowsOK        = "ok"
	RowsFailed    = "failed"
	RowsUnsampled = rules.TagUnsampled
	RowsRefused   = "refused" // those that a database would not take
)

// Choices names those that [CheckRows] accepts, for a message.
const Choices = RowsAll + ", " + RowsOK + ", " + RowsFailed + " or " + RowsUnsampled

// CheckRows refuses any choice but [Choices].
func CheckRows(rows string) error {
	if !slices.Contains([]string{"", RowsAll, RowsOK, RowsFailed, RowsUnsampled}, rows) {
		return fault.Usagef("--rows is %q: it must be %s", rows, Choices)
	}
	return nil
}

// IsChosen reports whether a choice includes a row. An unsampled row is neither ok nor failed.
func IsChosen(rows string, ok, failed bool) bool {
	switch rows {
	case RowsOK:
		return ok
	case RowsFailed:
		return failed
	case RowsUnsampled:
		return !ok && !failed
	}
	return true
}

// ErrNoVerdicts means that a stored file lacks the audit's columns.
var ErrNoVerdicts = errors.New("the stored file does not end in audit_ok: restore the state folder from a backup")

// Chooser returns [IsChosen] for each row of some columns, which must end in audit_tags and audit_ok.
func Chooser(rows string, columns []arrow.Array) (func(row int) bool, error) {
	ok, isFlag := columns[len(columns)-1].(*array.Boolean)
	if !isFlag || len(columns) < 2 {
		return nil, ErrNoVerdicts
	}
	var text []byte
	tags := cell.Format(columns[len(columns)-2])
	return func(row int) bool {
		if rows != RowsFailed && rows != RowsUnsampled || ok.Value(row) {
			return IsChosen(rows, ok.Value(row), false)
		}
		text = tags(append(text[:0], ','), row)
		return IsChosen(rows, false, !bytes.HasSuffix(text, []byte(","+rules.TagUnsampled)))
	}, nil
}

// Pick returns which rows of a file match a target's "when" condition. If w is nil it returns nil, which means all rows.
func Pick(ctx context.Context, w *rules.When, file *parquet.File) ([]bool, error) {
	if w == nil {
		return nil, nil
	}
	positions, err := column.Find(file.Names(), column.Named("when", w.Column, "when.column"))
	if err != nil {
		return nil, err
	}
	if err := file.CheckFlat(positions...); err != nil {
		return nil, err
	}
	picked, picker, done := make([]bool, file.Rows), w.Picker(), 0
	return picked, file.Scan(ctx, positions, func(columns []arrow.Array) error {
		picker(columns[0], picked[done:][:columns[0].Len()])
		done += columns[0].Len()
		return nil
	})
}

// An Export says which rows of a tagged file to write, and in which format.
type Export struct {
	Name    string // its extension names the format
	Rows    string
	Writing formats.Writing
}

// Target returns the format to write.
func (e Export) Target() (formats.Target, error) { return e.Writing.For(e.Name) }

// AllRows reports whether no row is left out.
func (e Export) AllRows() bool { return e.Rows == "" || e.Rows == RowsAll }

// Write writes the chosen rows of a tagged file to out.
func (e Export) Write(ctx context.Context, tagged *parquet.File, out io.Writer) error {
	target, err := e.Target()
	if err != nil {
		return err
	}
	if e.AllRows() {
		return target.Export(ctx, out, tagged, nil)
	}
	keep, err := Choose(ctx, e.Rows, tagged)
	if err != nil {
		return err
	}
	return target.Export(ctx, out, tagged, keep)
}

// Choose returns [IsChosen] for each row of a tagged file.
func Choose(ctx context.Context, rows string, tagged *parquet.File) ([]bool, error) {
	keep := make([]bool, 0, tagged.Rows)
	err := tagged.Scan(ctx, tagged.Positions()[max(len(tagged.Columns)-2, 0):], func(columns []arrow.Array) error {
		chosen, err := Chooser(rows, columns)
		for row := 0; err == nil && row < columns[0].Len(); row++ {
			keep = append(keep, chosen(row))
		}
		return err
	})
	return keep, err
}

// WriteDraft is [Export.Write] for a Parquet file that is not open yet.
func (e Export) WriteDraft(ctx context.Context, tagged *state.Draft, out io.Writer) error {
	file, err := parquet.Open(tagged, tagged.Size(), table.Widest())
	if err != nil {
		return err
	}
	return e.Write(ctx, file, out)
}
