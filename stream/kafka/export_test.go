package kafka

import "time"

// Accelerate shortens the consumer's check interval. It must be called before Run.
// The function that it returns makes the open batches older, and returns when that has taken effect.
func (c *Consumer) Accelerate() (age func(time.Duration)) {
	skipped := make(chan time.Duration)
	c.checkInterval = 10 * time.Millisecond
	c.since = func(start time.Time) time.Duration {
		select {
		case d := <-skipped:
			return time.Since(start) + d
		default:
			return time.Since(start)
		}
	}
	return func(d time.Duration) {
		skipped <- d
		skipped <- 0 // received after the step that applies d
	}
}
