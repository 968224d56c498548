package blob

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetriesEndAndKeepTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := errors.New("down")
		same, fail := func(err error) error { return err }, func() error { return down }
		start := time.Now()
		if err := retry(t.Context(), same, fail); !errors.Is(err, down) || time.Since(start) < 14*time.Second || time.Since(start) > 28*time.Second {
			t.Errorf("it gave %v after %v", err, time.Since(start))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := retry(ctx, same, fail); !errors.Is(err, down) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("at a deadline it gave %v", err)
		}
		start = time.Now()
		if err := retry(t.Context(), final, fail); !errors.Is(err, down) || time.Since(start) > 0 {
			t.Errorf("a final error gave %v after %v", err, time.Since(start))
		}
	})
}
