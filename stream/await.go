package stream

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// A Standing is a batch's receipt, and whether this process is still at work for it.
type Standing struct {
	Receipt Receipt `json:"receipt"`
	Busy    bool    `json:"busy"`
}

// Await waits until nothing more runs for a batch, or the time has passed, or ctx has ended.
// A wait that runs out gives no roll-up, as the caller will ask again.
func (e *Engine) Await(ctx context.Context, id string, atMost time.Duration) (Standing, error) {
	ctx, cancel := context.WithTimeout(ctx, atMost)
	defer cancel()
	for {
		// In a turn, no task is between its end and the start of the next.
		e.commitLock.Lock()
		r, err := e.record(id)
		if err != nil {
			e.commitLock.Unlock()
			return Standing{}, err
		}
		receipt, ended := e.briefReceipt(r), e.dispatcher.busy(id)
		e.commitLock.Unlock()
		if ended == nil || atMost == 0 {
			receipt.Report = e.reportOf(r)
		}
		if ended == nil || ctx.Err() != nil {
			return Standing{receipt, ended != nil}, nil
		}
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
}

// Follow takes the receipt of a batch's audit, and reports the batch's while it is held, when a delivery
// has failed, and when none is open any more. Then it returns.
func (e *Engine) Follow(ctx context.Context, audited Receipt, report func(Receipt) error) error {
	if audited.Status == StatusHeld {
		if discarded, err := e.awaitDecision(ctx, audited, report); err != nil || discarded {
			return err
		}
	}
	for told := ""; ; {
		now, err := e.Await(ctx, audited.Batch, time.Minute)
		if err != nil {
			return err
		}
		switch r := now.Receipt; {
		case !slices.ContainsFunc(r.Deliveries, Delivery.Open):
			return report(r)
		case r.Error != told && r.Error != "":
			if err := report(r); err != nil {
				return err
			}
		}
		told = now.Receipt.Error
		var pause time.Duration
		if !now.Busy { // until an operator acts
			pause = time.Second
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// awaitDecision reports a batch as held, and returns once it is not. If it has gone without a record, it reports that too.
func (e *Engine) awaitDecision(ctx context.Context, held Receipt, report func(Receipt) error) (gone bool, _ error) {
	for told := false; ; told = true {
		r, err := e.latestRecord(held.Batch)
		switch {
		case err != nil:
			return false, err
		case r.Receipt.SHA256 != held.SHA256 || r.Receipt.Committed.Before(held.Committed):
			return true, report(held.discarded())
		case r.Held == nil:
			return false, nil
		case !told:
			err = report(e.receipt(r))
		}
		if err := cmp.Or(err, Sleep(ctx, time.Second)); err != nil {
			return false, err
		}
	}
}

// Drain waits until no batch is being audited and no delivery is moving, or until ctx ends.
func (e *Engine) Drain(ctx context.Context) {
	// The second look leaves time for the last receipts to go out.
	for idle := 0; idle < 2 && Sleep(ctx, 100*time.Millisecond) == nil; idle++ {
		if len(e.slots) > 0 || e.dispatcher.moving() {
			idle = -1
		}
	}
}

// Sleep returns early, with its error, if ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
