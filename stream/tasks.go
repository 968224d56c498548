package stream

import (
	"context"
	"sync"

	"sluice/sinks"
)

// A dispatcher knows what this process is delivering. Nothing in it outlives the process.
type dispatcher struct {
	ctx     context.Context
	stop    func()
	running sync.WaitGroup

	mu     sync.Mutex
	tasks  map[string]*task // by the delivery's key
	sinks  map[string]*sinks.Sink
	logins map[string]string // the URLs that users gave, by their form without a password
	ended  chan struct{}     // closed and made anew when a task ends
	// expired has, for each target, the date before which its loads have been marked for removal.
	expired map[string]string
}

// A task is a delivery that is being loaded, amended or removed.
type task struct {
	batch, sink string
	// cause is the batch whose run waits for it: another one, if it is removed for keep_days.
	cause string
	// kind is [StatusDelivering], [StatusAmending] or [StatusRemoving].
	kind       string
	job        *sinks.Job
	cancel     func()
	amendments *amender
	// thenDispatch means that more is wanted of the delivery than this task does. It needs the turn.
	thenDispatch bool
}

func newDispatcher() *dispatcher {
	c := &dispatcher{tasks: map[string]*task{}, sinks: map[string]*sinks.Sink{}, logins: map[string]string{}, expired: map[string]string{}, ended: make(chan struct{})}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// find returns a delivery's task or nil, and whether the batch has any.
func (c *dispatcher) find(batch, key string) (_ *task, busy bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found := c.tasks[key]; found != nil {
		return found, true
	}
	return nil, c.any(func(x *task) bool { return x.batch == batch })
}

// busy returns, if anything runs for a batch, what tells of the next task's end.
func (c *dispatcher) busy(batch string) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.any(func(x *task) bool { return x.batch == batch || x.cause == batch }) {
		return c.ended
	}
	return nil
}

func (c *dispatcher) moving() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.any(func(x *task) bool { return x.job.Progress().Waiting == "" })
}

func (c *dispatcher) cancelLoads(batch string, unwanted func(key string) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, x := range c.tasks {
		if x.batch == batch && x.kind != StatusRemoving && unwanted(key) {
			x.cancel()
		}
	}
}

func (c *dispatcher) any(is func(*task) bool) bool {
	for _, x := range c.tasks {
		if is(x) {
			return true
		}
	}
	return false
}

// put adds a task, or with nil ends one.
func (c *dispatcher) put(key string, x *task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tasks[key] = x
	if x == nil {
		delete(c.tasks, key)
		close(c.ended)
		c.ended = make(chan struct{})
	}
}

// sink returns the one that is at work under this name, or nil. All its jobs must share its bucket.
func (c *dispatcher) sink(name string) *sinks.Sink {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.any(func(x *task) bool { return x.sink == name }) {
		return c.sinks[name]
	}
	return nil
}

// lastSink returns nil if none has been at work under this name.
func (c *dispatcher) lastSink(name string) *sinks.Sink {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sinks[name]
}

func (c *dispatcher) setSink(name string, s *sinks.Sink) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.sinks[name]; old != nil {
		s.Succeed(old)
	}
	c.sinks[name] = s
}

func (c *dispatcher) remember(url string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if address, err := sinks.ParseAddress(url); err == nil && address.HasPassword() {
		c.logins[address.String()] = url
	}
}

func (c *dispatcher) login(public string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.logins[public]
}
