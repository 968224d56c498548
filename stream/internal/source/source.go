package source

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"sluice/state"
	"sluice/stream"
)

// Engine is the part of [stream.Engine] that a [Runner] uses.
type Engine interface {
	Submit(ctx context.Context, a stream.Arrival, options stream.RunOptions, after *stream.Ticket) *stream.Ticket
	Refuse(a stream.Arrival, options stream.BatchOptions, reason error, after *stream.Ticket) *stream.Ticket
	Follow(ctx context.Context, audited stream.Receipt, report func(stream.Receipt) error) error
}

// An Input is one claimed batch of a source. Each method must be safe to call again.
type Input interface {
	// Options returns what the sender chose. It is the same at each call.
	Options() stream.BatchOptions
	// Open returns what to audit. With an error, the result still names the file for its refusal.
	Open(context.Context) (Submission, error)
	// Checkpoint saves the audit's receipt, so that a restart need not submit the input again.
	Checkpoint(context.Context, stream.Receipt) error
	// Receipt returns the receipt that answers start from. It is called only after a checkpoint.
	Receipt() (stream.Receipt, error)
	// Answer sends a receipt of a recorded batch or of a dry run.
	Answer(context.Context, stream.Receipt) error
	// Reject tells the sender that the batch was refused, or that its audit failed.
	Reject(context.Context, stream.Receipt) error
	// Release ends the claim, after the last answer.
	Release() error
	// SetWaiting gives the reason why the input waits, for the status. An empty reason means that it goes on.
	SetWaiting(reason string)
}

// A Submission is an opened [Input].
type Submission struct {
	Arrival stream.Arrival
	Close   func() // if not nil, it is called when the audit has ended
}

// A Runner takes the inputs of one source through their life cycle, each in a goroutine.
// If ctx ends, an input stops at its current step and stays claimed.
type Runner struct {
	engine func() Engine // returns the engine with the current settings

	running  sync.WaitGroup
	order    order
	retrying *semaphore.Weighted // audits are tried again one at a time

	submitting sync.Mutex
	last       *stream.Ticket // of the last first attempt
}

// NewRunner takes a function that returns the engine with the current settings.
func NewRunner(current func() *stream.Engine) *Runner {
	return &Runner{engine: func() Engine { return current() }, retrying: semaphore.NewWeighted(1)}
}

// Submit returns when the engine has room for the input, or the input waits. Inputs commit in the order of the calls,
// except that one that waits is overtaken by those that do not depend on it.
// The channel is closed when the input has its checkpoint, waits, or has stopped.
func (r *Runner) Submit(ctx context.Context, in Input) <-chan struct{} {
	r.submitting.Lock()
	defer r.submitting.Unlock()
	submitted, settled, p := make(chan struct{}), make(chan struct{}), r.order.join(in.Options())
	job := &auditJob{Runner: r, in: in, place: p, markSubmitted: closeOnce(submitted), markWaiting: closeOnce(p.waiting), markSettled: closeOnce(settled)}
	r.running.Go(func() {
		err := job.run(ctx)
		r.order.leave(p)
		job.markSubmitted()
		job.markSettled()
		if err == nil {
			r.Resume(ctx, in)
		}
	})
	<-submitted
	return settled
}

// Resume answers and releases an input that has its checkpoint. It returns at once.
func (r *Runner) Resume(ctx context.Context, in Input) {
	r.running.Go(func() {
		_ = r.retry(ctx, in, in.SetWaiting, func() (time.Duration, error) {
			in.SetWaiting("") // an attempt that succeeds lasts as long as the deliveries
			if err := r.answer(ctx, in); err != nil {
				return 0, err
			}
			return 0, in.Release()
		})
	})
}

// Wait waits until every input is released or has stopped.
func (r *Runner) Wait() { r.running.Wait() }

// answer returns after the last answer. For a recorded batch, that is when its deliveries have ended.
func (r *Runner) answer(ctx context.Context, in Input) error {
	audited, err := in.Receipt()
	switch {
	case err != nil:
		return err
	case audited.Recorded():
		return r.engine().Follow(ctx, audited, func(latest stream.Receipt) error {
			latest.Replayed = audited.Replayed
			return in.Answer(ctx, latest)
		})
	case audited.Status == stream.StatusDryRun:
		return in.Answer(ctx, audited)
	}
	return in.Reject(ctx, audited)
}

// Checkpoints returns the values that [stream.Engine.Remember] saved under a prefix, in key order.
func Checkpoints[T any](store *state.Store, prefix string) ([]*T, error) {
	records, err := store.Notes(prefix)
	if err != nil {
		return nil, err
	}
	values := make([]*T, len(records))
	for i, key := range slices.Sorted(maps.Keys(records)) {
		if err := json.Unmarshal(records[key], &values[i]); err != nil {
			return nil, err
		}
	}
	return values, nil
}
