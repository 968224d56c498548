package deliver

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

// What a target should hold is a function of the state: a batch's record says which loads, amendments and removals
// its targets have not confirmed, and the queued searches say which opt-outs have not been turned into amendments yet.
// reconcile compares that with the running tasks, and starts what is missing. It runs after each commit that changes
// a record, when a task ends, at start, and on the service's timer. No command has to succeed for it to run.

// A pass says what one reconciliation may start. It always starts the amendments and removals that have not failed.
type pass struct {
	// loads is false in a command that does not wait for loads, since it would only interrupt them again.
	loads bool
	// retry reports whether a delivery or a search that has failed may start again. It is nil for none.
	retry func(key string) bool
	cause string // see [task]
}

func always(string) bool { return true }

func (p *Dispatcher) reconcile(tx *repo.Tx, r *batch.Record, pass pass) {
	p.RememberLogin(p.config.Login)
	p.tasks.cancelLoads(r.ID(), func(key string) bool { // when one has ended, it reconciles again
		d := r.FindDelivery(key)
		return d == nil || d.TakenBack()
	})
	for _, d := range r.Deliveries {
		if running, _ := p.tasks.find(r.ID(), d.Key()); running != nil {
			running.journal.latest.Store(int64(r.Amendments))
			running.thenLoads = running.thenLoads || pass.loads
		} else if kind := p.nextTask(r, d, pass); kind != "" {
			p.start(tx, r, d, kind, pass)
		}
	}
}

// nextTask returns the kind of task that a delivery needs and may have now, or "".
func (p *Dispatcher) nextTask(r *batch.Record, d *batch.DeliveryState, pass pass) string {
	switch {
	case (d.Error != "" || !p.tasks.isDue(d.Key())) && (pass.retry == nil || !pass.retry(d.Key())):
		return ""
	case d.Status == batch.StatusRemoving:
		return batch.StatusRemoving
	case d.Amending() && d.Error != "": // whatever stopped the load must not hold up an opt-out
		return batch.StatusAmending
	// A new version waits until the old one is gone from every target, so that no dialler sees both.
	case d.Status == batch.StatusDelivering && pass.loads && !r.AwaitsRemoval() && !p.AwaitsRecovery():
		return batch.StatusDelivering
	case d.Amending():
		return batch.StatusAmending
	}
	return ""
}

// Dispatch starts the tasks that a committed record calls for.
func (p *Dispatcher) Dispatch(tx *repo.Tx, r *batch.Record) {
	for _, d := range r.Deliveries {
		if d.Error == "" {
			p.tasks.forgetFailure(d.Key())
		}
	}
	p.reconcile(tx, r, pass{loads: true})
}

// DispatchPending is [Dispatcher.Dispatch], but starts no load.
func (p *Dispatcher) DispatchPending(tx *repo.Tx, r *batch.Record) { p.reconcile(tx, r, pass{}) }

// Resume is [Dispatcher.Dispatch] for a user who asks again. It first clears the errors of the deliveries.
func (p *Dispatcher) Resume(tx *repo.Tx, r *batch.Record) error {
	for _, d := range r.Deliveries {
		if _, err := p.RouteOf(d); err != nil && d.Open() {
			return err
		}
	}
	if err := clearErrors(tx, r, func(*batch.DeliveryState) bool { return true }); err != nil {
		return err
	}
	p.Dispatch(tx, r)
	return nil
}

// retryPending starts a batch's amendments and removals, even those that have failed. It starts no load.
func (p *Dispatcher) retryPending(tx *repo.Tx, r *batch.Record) {
	warnUnsaved(clearErrors(tx, r, func(d *batch.DeliveryState) bool { return d.Status != batch.StatusDelivering }))
	p.reconcile(tx, r, pass{retry: always})
}

func clearErrors(tx *repo.Tx, r *batch.Record, of func(*batch.DeliveryState) bool) error {
	for _, d := range r.Deliveries {
		if d.Error != "" && of(d) {
			d.Error = ""
			tx.Put(r)
		}
	}
	if !tx.HasRecords() {
		return nil
	}
	return tx.Commit()
}

// Reconcile starts everything that is left to do in any target. What has failed is retried after a growing pause.
func (p *Dispatcher) Reconcile(ctx context.Context) error {
	err := p.reconcileAll(pass{loads: true, retry: p.tasks.isDue})
	if p.AwaitsRecovery() && p.tasks.isDue(restoreCheck) {
		if reason := p.RequireRecovered(ctx, nil); reason != nil {
			p.tasks.failed(restoreCheck, reason)
			slog.Warn("new batches are held", "reason", fault.Message(reason))
		}
	}
	return err
}

// CatchUp starts the withdrawals, erasures and removals that an earlier process left, and waits for those that go through quickly.
func (p *Dispatcher) CatchUp(ctx context.Context) error {
	const atMost = 2 * time.Second
	if err := p.reconcileAll(pass{}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, atMost)
	defer cancel()
	left, err := p.awaitPending(ctx, 0, func(string) bool { return true })
	if len(left) > 0 && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		slog.Warn("some opt-outs or removals have not reached their targets yet: without a service, sluice batch deliver finishes them", "batch", left[0].Batch)
	}
	return err
}

func (p *Dispatcher) reconcileAll(pass pass) error {
	// Most open deliveries have a task, so look for the others before taking the lock.
	records, err := p.repo.AllOpen()
	failures := []error{err, p.startSearches(pass.retry)}
	for _, r := range records {
		idle := slices.ContainsFunc(r.Deliveries, func(d *batch.DeliveryState) bool {
			running, _ := p.tasks.find(r.ID(), d.Key())
			return running == nil && p.nextTask(r, d, pass) != ""
		})
		if idle {
			failures = append(failures, p.withRecord(r.Stored.ID, func(tx *repo.Tx, r *batch.Record) { p.reconcile(tx, r, pass) }))
		}
	}
	return errors.Join(failures...)
}

// withRecord calls use with a batch's current record, if it has one, under the commit lock.
func (p *Dispatcher) withRecord(id string, use func(*repo.Tx, *batch.Record)) error {
	tx := p.repo.Begin()
	defer tx.End()
	r, err := p.repo.Find(id)
	if r != nil && err == nil {
		use(tx, r)
	}
	return err
}
