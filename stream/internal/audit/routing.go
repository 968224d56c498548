package audit

import (
	"context"
	"slices"

	"sluice/rules"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/table"
)

// needsVerdicts reports whether a route chooses its rows by a column that the audit appends.
func (r *run) needsVerdicts(route settings.Route) bool {
	return route.When != nil && column.HasName(r.profile.Appended(), route.When.Column)
}

// pick finds the rows that match the routes' conditions. A tagged file serves the routes that need the verdicts, and the input the others.
func (r *run) pick(ctx context.Context, in *prepared, file *parquet.File, tagged bool) (err error) {
	for i, route := range r.routes {
		if err == nil && r.needsVerdicts(route) == tagged {
			in.picked[i], err = output.Pick(ctx, route.When, file)
		}
	}
	return err
}

func (r *run) pickTagged(ctx context.Context, in *prepared) error {
	if !slices.ContainsFunc(r.routes, r.needsVerdicts) {
		return nil
	}
	file, err := parquet.Open(in.draft, in.draft.Size(), table.Widest())
	if err != nil {
		return err
	}
	return r.pick(ctx, in, file, true)
}

// countRows returns how many rows a target gets, from its choice of rows and the result of [output.Pick].
func countRows(rows string, picked []bool, verdicts *rules.Verdicts, receipt batch.Receipt) (count int) {
	if picked == nil {
		return map[string]int{
			output.RowsAll: receipt.Rows, output.RowsOK: receipt.OK, output.RowsFailed: failedRows(receipt), output.RowsUnsampled: receipt.Tags[rules.TagUnsampled],
		}[rows]
	}
	for row := range picked {
		if ok, failed := verdicts.Row(row); picked[row] && output.IsChosen(rows, ok, failed) {
			count++
		}
	}
	return count
}

// countUnrouted counts the ok rows that match none of the targets for ok rows. Without such a target, it returns zero.
func (r *run) countUnrouted(in *prepared, verdicts *rules.Verdicts) (count int) {
	var picks [][]bool
	for i, route := range r.routes {
		if !output.IsChosen(route.Rows, true, false) {
			continue
		} else if in.picked[i] == nil {
			return 0
		}
		picks = append(picks, in.picked[i])
	}
	for row := 0; picks != nil && row < in.rows; row++ {
		if ok, _ := verdicts.Row(row); ok && !slices.ContainsFunc(picks, func(picked []bool) bool { return picked[row] }) {
			count++
		}
	}
	return count
}
