package retry

import (
	"context"
	"time"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 10 * time.Second
)

// Pauses are the growing pauses between the attempts at one step. The zero value is ready for use.
type Pauses struct{ last time.Duration }

// Wait makes the next pause, which lasts at least atLeast. It fails if ctx ends.
// If reloaded reports true, the pause ends early, and the next one is short again.
func (p *Pauses) Wait(ctx context.Context, atLeast time.Duration, reloaded func() bool) error {
	p.last = min(max(2*p.last, firstPause), longestPause)
	for left := max(p.last, atLeast); left > 0 && ctx.Err() == nil; left -= firstPause {
		select {
		case <-ctx.Done():
		case <-time.After(firstPause):
		}
		if reloaded() {
			p.last = 0
			break
		}
	}
	return ctx.Err()
}
