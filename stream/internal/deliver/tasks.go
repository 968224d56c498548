package deliver

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"sluice/sinks"
	"sluice/stream/internal/batch"
)

// A job is a [sinks.Job] in this process, or on a cluster's loader.
type job interface {
	Done() <-chan struct{}
	Wait() error
	Progress() sinks.Progress
}

// A task is one running job: a load, an amendment or a removal of a delivery, the search of a table, or a diff.
type task struct {
	key, batch, sink string
	kind             string // delivering, amending or removing, or else searching, also for a diff
	// cause is the batch whose run waits for the task. For a removal under keep_days, it is the newer batch.
	cause   string
	journal *journal // nil for a search or a diff
	job     job
	cancel  func()
	// thenLoads means that loads may start when the task has ended. The commit lock guards it.
	thenLoads bool
	// waitingSince is when the job was first seen waiting, or zero. The table's lock guards it.
	waitingSince time.Time
	// diff is set if the job applies one. The table's lock guards it.
	diff *DiffProgress
}

// A failure says when something that has failed is tried again.
type failure struct {
	waits *backoff.ExponentialBackOff
	retry time.Time // zero for never
}

// A taskTable holds what this process is delivering. Nothing in it outlives the process.
type taskTable struct {
	ctx     context.Context
	stop    func()
	running sync.WaitGroup
	// expired has, for each target, the date before which its loads are marked for removal. The commit lock guards it.
	expired map[string]string
	// loaders runs the deliveries' jobs on a cluster's leader, and is nil elsewhere. Searches always run in this process.
	loaders *Loaders

	mu        sync.Mutex
	searching map[string]bool // the searches that run, and their steps that do
	failures  map[string]*failure
	paces     map[string]sinks.Settings // from the last reload of the configuration
	byKey     map[string]*task          // by the delivery's key
	sinks     map[string]*sinks.Sink
	logins    map[string]string // the URLs that users gave, by their form without a password
	ended     chan struct{}     // closed and replaced when a task ends
}

func newTaskTable() *taskTable {
	ctx, stop := context.WithCancel(context.Background())
	return &taskTable{
		ctx: ctx, stop: stop, expired: map[string]string{},
		searching: map[string]bool{}, failures: map[string]*failure{},
		byKey: map[string]*task{}, sinks: map[string]*sinks.Sink{}, logins: map[string]string{}, ended: make(chan struct{}),
	}
}

func (tt *taskTable) add(t *task) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	tt.byKey[t.key] = t
}

func (tt *taskTable) remove(t *task) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	delete(tt.byKey, t.key)
	tt.signalLocked()
}

func (tt *taskTable) signalLocked() {
	close(tt.ended)
	tt.ended = make(chan struct{})
}

// anyEnd returns a channel that is closed when the next task or search ends.
func (tt *taskTable) anyEnd() <-chan struct{} {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return tt.ended
}

// setSearching marks a search, or a step of one, as running or as ended, and reports whether that is a change.
func (tt *taskTable) setSearching(key string, running bool) (changed bool) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	changed = tt.searching[key] != running
	if running {
		tt.searching[key] = true
	} else {
		delete(tt.searching, key)
		tt.signalLocked()
	}
	return changed
}

func (tt *taskTable) isSearching(key string) bool {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return tt.searching[key]
}

// waiting returns why a task's job waits and for how long it has, or "".
func (tt *taskTable) waiting(t *task) (reason string, _ time.Duration) {
	reason = t.job.Progress().Waiting
	tt.mu.Lock()
	defer tt.mu.Unlock()
	if reason == "" {
		t.waitingSince = time.Time{}
		return "", 0
	} else if t.waitingSince.IsZero() {
		t.waitingSince = time.Now()
	}
	return reason, max(time.Since(t.waitingSince), 1)
}

// failed schedules a retry. A refused login is never retried unaided, because that could lock the account.
func (tt *taskTable) failed(key string, err error) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	f := tt.failures[key]
	if f == nil {
		f = &failure{waits: &backoff.ExponentialBackOff{InitialInterval: 2 * time.Second, MaxInterval: time.Minute, Multiplier: 2, RandomizationFactor: 0.2}}
		tt.failures[key] = f
	}
	f.retry = time.Now().Add(f.waits.NextBackOff())
	if errors.Is(err, sinks.ErrLogin) {
		f.retry = time.Time{}
	}
}

func (tt *taskTable) forgetFailure(key string) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	delete(tt.failures, key)
}

// isDue reports whether it is time to try something again. What has not failed in this process is due at once.
func (tt *taskTable) isDue(key string) bool {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	f := tt.failures[key]
	return f == nil || !f.retry.IsZero() && time.Now().After(f.retry)
}

func (tt *taskTable) repace(paces map[string]sinks.Settings) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	tt.paces = paces
	for name, pace := range paces {
		if sink := tt.sinks[name]; sink != nil {
			sink.Repace(pace)
		}
	}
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
	return found, found != nil || tt.anyLocked(func(t *task) bool { return t.batch == id })
}

// nextEnd returns a channel that is closed when any task ends, or nil if no task runs for the batch.
func (tt *taskTable) nextEnd(id string) <-chan struct{} {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	if tt.anyLocked(func(t *task) bool { return t.batch == id || t.cause == id }) {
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
		if t.batch == id && t.kind != batch.StatusRemoving && unwanted(key) {
			t.cancel()
		}
	}
}

func (tt *taskTable) hasTasks(sink string) bool {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return tt.anyLocked(func(t *task) bool { return t.sink == sink })
}

// activeSink returns the sink with this name if it has a job in this process, or else nil.
func (tt *taskTable) activeSink(name string) *sinks.Sink {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	if tt.anyLocked(func(t *task) bool { _, local := t.job.(*sinks.Job); return local && t.sink == name }) {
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
	if pace, reloaded := tt.paces[name]; reloaded { // the task that made s may have older settings
		s.Repace(pace)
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
