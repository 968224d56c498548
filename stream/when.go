package stream

import (
	"context"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/stream/internal/parquet"
)

// pick returns which of a file's rows w picks, or nil for all if w is nil.
func pick(ctx context.Context, w *rules.When, file *parquet.File) ([]bool, error) {
	if w == nil {
		return nil, nil
	}
	positions, err := findColumns(file.Names(), []wantedColumn{namedColumn("when", w.Column, "when.column")})
	if err != nil {
		return nil, err
	}
	picked, picker, done := make([]bool, file.Rows), w.Picker(), 0
	return picked, file.Scan(ctx, positions, func(columns []arrow.Array) error {
		picker(columns[0], picked[done:][:columns[0].Len()])
		done += columns[0].Len()
		return nil
	})
}

// isChosen reports whether a choice of rows has one.
func isChosen(rows string, ok, failed bool) bool {
	return rows == RowsOK && ok || rows == RowsFailed && failed || rows != RowsOK && rows != RowsFailed
}

// storedChoice is [isChosen] for the columns of a stored file, which end in audit_tags and audit_ok.
func storedChoice(rows string, columns []arrow.Array) (func(row int) bool, error) {
	ok, isFlag := columns[len(columns)-1].(*array.Boolean)
	if !isFlag || len(columns) < 2 {
		return nil, errNoVerdicts
	}
	var text []byte
	tags := cell.Format(columns[len(columns)-2])
	return func(row int) bool {
		if rows != RowsFailed || ok.Value(row) {
			return isChosen(rows, ok.Value(row), false)
		}
		text = append(text[:0], ',')
		text = tags(text, row)
		return !strings.HasSuffix(string(text), ","+rules.TagUnsampled)
	}, nil
}

// countRows returns how many rows a target gets. picked is from [pick].
func (t Target) countRows(picked []bool, verdicts *rules.Verdicts, receipt Receipt) (rows int) {
	if picked == nil {
		return map[string]int{RowsAll: receipt.Rows, RowsOK: receipt.OK, RowsFailed: receipt.Rows - receipt.OK - receipt.Tags[rules.TagUnsampled]}[t.Rows]
	}
	for row := range picked {
		if ok, failed := verdicts.Row(row); picked[row] && isChosen(t.Rows, ok, failed) {
			rows++
		}
	}
	return rows
}
