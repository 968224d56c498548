package stream

import (
	"context"
	"errors"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"sluice/rules"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// When picks rows by a column's text, in any letter case and without spaces around it. A null is "".
type When struct {
	Column string   `json:"column"           yaml:"column"`
	In     []string `json:"in,omitempty"     yaml:"in"`
	NotIn  []string `json:"not_in,omitempty" yaml:"not_in"`
}

func (w *When) validate() error {
	if w != nil && (w.Column == "" || (len(w.In) == 0) == (len(w.NotIn) == 0)) {
		return errors.New("when needs a column, and either in or not_in, as in {column: channel, in: [ivr]}")
	}
	return nil
}

// match returns which of a file's rows w picks, or nil for all if w is nil.
func (w *When) match(ctx context.Context, file *parquet.File) ([]bool, error) {
	if w == nil {
		return nil, nil
	}
	_, header := allColumns(file)
	positions, err := findColumns(header, []wantedColumn{namedColumn("when", w.Column, "when.column")})
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, value := range append(w.In[:len(w.In):len(w.In)], w.NotIn...) {
		listed[strings.ToLower(strings.TrimSpace(value))] = true
	}
	var text []byte
	picked := make([]bool, 0, file.Rows)
	err = file.Scan(ctx, positions, func(columns []arrow.Array) error {
		format := table.Format(columns[0])
		for row := range columns[0].Len() {
			text = format(text[:0], row)
			picked = append(picked, listed[strings.ToLower(strings.TrimSpace(string(text)))] == (len(w.In) > 0))
		}
		return nil
	})
	return picked, err
}

// wants reports whether a target gets a row that its when picks.
func (t Target) wants(ok bool) bool { return t.Rows == RowsAll || ok == (t.Rows == RowsOK) }

// countRows returns how many rows a target gets. picked is from [When.match].
func (t Target) countRows(picked []bool, verdicts *rules.Verdicts, receipt Receipt) (rows int) {
	if picked == nil {
		return map[string]int{RowsAll: receipt.Rows, RowsOK: receipt.OK, RowsFailed: receipt.Rows - receipt.OK}[t.Rows]
	}
	ok := verdicts.OK(0, receipt.Rows).(*array.Boolean)
	for row := range picked {
		if picked[row] && t.wants(ok.Value(row)) {
			rows++
		}
	}
	return rows
}
