package sinks

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"sluice/sinks/internal/pace"
)

// A Reading is what a sink's health check sees of its database.
type Reading = pace.Reading

// The values of [Reading.Others].
const (
	OthersNone    = pace.OthersNone
	OthersActive  = pace.OthersActive
	OthersUnknown = pace.OthersUnknown
)

// health paces a sink's jobs by the state of its database. It connects them and the probe to a [pace.Controller].
// It limits time rather than rows, so it needs to know nothing about the machine or the table.
type health struct {
	settings        Settings
	trace           *trace
	calls, inFlight atomic.Int64 // the jobs' database calls

	mu       sync.Mutex
	jobs     int    // zero if health is not watched
	stop     func() // stops the probe, which runs while there are jobs
	pace     *pace.Controller
	probed   chan struct{} // closed at the probe's next answer
	answered time.Time     // its last one
	problem  string
	fatal    error
}

func newHealth(settings Settings, t *trace) *health {
	return &health{settings: settings, trace: t, pace: pace.New(0), probed: make(chan struct{})}
}

// watch registers a job, and returns the function that unregisters it. The first job starts the probe.
func (h *health) watch(a Address) (leave func()) {
	p := newProber(h.settings.Health, a.dialect)
	if p == nil {
		return func() {}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.jobs++
	if h.jobs == 1 {
		ctx, cancel := context.WithCancel(context.Background())
		var probe sync.WaitGroup
		h.answered, h.problem, h.fatal, h.pace = time.Time{}, "", nil, pace.New(p.slowdown)
		if p.Query != "" {
			h.pace.Limit(firstQueryShare)
		}
		h.stop = func() { cancel(); probe.Wait() }
		probe.Go(func() { h.probe(ctx, a, p) })
	}
	return h.leave
}

func (h *health) leave() {
	h.mu.Lock()
	h.jobs--
	last, stop := h.jobs == 0, h.stop
	if last {
		h.pace = pace.New(0)
	}
	h.mu.Unlock()
	if last {
		stop()
	}
}

// record applies a probe's result. It ignores a stopped probe, because the next probe may have started.
func (h *health) record(ctx context.Context, change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if ctx.Err() == nil && h.jobs > 0 {
		change()
		close(h.probed)
		h.probed = make(chan struct{})
	}
}

// waitReason returns the reason why nothing may be written now, or "".
func (h *health) waitReason() (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	stale := time.Second
	if h.settings.Health.Query != "" {
		stale = 5 * time.Second
	}
	switch {
	case h.jobs == 0 || h.problem != "":
		return h.problem, h.fatal
	case h.answered.IsZero():
		return waitingForProbe, nil
	case time.Since(h.answered) > stale:
		return fmt.Sprintf("the health probe has had no answer for more than %v", stale), nil
	}
	return "", nil
}

// waitingForProbe is never shown. It lasts only a moment, and would hide the error that a job is retrying after.
const waitingForProbe = "starting"

func (h *health) share() float64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pace.Share()
}

// alone reports whether nobody else uses the database, or health is not probed.
func (h *health) alone() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pace.Alone()
}

func (h *health) reading() *Reading {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pace.Reading(h.jobs)
}

// chunk returns how long a job's next chunk should take.
func (h *health) chunk() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pace.Chunk(h.jobs)
}

// use runs a job's call to the database.
func (h *health) use(call func() error) error {
	h.calls.Add(1)
	h.inFlight.Add(1)
	defer h.inFlight.Add(-1)
	start := time.Now()
	err := call()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pace.Worked(start, time.Now(), h.jobs)
	return err
}

// wrote takes a transaction that has changed something. Any other commits without the log, and would set a false standard.
func (h *health) wrote(t commitTimes) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pace.Committed(t.commit, t.begin+t.commit)
}

// rest waits until the database has recovered from the last chunk.
func (h *health) rest(ctx context.Context) error {
	for {
		h.mu.Lock()
		wait, probed := time.Until(h.pace.Ready()), h.probed
		h.mu.Unlock()
		if wait <= 0 {
			return ctx.Err()
		}
		select {
		case <-time.After(wait):
			return nil
		case <-probed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
