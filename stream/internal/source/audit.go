package source

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"sluice/stream"
	"sluice/stream/internal/audit"
	"sluice/stream/internal/fault"
)

// An auditJob takes one input from its submission to its checkpoint.
type auditJob struct {
	*Runner
	in    Input
	place *place
	// These may be called more than once.
	markSubmitted, markWaiting, markSettled func()
}

// An audit may fail only after it has read a large file. Pauses this many times as long leave the machine to others.
const (
	pauseForEachAudit = 4
	longestAuditPause = 5 * time.Minute
)

// run fails only if ctx ends before the input has its checkpoint.
func (j *auditJob) run(ctx context.Context) error {
	var receipt stream.Receipt
	err := j.retry(ctx, j.in, j.waits, func() (pause time.Duration, err error) {
		for {
			receipt, pause, err = j.attempt(ctx)
			behind, ok := errors.AsType[behindError](err)
			if !ok {
				return pause, err
			}
			j.waits(behind.Error())
			slog.Info("a batch waits", "batch", j.place.Batch, "reason", behind.Error())
			if err := behind.await(ctx, j.place); err != nil {
				return 0, err
			}
			j.in.SetWaiting("for its audit")
		}
	})
	if err != nil {
		return err
	}
	close(j.place.audited)
	err = j.retry(ctx, j.in, j.waits, func() (time.Duration, error) { return 0, j.in.Checkpoint(ctx, receipt) })
	j.in.SetWaiting("")
	return err
}

func (j *auditJob) waits(reason string) {
	j.in.SetWaiting(reason)
	j.markWaiting()
	j.markSubmitted()
	j.markSettled()
}

// attempt returns the receipt for the sender, or else an error and the least pause before the next attempt.
func (j *auditJob) attempt(ctx context.Context) (_ stream.Receipt, pause time.Duration, _ error) {
	if err := j.order.checkNoneWaits(j.place); err != nil {
		return stream.Receipt{}, 0, err
	}
	isRetry := isClosed(j.place.waiting)
	if isRetry {
		// Wait here, and not with room in the engine, which an earlier input may still need.
		if err := j.order.awaitTurn(ctx, j.place); err != nil {
			return stream.Receipt{}, 0, err
		}
		if err := j.retrying.Acquire(ctx, 1); err != nil {
			return stream.Receipt{}, 0, err
		}
		defer j.retrying.Release(1)
	}
	start := time.Now()
	receipt, err := j.submit(ctx, isRetry)
	// An audit that a shutdown interrupted is repeated after the next start.
	if err != nil && (ctx.Err() != nil || !receipt.Recorded() && !fault.IsSenders(err)) {
		return stream.Receipt{}, min(pauseForEachAudit*time.Since(start), longestAuditPause), err
	}
	return receipt, 0, nil
}

// submit puts a first attempt behind the source's last one. No other input waits for a retry, unless it depends on it.
func (j *auditJob) submit(ctx context.Context, isRetry bool) (stream.Receipt, error) {
	s, err := j.in.Open(ctx)
	if s.Close != nil {
		defer s.Close()
	}
	if err != nil && !fault.IsSenders(err) {
		return stream.Receipt{}, err
	}
	enqueue := func(after *stream.Ticket) *stream.Ticket {
		if err != nil {
			return j.engine().Refuse(s.Arrival, j.place.BatchOptions, err, after)
		}
		return j.engine().Submit(ctx, s.Arrival, audit.Unattended(j.place.BatchOptions, func() error { return j.order.awaitTurn(ctx, j.place) }), after)
	}
	if isRetry {
		return enqueue(nil).Wait()
	}
	ticket := enqueue(j.last)
	j.last = ticket
	j.markSubmitted()
	return ticket.Wait()
}

func closeOnce(c chan struct{}) func() { return sync.OnceFunc(func() { close(c) }) }
