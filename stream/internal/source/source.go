package source

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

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
	// Open returns what to audit. With an error, the result still names the batch for its refusal.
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
}

// A Submission is an opened [Input].
type Submission struct {
	Arrival stream.Arrival
	Options stream.BatchOptions
	Close   func() // if not nil, it is called when the audit has ended
}

// A Runner takes the inputs of one source through their life cycle, each in a goroutine.
// If ctx ends, an input stops at its current step and stays claimed.
type Runner struct {
	Engine  func() Engine // returns the engine with the current settings
	running sync.WaitGroup

	mu   sync.Mutex
	last *stream.Ticket
}

// Submit returns when the engine has room for the input. Inputs commit in the order of the calls.
// The channel is closed when the input has its checkpoint, or has stopped without one.
func (r *Runner) Submit(ctx context.Context, in Input) <-chan struct{} {
	submitted, checkpointed := make(chan struct{}), make(chan struct{})
	markSubmitted := sync.OnceFunc(func() { close(submitted) })
	r.running.Go(func() {
		var receipt stream.Receipt
		err := retry(ctx, in, "a batch cannot be audited", func() (err error) {
			defer markSubmitted()
			receipt, err = r.audit(ctx, in, markSubmitted)
			return err
		})
		if err == nil {
			err = retry(ctx, in, "a receipt cannot be recorded", func() error { return in.Checkpoint(ctx, receipt) })
		}
		close(checkpointed)
		if err == nil {
			r.Resume(ctx, in)
		}
	})
	<-submitted
	return checkpointed
}

// Resume answers and releases an input that has its checkpoint. It returns at once.
func (r *Runner) Resume(ctx context.Context, in Input) {
	r.running.Go(func() {
		_ = retry(ctx, in, "a receipt cannot be sent", func() error {
			if err := r.answer(ctx, in); err != nil {
				return err
			}
			return in.Release()
		})
	})
}

// Wait waits until every input is released or has stopped.
func (r *Runner) Wait() { r.running.Wait() }

// audit returns the receipt for the sender, or an error if the input must be submitted again.
func (r *Runner) audit(ctx context.Context, in Input, markSubmitted func()) (stream.Receipt, error) {
	s, err := in.Open(ctx)
	if s.Close != nil {
		defer s.Close()
	}
	if err != nil && !isFinal(in, err, false) {
		return stream.Receipt{}, err
	}
	ticket := r.enqueue(ctx, s, err)
	markSubmitted()
	receipt, err := ticket.Wait()
	// An audit that a shutdown interrupted is repeated after the next start.
	if err != nil && (ctx.Err() != nil || !receipt.Recorded() && !isFinal(in, err, true)) {
		return stream.Receipt{}, err
	}
	return receipt, nil
}

func (r *Runner) enqueue(ctx context.Context, s Submission, refusal error) *stream.Ticket {
	r.mu.Lock()
	defer r.mu.Unlock()
	if refusal != nil {
		r.last = r.Engine().Refuse(s.Arrival, s.Options, refusal, r.last)
	} else {
		r.last = r.Engine().Submit(ctx, s.Arrival, stream.RunOptions{BatchOptions: s.Options}, r.last)
	}
	return r.last
}

// answer returns after the last answer. For a recorded batch, that is when its deliveries have ended.
func (r *Runner) answer(ctx context.Context, in Input) error {
	audited, err := in.Receipt()
	switch {
	case err != nil:
		return err
	case audited.Recorded():
		return r.Engine().Follow(ctx, audited, func(latest stream.Receipt) error {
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
