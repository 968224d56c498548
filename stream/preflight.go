package stream

import (
	"context"
	"errors"

	"sluice/sinks"
	"sluice/stream/internal/fault"
)

// preflight refuses a batch that a target cannot take. It runs outside the
// turn, so that a slow database holds up no other batch.
func (r *run) preflight(ctx context.Context, in *prepared, batch record) error {
	if len(r.routes) == 0 {
		return nil
	}
	r.commitLock.Lock()
	_, replay, err := r.checkReplayOrReplace(batch)
	r.commitLock.Unlock()
	if err != nil || replay {
		return err
	}
	controls, err := r.controls()
	if err != nil {
		return err
	}
	for _, target := range r.routes {
		columns, err := r.settings.shapeColumns(ctx, target, r.profile.Phone.Column, in.columns)
		if err != nil {
			return err
		}
		create := !r.DryRun && !controls[target.Sink].PausedAt(r.now())
		switch err := sinks.Preflight(ctx, target.settings, r.newLoad(target, batch.Receipt.Batch, columns), create); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.As(err, new(sinks.Misfit)):
			return fault.Refusef("%s: %w", target.Sink, err)
		case err != nil && !errors.Is(err, sinks.ErrUnreachable): // the load will wait for one that is down
			return fault.Usagef("%v: %v (nothing was recorded, and sluice sink check tests the sink)", target, err)
		}
	}
	return nil
}
