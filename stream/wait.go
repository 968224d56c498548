package stream

import (
	"context"
	"log/slog"
	"time"
)

// Sleep returns early, with its error, if ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

// Insist repeats a step of a way in until it succeeds or ctx ends. It logs each failure as what.
func Insist(ctx context.Context, what string, try func() error) error {
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, 10*time.Second) {
		err := try()
		if err == nil || ctx.Err() != nil {
			return err
		}
		slog.Warn(what+", and will be tried again", "error", err)
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
	}
}
