package stream

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"sluice/rules/cell"
	"sluice/stream/internal/fault"
)

// A Ticket stands for a batch that has been submitted.
type Ticket struct {
	done    chan struct{}
	receipt Receipt
	err     error
}

// Wait returns the receipt, and the reason if the batch was not recorded or its output not written.
func (t *Ticket) Wait() (Receipt, error) {
	<-t.done
	return t.receipt, t.err
}

// Submit waits until the engine has room for another batch, and audits it in the
// background. It commits after the batch of an earlier ticket, which may be nil.
func (e *Engine) Submit(ctx context.Context, a Arrival, options RunOptions, after *Ticket) *Ticket {
	r, err := e.newRun(ctx, nil, options)
	if err != nil {
		return e.Refuse(a, options.BatchOptions, err, after)
	}
	return r.submit(ctx, a, after)
}

// Refuse gives a ticket to a batch that its way in has found wanting.
func (e *Engine) Refuse(a Arrival, options BatchOptions, reason error, after *Ticket) *Ticket {
	t := &Ticket{done: make(chan struct{})}
	go func() {
		after.await()
		t.end(e, a, e.blankReceipt(a, options), reason, 0)
	}()
	return t
}

// Unread returns what [Engine.Run] would report of a file that cannot be opened.
func Unread(path string, o BatchOptions, reason error) (Receipt, error) {
	err := fmt.Errorf("%s: %w", path, reason)
	return Receipt{Batch: o.Batch, Profile: o.Profile, Sender: o.Sender, Date: o.Date, File: filepath.Base(path)}.fail(err), err
}

func (e *Engine) blankReceipt(a Arrival, o BatchOptions) Receipt {
	return Receipt{
		Batch: o.Batch, Profile: o.Profile, Sender: o.Sender, Date: cmp.Or(o.Date, e.Day(a.Time)),
		File: filepath.Base(a.Name), SHA256: a.SHA256, Rejected: a.Rejected,
	}
}

func (t *Ticket) await() {
	if t != nil {
		<-t.done
	}
}

func (t *Ticket) end(e *Engine, a Arrival, receipt Receipt, err error, took time.Duration) {
	if err != nil {
		err = fmt.Errorf("%s: %w", a.Name, err)
		if !receipt.Recorded() {
			receipt = receipt.fail(err)
		}
		receipt.Error = Classify(err).Message
	}
	t.receipt, t.err = receipt, err
	e.observe(receipt, took)
	close(t.done)
}

// submit cannot deadlock: it returns only with a slot, so every earlier ticket has had one.
func (r *run) submit(ctx context.Context, a Arrival, after *Ticket) *Ticket {
	own, err := r.forArrival(a)
	if err == nil {
		select {
		case r.slots <- struct{}{}:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return r.Refuse(a, r.BatchOptions, err, after)
	}
	t := &Ticket{done: make(chan struct{})}
	go func() {
		defer func() { <-r.slots }()
		start := time.Now()
		receipt, err := own.audit(ctx, after)
		for a.Patient && !receipt.Recorded() && fault.IsDiskFull(err) {
			slog.Warn("a batch waits", "file", a.Name, "error", Classify(err).Message)
			if err = Sleep(ctx, 10*time.Second); err == nil {
				receipt, err = own.audit(ctx, nil)
			}
		}
		t.end(r.Engine, a, receipt, err, time.Since(start))
	}()
	return t
}

func (r *run) forArrival(a Arrival) (_ *run, err error) {
	own, flag := *r, "--date"
	own.arrival = a
	if own.Date == "" && a.Parts == nil {
		own.Date, flag = PathDate(a.Name), "dt="
	}
	own.date, err = r.argumentDay(flag, own.Date, cell.DayOf(cmp.Or(a.Time, r.now()).In(r.zone)))
	return &own, err
}

func (r *run) audit(ctx context.Context, after *Ticket) (Receipt, error) {
	receipt := r.blankReceipt(r.arrival, r.BatchOptions)
	receipt.Date = formatDay(r.date)
	in, err := r.prepare(ctx)
	after.await()
	if err != nil {
		return receipt, err
	}
	defer in.discard()
	return r.finish(ctx, in, receipt)
}
