package users

import (
	"hash/maphash"
	"sync"
	"time"
)

// A Throttle allows each key a burst of attempts, and then one for each interval. It is safe for concurrent use.
//
// Keys are hashed into a table of fixed size. Unlike in a cache, a flood of new keys cannot push out the count of another.
// Two keys that share a slot share its allowance.
type Throttle struct {
	burst    int
	interval time.Duration
	seed     maphash.Seed
	start    time.Time

	mu sync.Mutex
	// refilled says, from start, when each slot has its whole burst again.
	refilled [1 << 16]time.Duration
}

// NewThrottle returns a throttle that has seen no attempt.
func NewThrottle(burst int, interval time.Duration) *Throttle {
	return &Throttle{burst: burst, interval: interval, seed: maphash.MakeSeed(), start: time.Now()}
}

// Take counts an attempt and returns zero, or returns how long the key must wait.
func (t *Throttle) Take(key string) (wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, slot := time.Since(t.start), t.slot(key)
	refilled := max(*slot, now) + t.interval
	if wait = refilled - now - time.Duration(t.burst)*t.interval; wait > 0 {
		return wait
	}
	*slot = refilled
	return 0
}

// Refund takes back an attempt that should not count. Attempts are counted first, so that parallel ones cannot pass the limit.
func (t *Throttle) Refund(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*t.slot(key) -= t.interval
}

func (t *Throttle) slot(key string) *time.Duration {
	return &t.refilled[maphash.String(t.seed, key)%uint64(len(t.refilled))]
}
