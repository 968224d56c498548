package stream

import (
	"sluice/rules"
	"sluice/stream/internal/output"
)

// countRows returns how many rows a target gets. picked is from [pick].
func (t Target) countRows(picked []bool, verdicts *rules.Verdicts, receipt Receipt) (rows int) {
	if picked == nil {
		return map[string]int{RowsAll: receipt.Rows, RowsOK: receipt.OK, RowsFailed: receipt.Rows - receipt.OK - receipt.Tags[rules.TagUnsampled]}[t.Rows]
	}
	for row := range picked {
		if ok, failed := verdicts.Row(row); picked[row] && output.IsChosen(t.Rows, ok, failed) {
			rows++
		}
	}
	return rows
}
