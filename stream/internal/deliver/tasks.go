package deliver

import (
	"context"
	"sync"

	"sluice/sinks"
	"sluice/stream/internal/batch"
)

// A task is one running load, amendment or removal of a delivery.
type task struct {
	kind string // delivering, amending or removing
	// cause is the batch whose run waits for the task. For a removal under keep_days, it is the newer batch.
	cause   string
	journal *journal
	job     *sinks.Job
	cancel  func()
	// dispatchAgain means that the record changed while the task ran. The commit lock guards it.
	dispatchAgain bool
}

// A taskTable holds what this process is delivering. Nothing in it outlives the process.
type taskTable struct {
	ctx     context.Context
	stop    func()
	running sync.WaitGroup
	// expired has, for each target, the date before which its loads are marked for removal. The commit lock guards it.
	expired map[string]string

	mu     sync.Mutex
	byKey  map[string]*task // by the delivery's key
	sinks  map[string]*sinks.Sink
	logins map[string]string // the URLs that users gave, by their form without a password
	ended  chan struct{}     // closed and replaced when a task ends
}

func newTaskTable() *taskTable {
	ctx, stop := context.WithCancel(context.Background())
	return &taskTable{
		ctx: ctx, stop: stop, expired: map[string]string{},
		byKey: map[string]*task{}, sinks: map[string]*sinks.Sink{}, logins: map[string]string{}, ended: make(chan struct{}),
	}
}

func (tt *taskTable) add(t *task) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	tt.byKey[t.journal.key] = t
}

func (tt *taskTable) remove(t *task) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	delete(tt.byKey, t.journal.key)
	close(tt.ended)
	tt.ended = make(chan struct{})
}

// anyLocked reports whether any task matches. tt.mu must be held.
func (tt *taskTable) anyLocked(matches func(*task) bool) bool {
	for _, t := range tt.byKey {
		if matches(t) {
			return true
		}
	}
	return false
}

// find returns a delivery's task or nil, and whether the batch has any task.
func (tt *taskTable) find(id, key string) (_ *task, busy bool) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	found := tt.byKey[key]
	return found, found != nil || tt.anyLocked(func(t *task) bool { return t.journal.batch == id })
}

// nextEnd returns a channel that is closed when any task ends, or nil if no task runs for the batch.
func (tt *taskTable) nextEnd(id string) <-chan struct{} {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	if tt.anyLocked(func(t *task) bool { return t.journal.batch == id || t.cause == id }) {
		return tt.ended
	}
	return nil
}

// moving reports whether any task is making progress.
func (tt *taskTable) moving() bool {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return tt.anyLocked(func(t *task) bool { return t.job.Progress().Waiting == "" })
}

func (tt *taskTable) cancelLoads(id string, unwanted func(key string) bool) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	for key, t := range tt.byKey {
		if t.journal.batch == id && t.kind != batch.StatusRemoving && unwanted(key) {
			t.cancel()
		}
	}
}

// activeSink returns the sink with this name if it has a task, or else nil.
func (tt *taskTable) activeSink(name string) *sinks.Sink {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	if tt.anyLocked(func(t *task) bool { return t.journal.route.Sink == name }) {
		return tt.sinks[name]
	}
	return nil
}

// lastSink returns the sink that last had a task under this name, or nil.
func (tt *taskTable) lastSink(name string) *sinks.Sink {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return tt.sinks[name]
}

func (tt *taskTable) setSink(name string, s *sinks.Sink) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	if old := tt.sinks[name]; old != nil {
		s.Succeed(old)
	}
	tt.sinks[name] = s
}

func (tt *taskTable) setLogin(public, url string) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	tt.logins[public] = url
}

func (tt *taskTable) login(public string) string {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return tt.logins[public]
}
