package audit

import (
	"context"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/deliver"
)

// Unattended returns the options for a batch that its source submits again after any failure that is not the sender's.
// Such a failure is not observed, and the batch does not repeat a login that a sink has refused.
//
// beforeCommit is called when the batch has been read, and the batch before it has ended. If it fails, nothing is recorded.
func Unattended(o batch.BatchOptions, beforeCommit func() error) RunOptions {
	return RunOptions{BatchOptions: o, beforeCommit: beforeCommit}
}

func (o RunOptions) isUnattended() bool { return o.beforeCommit != nil }

// checkTargets asks each target whether it can take the batch.
func (r *run) checkTargets(ctx context.Context, in *prepared, record *batch.Record) error {
	candidate := deliver.Candidate{
		ID: record.ID(), PhoneColumn: r.profile.Phone.Column, Columns: in.columns, Optional: record.SharedKeys,
		FirstValues: func(name string) ([]string, error) { return in.firstValues(ctx, name) },
	}
	for _, route := range r.routes {
		check := func() error { return r.dispatcher.Preflight(ctx, route, candidate, r.DryRun) }
		var err error
		if r.isUnattended() {
			err = r.logins.Do(route.Sink, check)
		} else {
			err = check()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
