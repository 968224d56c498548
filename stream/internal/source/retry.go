package source

import (
	"context"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"

	"sluice/stream/internal/fault"
)

// A Polled input is one that its source finds again at every poll, until it has its last answer.
// If a step fails, the runner calls Postpone and leaves the retry to the next poll.
type Polled interface {
	Postpone(ctx context.Context, reason error)
}

// isFinal reports whether a failure to open or audit an input is the sender's answer. If not, the input is tried again.
func isFinal(in Input, err error, opened bool) bool {
	if _, ok := in.(Polled); !ok {
		return true
	}
	// Before the input is open, a usage error is about the source's own settings.
	kind := fault.Classify(err).Kind
	return kind == fault.Refused || opened && kind != fault.Failed
}

// retry repeats a step until it succeeds or ctx ends, and logs each failure. A [Polled] input gets one attempt.
func retry(ctx context.Context, in Input, failure string, step func() error) error {
	if in, ok := in.(Polled); ok {
		err := step()
		if err != nil {
			in.Postpone(ctx, err)
		}
		return err
	}
	delays := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: 10 * time.Second, RandomizationFactor: 0.25}
	warn := func(err error, _ time.Duration) { slog.Warn(failure+", and will be tried again", "error", err) }
	_, err := backoff.Retry(ctx, func() (any, error) { return nil, step() }, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(0), backoff.WithNotify(warn))
	return err
}
