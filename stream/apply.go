package stream

import (
	"context"

	"sluice/stream/internal/convert"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/input"
)

type (
	// ApplyOptions name a table and its key, for [Engine.Apply].
	ApplyOptions = deliver.ApplyOptions
	// Applied is what has become of a diff.
	Applied = deliver.Applied
	// DiffProgress is how far a diff has been applied.
	DiffProgress = deliver.DiffProgress
	// RefusedRow is a row of a diff that the table would not take.
	RefusedRow = deliver.RefusedRow
)

// The values of an [Applied]'s Status.
const (
	ApplyDone       = deliver.ApplyDone
	ApplyIncomplete = deliver.ApplyIncomplete // all rows but the refused ones are applied
	ApplyUndecided  = deliver.ApplyUndecided  // nothing was written
)

// CheckApply reports what is wrong with the options of [Engine.Apply], so that no file is sent in vain.
func (e *Engine) CheckApply(o ApplyOptions) error {
	_, err := e.dispatcher.RouteOfDiff(o)
	return err
}

// Apply applies what [Diff] has written to a table that sluice loads no batches into, at the pace of its sink.
// It returns when it has finished or ctx has ended. The same call then resumes, and applies no row twice.
func (e *Engine) Apply(ctx context.Context, a Arrival, o ApplyOptions) (applied Applied, _ error) {
	route, err := e.dispatcher.RouteOfDiff(o)
	if err != nil {
		return applied, err
	}
	newFile := func() (input.TempFile, error) { return e.repo.Store.NewDraft() }
	err = convert.ReadChanges(ctx, a, o, e.config.Limits, newFile, func(changes deliver.Changes) (err error) {
		applied, err = e.dispatcher.Apply(ctx, route, o, changes)
		return err
	})
	return applied, err
}
