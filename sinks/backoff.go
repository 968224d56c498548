package sinks

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// The shortest and the longest wait before a new connection.
const (
	firstBackoff = 50 * time.Millisecond
	lastBackoff  = 5 * time.Second
)

// newBackoff returns waits that double from first to last. Jitter keeps jobs that failed together from retrying together.
func newBackoff(first, last time.Duration) backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: first, MaxInterval: last, Multiplier: 2, RandomizationFactor: 0.2}
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err()
}
