package sinks

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"sluice/sinks/internal/target"
)

// health decides what share of the time a sink's jobs may keep its database busy. It limits time
// rather than rows, so it needs to know nothing about the machine or the table.
type health struct {
	settings        Settings
	trace           *trace
	calls, inFlight atomic.Int64 // the jobs' database calls

	mu          sync.Mutex
	jobs        int
	stop        func() // stops the probe, which runs while there are jobs
	share       float64
	restEnd     time.Time
	answered    time.Time // the probe's last answer
	problem     string
	fatal       error
	slowCommits int // in a row
}

const (
	leastShare = 0.05
	firstShare = gentleShare
)

// watch registers a job, and returns the function that unregisters it. The first job starts the probe.
func (h *health) watch(a Address) (leave func()) {
	g := newGauge(h.settings.Health, a.dialect.Traits())
	if g == nil {
		return func() {}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.jobs++
	if h.jobs == 1 {
		ctx, cancel := context.WithCancel(context.Background())
		var probe sync.WaitGroup
		h.answered, h.problem, h.fatal, h.share = time.Time{}, "", nil, firstShare
		h.stop = func() { cancel(); probe.Wait() }
		probe.Go(func() { h.probe(ctx, a, g) })
	}
	return h.leave
}

func (h *health) leave() {
	h.mu.Lock()
	h.jobs--
	last, stop := h.jobs == 0, h.stop
	h.mu.Unlock()
	if last {
		stop()
	}
}

func (h *health) probe(ctx context.Context, a Address, g gauge) {
	waits := newBackoff(firstBackoff, lastBackoff)
	for ctx.Err() == nil {
		conn, err := a.connect(ctx, h.settings.Timeout, target.Session{LookOnly: true})
		for err == nil {
			if err = h.ask(ctx, conn, g); err == nil {
				waits.Reset()
				err = sleep(ctx, g.interval())
			}
		}
		if conn != nil {
			conn.Close()
		}
		fatal := classify(a.dialect, err) != target.Transient
		h.record(ctx, func() {
			h.problem = "the health probe failed: " + (redactedError{err}).Error()
			if fatal {
				h.fatal = target.Errorf(target.Fatal, "the health probe failed: %w", err)
			}
		})
		if fatal {
			return
		}
		_ = sleep(ctx, waits.NextBackOff())
	}
}

func (h *health) ask(ctx context.Context, conn target.Conn, g gauge) error {
	var a answer
	calls, idle := h.calls.Load(), h.inFlight.Load() == 0
	err := withTimeout(ctx, h.settings.Timeout, func(ctx context.Context) (err error) {
		start := time.Now()
		a.rows, err = conn.Query(ctx, g.query())
		a.took, a.atRest = time.Since(start), idle && h.calls.Load() == calls
		return err
	})
	if err == nil {
		h.trace.add(func(m *secondStats) { m.probes.add(a.took) })
		h.record(ctx, func() {
			var share float64
			if share, h.problem, err = g.evaluate(a, h.share); err == nil {
				h.answered, h.share = time.Now(), min(max(share, leastShare), 1)
			}
		})
	}
	return err
}

// record applies a probe's result. It ignores a stopped probe, because the next probe may have started.
func (h *health) record(ctx context.Context, change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if ctx.Err() == nil && h.jobs > 0 {
		change()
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

func (h *health) currentShare() float64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.jobs == 0 {
		return 1
	}
	return h.share
}

// use runs a job's call to the database.
func (h *health) use(call func() error) error {
	h.calls.Add(1)
	h.inFlight.Add(1)
	defer h.inFlight.Add(-1)
	start := time.Now()
	err := call()
	h.spend(time.Since(start))
	return err
}

// A commit is slow if it takes this much longer than three times the quickest transaction.
const slowCommit = 25 * time.Millisecond

// committed lowers the share after slow commits. The probe never touches the disk, and live commits wait as long as ours do.
func (h *health) committed(took, quickest time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.slowCommits++
	if took < 3*quickest+slowCommit {
		h.slowCommits = 0
	}
	if h.slowCommits > 1 && h.settings.Health.Query == "" {
		h.share = max(0.7*h.share, leastShare)
	}
}

// spend makes all jobs rest after one has kept the database busy. At a share of 1 they never rest. At
// a small share, all jobs together put as much load on the database as a single job.
func (h *health) spend(busy time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.jobs == 0 || h.share == 1 {
		h.restEnd = time.Time{}
		return
	}
	if start := time.Now().Add(-busy); h.restEnd.Before(start) {
		h.restEnd = start
	}
	connections := h.share * (1 + h.share*float64(h.jobs-1))
	h.restEnd = h.restEnd.Add(min(time.Duration(float64(busy)/connections), busy+5*time.Second))
}

func (h *health) rest(ctx context.Context) error {
	h.mu.Lock()
	end := h.restEnd
	h.mu.Unlock()
	return sleep(ctx, time.Until(end))
}
