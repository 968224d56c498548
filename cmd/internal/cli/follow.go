package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/stream"
)

type awaiter func(ctx context.Context, id string, atMost time.Duration) (stream.Standing, error)

// follow waits for a batch's deliveries, and returns its last receipt. It fails unless they are all finished.
func follow(ctx context.Context, first stream.Receipt, await awaiter) (stream.Receipt, error) {
	if len(first.Deliveries) == 0 || first.Status == stream.StatusDryRun {
		return first, nil
	}
	w := watcher{bar: newDeliveryBar(), reported: map[string]time.Time{}}
	now := stream.Standing{Receipt: first, Busy: true}
	for stopped := false; now.Busy && !stopped; {
		w.show(now.Receipt)
		stopped = ctx.Err() != nil
		wait := 200 * time.Millisecond
		if stopped {
			wait = 0
		}
		next, err := await(context.WithoutCancel(ctx), first.Batch, wait)
		if err != nil {
			w.bar.close()
			return now.Receipt, err
		}
		now = next
	}
	w.bar.close()
	now.Receipt.Replayed = first.Replayed
	return now.Receipt, deliveryError(ctx, now.Receipt)
}

func deliveryError(ctx context.Context, r stream.Receipt) error {
	if slices.ContainsFunc(r.Deliveries, func(d stream.Delivery) bool { return d.Refused > 0 && d.Status == stream.StatusDone && !d.RefusedAll }) {
		notify("batch %s has rows that a database refused: sluice batch export %[1]s FILE --rows refused gives them, with the reasons", r.Batch)
	}
	next := "sluice batch deliver " + r.Batch + " goes on from here"
	switch {
	case r.Error != "":
		return fmt.Errorf("batch %s: %s\nOnce that is fixed, %s", r.Batch, r.Error, next)
	case isRefusedWhole(r):
		return fmt.Errorf("batch %s is recorded, but a target refused every row: once that is fixed, sluice batch deliver %[1]s --again loads them", r.Batch)
	case !slices.ContainsFunc(r.Deliveries, stream.Delivery.Open):
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("the time ran out: %s", next)
	}
	return fmt.Errorf("the delivery was stopped: %s", next)
}

// A watcher shows a progress bar on a terminal. With or without a terminal, it reports why a delivery waits.
type watcher struct {
	bar      *progress
	reported map[string]time.Time
}

func (w watcher) showWaiting(subject, sink, reason string) {
	// Reasons that differ only near the end, as in a port or a count, are reported once.
	if key := fmt.Sprintf("%s %.40s", sink, reason); reason != "" && time.Since(w.reported[key]) > 10*time.Minute {
		w.reported[key] = time.Now()
		w.bar.hideFor(func() { notify("%s waits for %s: %s", subject, sink, printable(reason)) })
	}
}

func (w watcher) show(r stream.Receipt) {
	for _, d := range r.Deliveries {
		w.showWaiting("batch "+r.Batch, d.Sink, d.Waiting)
	}
	if at := slices.IndexFunc(r.Deliveries, stream.Delivery.Open); at >= 0 {
		d := r.Deliveries[at]
		done, rows := rowsDone(d)
		text := d.Status
		if d.RowsPerSecond > 0 {
			text += fmt.Sprintf(", %s rows/s, %s left", count(d.RowsPerSecond), timeLeft(d))
		}
		w.bar.showDelivery(done, rows, text)
	}
}
