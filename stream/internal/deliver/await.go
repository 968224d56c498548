package deliver

import (
	"context"
	"slices"
	"time"

	"sluice/stream/internal/batch"
)

// A Standing is a batch's receipt, and whether this process is still working on the batch.
type Standing struct {
	Receipt batch.Receipt `json:"receipt"`
	Busy    bool          `json:"busy"`
}

// Await waits until no task runs for a batch, or atMost has passed, or ctx has ended.
// If the wait runs out, the receipt has no roll-up, since the caller will ask again.
func (p *Dispatcher) Await(ctx context.Context, id string, atMost time.Duration) (Standing, error) {
	ctx, cancel := context.WithTimeout(ctx, atMost)
	defer cancel()
	for {
		// Hold the commit lock. A task ends and its successor starts under it, so we never see a false idle.
		tx := p.repo.Begin()
		r, err := p.repo.Get(id)
		if err != nil {
			tx.End()
			return Standing{}, err
		}
		receipt, ended := p.BriefReceipt(r), p.tasks.nextEnd(id)
		tx.End()
		if ended == nil || atMost == 0 {
			receipt.Report = p.reportOf(r)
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

// How often a batch that waits for an operator is looked at.
const operatorPoll = time.Second

// Follow takes the receipt of an audit, and calls report when the batch is held, when a delivery fails,
// and when no delivery is open any more. After the last of these it returns.
func (p *Dispatcher) Follow(ctx context.Context, audited batch.Receipt, report func(batch.Receipt) error) error {
	if audited.Status == batch.StatusHeld {
		if discarded, err := p.awaitDecision(ctx, audited, report); err != nil || discarded {
			return err
		}
	}
	for reported := ""; ; {
		now, err := p.Await(ctx, audited.Batch, time.Minute)
		if err != nil {
			return err
		}
		switch r := now.Receipt; {
		case !slices.ContainsFunc(r.Deliveries, batch.Delivery.Open):
			return report(r)
		case r.Error != reported && r.Error != "":
			if err := report(r); err != nil {
				return err
			}
		}
		reported = now.Receipt.Error
		var pause time.Duration
		if !now.Busy {
			pause = operatorPoll
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// awaitDecision reports a batch as held, and returns when it no longer is. If it was discarded, it reports that too.
func (p *Dispatcher) awaitDecision(ctx context.Context, held batch.Receipt, report func(batch.Receipt) error) (discarded bool, _ error) {
	for first := true; ; first = false {
		r, err := p.repo.Latest(held.Batch)
		switch {
		case err != nil:
			return false, err
		case r.Receipt.SHA256 != held.SHA256 || r.Receipt.Committed.Before(held.Committed):
			return true, report(batch.Discarded(held))
		case r.Held == nil:
			return false, nil
		case first:
			err = report(p.Receipt(r))
		}
		if err == nil {
			err = Sleep(ctx, operatorPoll)
		}
		if err != nil {
			return false, err
		}
	}
}

// Moving reports whether any task is making progress. A task that waits, as for a paused sink, is not.
func (p *Dispatcher) Moving() bool { return p.tasks.moving() }

// Sleep waits for d. If ctx ends first, it returns early with ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
