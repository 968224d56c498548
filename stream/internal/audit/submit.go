package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A Ticket stands for a batch that has been submitted.
type Ticket struct {
	done    chan struct{}
	receipt batch.Receipt
	err     error
}

// Wait returns the receipt. The error says why the batch was not recorded, or its output not written.
func (t *Ticket) Wait() (batch.Receipt, error) {
	<-t.done
	return t.receipt, t.err
}

// await waits for t, which may be nil.
func (t *Ticket) await() {
	if t != nil {
		<-t.done
	}
}

// Submit waits for room in memory, and audits a batch in the background. If after is not nil, that batch commits first.
func (s *Service) Submit(ctx context.Context, a input.Arrival, o RunOptions, after *Ticket) *Ticket {
	r, err := s.startRun(ctx, nil, o)
	if err != nil {
		return s.fail(a, o, err, after)
	}
	return s.submit(ctx, *r, a, after)
}

// Refuse returns a ticket for a batch that is refused before its audit.
func (s *Service) Refuse(a input.Arrival, o batch.BatchOptions, reason error, after *Ticket) *Ticket {
	return s.fail(a, RunOptions{BatchOptions: o}, reason, after)
}

func (s *Service) fail(a input.Arrival, o RunOptions, reason error, after *Ticket) *Ticket {
	t := &Ticket{done: make(chan struct{})}
	go func() {
		after.await()
		s.complete(t, a, o, blankReceipt(a, o.BatchOptions, cmp.Or(o.Date, settings.FormatDay(s.config.DayOf(a.Time)))), reason, 0)
	}()
	return t
}

// Unread returns what [Service.Run] would report for a file that cannot be opened.
func Unread(path string, o batch.BatchOptions, reason error) (batch.Receipt, error) {
	err := fmt.Errorf("%s: %w", path, reason)
	return batch.Failed(blankReceipt(input.Arrival{Name: path}, o, o.Date), err), err
}

func blankReceipt(a input.Arrival, o batch.BatchOptions, date string) batch.Receipt {
	return batch.Receipt{Batch: o.Batch, Profile: o.Profile, Sender: o.Sender, Date: date, File: filepath.Base(a.Name), SHA256: a.SHA256, Rejected: a.Rejected}
}

func (s *Service) complete(t *Ticket, a input.Arrival, o RunOptions, receipt batch.Receipt, err error, took time.Duration) {
	if err != nil {
		err = fmt.Errorf("%s: %w", a.Name, err)
		if !receipt.Recorded() {
			receipt = batch.Failed(receipt, err)
		}
		receipt.Error = fault.Message(err)
	}
	t.receipt, t.err = receipt, err
	waits := o.isUnattended() && err != nil && !receipt.Recorded() && !fault.IsSenders(err)
	if s.Observe != nil && !waits && !errors.Is(err, errDrawStale) {
		s.Observe(receipt, took)
	}
	if err != nil && !receipt.Recorded() && !waits && !o.DryRun && !o.byOperator && !errors.Is(err, context.Canceled) {
		// A source's name for its input may be a path of its own, which the sender does not know.
		receipt.Error = strings.Replace(receipt.Error, a.Name+": ", receipt.File+": ", 1)
		if err := s.noteUnrecorded(receipt); err != nil {
			slog.Warn("a list that was not recorded could not be noted for expect and notify", "error", fault.Message(err))
		}
	}
	close(t.done)
}

// noteUnrecorded keeps what expect and notify need of a list that was refused or has failed. Without those settings it commits nothing.
func (s *Service) noteUnrecorded(receipt batch.Receipt) error {
	name, p, _ := s.config.Profile(receipt.Profile) // an unknown profile expects nobody
	expected := p.Expect.Has(receipt.Sender) && receipt.Status == batch.StatusRefused
	if !expected && len(s.config.Notify) == 0 {
		return nil
	}
	tx := s.repo.Begin()
	defer tx.End()
	reason := redact.Text(fmt.Sprintf("%.1000s", receipt.Error))
	if expected {
		day, ok := s.config.ParseDay(receipt.Date)
		if !ok || max(day-s.config.Today(), s.config.Today()-day) > arrow.Date32(s.config.DateToleranceDays) {
			day = s.config.Today() // its date may be why it was refused
		}
		if err := tx.NoteRefusal(name, receipt, day, reason); err != nil {
			return err
		}
	}
	event := repo.Event{Event: receipt.Status, Profile: name, Sender: redact.Shorten(receipt.Sender), Batch: fmt.Sprintf("%.*s", naming.MaxBatchID, receipt.Batch)}
	event.Text = fmt.Sprintf("a list from %s is not recorded (%s): %s", cmp.Or(event.Sender, "an unnamed sender"), receipt.Status, reason)
	if err := tx.Notify(s.config, event); err != nil || tx.Notes == nil {
		return err
	}
	return tx.Commit()
}

// submit takes a slot before it returns. Every earlier ticket has therefore had one, and waiting for them cannot deadlock.
func (s *Service) submit(ctx context.Context, r run, a input.Arrival, after *Ticket) *Ticket {
	options := r.RunOptions
	err := r.setArrival(a)
	if err == nil {
		select {
		case s.slots <- struct{}{}:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return s.fail(a, options, err, after)
	}
	t := &Ticket{done: make(chan struct{})}
	go func() {
		defer func() { <-s.slots }()
		start := time.Now()
		receipt, err := r.audit(ctx, after)
		for a.Patient && !receipt.Recorded() && fault.IsDiskFull(err) {
			slog.Warn("a batch waits", "file", a.Name, "error", fault.Message(err))
			err = deliver.Sleep(ctx, 10*time.Second)
			if err == nil {
				receipt, err = r.audit(ctx, nil)
			}
		}
		s.complete(t, a, options, receipt, err, time.Since(start))
	}()
	return t
}

// setArrival also finds the batch's date: from the options, or else its path, or else the time of its arrival.
func (r *run) setArrival(a input.Arrival) (err error) {
	r.arrival = a
	flag := "--date"
	if r.Date == "" && a.Parts == nil {
		r.Date, flag = input.PathDate(a.Name), "dt="
	}
	r.date, err = r.config.FlagDay(flag, r.Date, r.config.DayOf(a.Time))
	return err
}

// audit reads the batch while earlier ones may still be under way, and commits it after them.
func (r *run) audit(ctx context.Context, after *Ticket) (batch.Receipt, error) {
	const optimisticAttempts = 2
	for done := 0; ; done++ {
		if receipt, err := r.attempt(ctx, after, done >= optimisticAttempts); !errors.Is(err, errStale) {
			return receipt, err
		}
	}
}

func (r *run) attempt(ctx context.Context, after *Ticket, exclusive bool) (batch.Receipt, error) {
	receipt := blankReceipt(r.arrival, r.BatchOptions, settings.FormatDay(r.date))
	in := &prepared{}
	if err := r.read(ctx, in); err != nil {
		in.discard() // at once, since an earlier batch may be waiting for the disk space
		after.await()
		return receipt, err
	}
	defer in.discard()
	after.await()
	if r.isUnattended() {
		if err := r.beforeCommit(); err != nil {
			return receipt, err
		}
	}
	return r.commitAndPublish(ctx, in, receipt, exclusive)
}
