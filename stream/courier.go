package stream

import (
	"context"
	"sync"

	"sluice/sinks"
)

// A courier knows what this process is delivering. Nothing in it outlives the process.
type courier struct {
	ctx     context.Context
	stop    func()
	running sync.WaitGroup

	mu      sync.Mutex
	errands map[string]*errand // by the delivery's key
	sinks   map[string]*sinks.Sink
	logins  map[string]string // the URLs that users gave, by their form without a password
	ended   chan struct{}     // closed and made anew when an errand ends
	// expired has, for each target, the date before which its loads have been marked for removal.
	expired map[string]string
}

// An errand is a delivery that is being loaded, amended or removed.
type errand struct {
	batch, sink string
	// cause is the batch whose run waits for it: another one, if it is removed for keep_days.
	cause string
	// task is [StatusDelivering], [StatusAmending] or [StatusRemoving].
	task       string
	job        *sinks.Job
	cancel     func()
	amendments *amender
	// thenDispatch means that more is wanted of the delivery than this errand does. It needs the turn.
	thenDispatch bool
}

func newCourier() *courier {
	c := &courier{errands: map[string]*errand{}, sinks: map[string]*sinks.Sink{}, logins: map[string]string{}, expired: map[string]string{}, ended: make(chan struct{})}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// find returns a delivery's errand or nil, and whether the batch has any.
func (c *courier) find(batch, key string) (_ *errand, busy bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found := c.errands[key]; found != nil {
		return found, true
	}
	return nil, c.any(func(x *errand) bool { return x.batch == batch })
}

// busy returns, if anything runs for a batch, what tells of the next errand's end.
func (c *courier) busy(batch string) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.any(func(x *errand) bool { return x.batch == batch || x.cause == batch }) {
		return c.ended
	}
	return nil
}

func (c *courier) moving() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.any(func(x *errand) bool { return x.job.Progress().Waiting == "" })
}

func (c *courier) cancelLoads(batch string, unwanted func(key string) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, x := range c.errands {
		if x.batch == batch && x.task != StatusRemoving && unwanted(key) {
			x.cancel()
		}
	}
}

func (c *courier) any(is func(*errand) bool) bool {
	for _, x := range c.errands {
		if is(x) {
			return true
		}
	}
	return false
}

// put adds an errand, or with nil ends one.
func (c *courier) put(key string, x *errand) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.errands[key] = x
	if x == nil {
		delete(c.errands, key)
		close(c.ended)
		c.ended = make(chan struct{})
	}
}

// sink returns the one that is at work under this name, or nil. All its jobs must share its bucket.
func (c *courier) sink(name string) *sinks.Sink {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.any(func(x *errand) bool { return x.sink == name }) {
		return c.sinks[name]
	}
	return nil
}

// lastSink returns nil if none has been at work under this name.
func (c *courier) lastSink(name string) *sinks.Sink {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sinks[name]
}

func (c *courier) setSink(name string, s *sinks.Sink) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.sinks[name]; old != nil {
		s.Succeed(old)
	}
	c.sinks[name] = s
}

func (c *courier) remember(url string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if address, err := sinks.ParseAddress(url); err == nil && address.HasPassword() {
		c.logins[address.String()] = url
	}
}

func (c *courier) login(public string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.logins[public]
}
