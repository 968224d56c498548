package sinks

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"sluice/sinks/internal/target"
)

// A Job loads, amends or removes one [Load], or searches a table, in the background.
type Job struct {
	sink     *Sink
	load     Load
	session  target.Session
	lane     *lane
	admitted chan struct{} // to the lane
	done     chan struct{}
	err      error

	// timeout doubles each time that a call exceeds it, so that a long count can finish.
	timeout time.Duration
	backoff backoff.BackOff

	mu       sync.Mutex
	progress Progress
	marks    [2]mark // the rate is measured from the older mark
}

// Progress is how far a job has come.
type Progress struct {
	// Known means that the counts have been read from the ledger. Until then they are zero.
	Known                             bool
	Loaded, Refused, Skipped, Removed int
	RowsPerSecond                     int    // loaded or removed
	Waiting                           string // why the job is not moving
	// Hidden means that a removal has taken the load out of the view. Its rows may still be in the table.
	Hidden bool
}

type mark struct {
	time time.Time
	rows int
}

// Load starts a load, or resumes it from its position in the ledger. Jobs join their lane in the order of the calls.
func (s *Sink) Load(ctx context.Context, l Load) *Job {
	return s.start(l, s.settings.Lane(l.Rows), func(j *Job) error {
		return j.inLane(ctx, func(c *connection) error { return c.load(ctx) })
	})
}

// Remove takes a load out of the view at once, even during a pause. It then waits in the lane, and
// deletes the rows. The job that loads them must have ended.
func (s *Sink) Remove(ctx context.Context, l Load) *Job {
	return s.start(l, s.settings.Lane(l.Rows), func(j *Job) error {
		err := j.retry(ctx, nil, func(c *connection) error {
			hidden, err := c.hide(ctx)
			j.update(func(p *Progress) { p.Hidden = hidden })
			return err
		})
		if err != nil || !l.Address.IsDatabase() {
			return err
		}
		if err := j.inLane(ctx, func(c *connection) error { return c.remove(ctx) }); err != nil {
			return err
		}
		j.update(func(p *Progress) { p.Hidden = true })
		return nil
	})
}

// Amend applies a load's amendments, and loads nothing. It never queues behind a load. [Sink.Load] applies amendments too.
func (s *Sink) Amend(ctx context.Context, l Load) *Job {
	return s.start(l, laneOfAmendments, func(j *Job) error {
		return j.inLane(ctx, func(c *connection) error { return c.amendOnly(ctx) })
	})
}

func (s *Sink) start(l Load, lane string, run func(*Job) error) *Job {
	j := &Job{sink: s, load: l, lane: s.lanes[lane], timeout: s.settings.Timeout, backoff: newBackoff(firstBackoff, lastBackoff)}
	j.session.Load = ownName(l.ID, l.Address.database+strings.ToLower(l.Table.Name))
	j.admitted, j.done = make(chan struct{}), make(chan struct{})
	j.lane.join(j)
	go func() {
		defer close(j.done)
		defer j.lane.leave(j)
		j.err = run(j)
	}()
	return j
}

// Done returns a channel that is closed when the job has finished, has failed permanently, or was stopped by its context.
func (j *Job) Done() <-chan struct{} { return j.done }

// Wait waits for the job to end, and returns nil if it did all of its work.
func (j *Job) Wait() error {
	<-j.done
	return j.err
}

// Progress returns how far the job has come. It can be called at any time.
func (j *Job) Progress() Progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	p := j.progress
	if p.Waiting == "" {
		p.Waiting = j.lane.waitReason(j)
	}
	if from := j.marks[0]; p.Waiting == "" && !from.time.IsZero() {
		p.RowsPerSecond = int(float64(p.written()-from.rows) / time.Since(from.time).Seconds())
	}
	return p
}

func (p Progress) written() int { return p.Loaded + p.Removed }

func (j *Job) update(change func(*Progress)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	before := j.progress
	change(&j.progress)
	written, refused := max(j.progress.written()-before.written(), 0), max(j.progress.Refused-before.Refused, 0)
	if before.Known && written+refused > 0 {
		j.sink.trace.add(func(m *secondStats) { m.rows, m.refused = m.rows+written, m.refused+refused })
	}
	switch now := (mark{time.Now(), j.progress.written()}); {
	case before.Waiting != "" || !before.Known:
		j.marks = [2]mark{now, now}
	case now.time.Sub(j.marks[1].time) > 2*time.Second:
		j.marks = [2]mark{j.marks[1], now}
	}
}

func (j *Job) inLane(ctx context.Context, work func(*connection) error) error {
	select {
	case <-j.admitted:
		j.update(func(p *Progress) { p.Waiting = "" })
	case <-ctx.Done():
		return ctx.Err()
	}
	return j.retry(ctx, j.pause, func(c *connection) error {
		// Start the probe only now that the login is known to work.
		defer j.sink.health.watch(j.load.Address)()
		return work(c)
	})
}

const longestCall = time.Hour

// retry runs work on a new connection until it succeeds or fails permanently. If waitReason is not
// nil, retry waits before each attempt until it returns "".
func (j *Job) retry(ctx context.Context, waitReason func() (string, error), work func(*connection) error) error {
	j.backoff.Reset()
	for {
		if waitReason != nil {
			if err := j.await(ctx, waitReason); err != nil {
				return err
			}
		}
		err := j.connect(ctx, work)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case classify(j.load.dialect(), err) != target.Transient:
			return redactedError{err}
		}
		j.update(func(p *Progress) { p.Waiting = "trying again: " + redactedError{err}.Error() })
		if err := sleep(ctx, j.backoff.NextBackOff()); err != nil {
			return err
		}
	}
}

func classify(d target.Dialect, err error) target.Class {
	if classified, ok := errors.AsType[target.ClassifiedError](err); ok {
		return classified.Class
	}
	return d.Classify(err)
}

// asFatal marks an error that does not come from the database, such as one from reading the stored file. It is not retried.
func asFatal(err error) error {
	if err == nil {
		return nil
	}
	return target.Errorf(target.Fatal, "%w", err)
}

// withTimeout runs a database call. If the call times out, the error is transient.
func withTimeout(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := call(limited)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return target.Errorf(target.Transient, "%w in %v", errNoAnswer, timeout)
	}
	return err
}

var errNoAnswer = errors.New("the database did not answer")
