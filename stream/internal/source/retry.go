package source

import (
	"context"
	"log/slog"
	"time"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/retry"
)

// retry repeats a step until it succeeds or ctx ends, and calls waits with each failure's reason.
// A step that fails may ask for a pause of some length. A reload of the settings ends any pause.
func (r *Runner) retry(ctx context.Context, in Input, waits func(reason string), step func() (pause time.Duration, _ error)) error {
	var pauses retry.Pauses
	for logged := ""; ; {
		engine := r.engine()
		pause, err := step()
		if err == nil || ctx.Err() != nil {
			return err
		}
		reason := "to be tried again: " + fault.Message(err)
		waits(reason)
		if reason != logged {
			slog.Warn("a batch waits", "batch", in.Options().Batch, "reason", reason)
			logged = reason
		}
		if err := pauses.Wait(ctx, pause, func() bool { return r.engine() != engine }); err != nil {
			return err
		}
	}
}
