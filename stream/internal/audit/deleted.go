package audit

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/column"
	"sluice/stream/internal/diff"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/repo"
)

// checkDeleted refuses a diff that has deleted rows. Its column of changes has the usual name, or else is the
// last that the file was written with. Looking at every column would slow every audit.
func (r *run) checkDeleted(ctx context.Context, list *input.Table, file *parquet.File) error {
	isLast := true
	for at, c := range slices.Backward(file.Columns) {
		mayBe := column.SameName(c.Name, diff.DefaultColumn) || isLast && !r.isReplaced(c.Name)
		isLast = isLast && (r.isReplaced(c.Name) || slices.Contains(list.SharedKeys, c.Name))
		if !mayBe || c.Type == nil || c.Type.ID() != arrow.STRING {
			continue
		}
		switch deleted, err := diff.Deletes(ctx, file, at); {
		case err != nil:
			return err
		case deleted > 0:
			return fault.Code("diff_with_deletions").Refusef("it is a diff, whose column %q marks %s as deleted, and those must not be called: write it with sluice diff --only insert,update. "+
				"If the column means something else, leave it out with sluice convert --drop", redact.Excerpt(c.Name), repo.Plural(deleted, "row"))
		}
	}
	return nil
}
