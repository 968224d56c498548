package blob

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// cleanupTime is how long a failed put may spend on removing its parts, even if its context has ended.
const cleanupTime = 2 * time.Second

// final marks an error that another attempt would only repeat.
func final(err error) error { return backoff.Permanent(err) }

func isFinal(err error) bool {
	_, ok := errors.AsType[*backoff.PermanentError](err)
	return ok
}

// retry calls work until it succeeds or its error is final. The pauses add up to about 20 seconds,
// which outlasts the failover of a name node.
func retry(ctx context.Context, explain func(error) error, work func() error) error {
	var last error // from before ctx ended
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: 5 * time.Second}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := work()
		switch {
		case err == nil || ctx.Err() != nil:
		case errors.Is(err, errAbsent):
			err = final(err)
		case !isFinal(err):
			err = explain(err)
			last = err
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(10), backoff.WithMaxElapsedTime(3*stallTime))
	if err == nil || ctx.Err() == nil {
		return err
	}
	if last != nil {
		return fmt.Errorf("%w, after: %w", ctx.Err(), last)
	}
	return ctx.Err()
}
