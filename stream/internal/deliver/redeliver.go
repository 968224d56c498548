package deliver

import (
	"log/slog"
	"slices"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

// DeliverOptions are the choices for [Dispatcher.Deliver].
type DeliverOptions struct {
	// Again removes the batch's rows from its targets, and loads them again. No verdict and no contact changes.
	Again bool
}

// Deliver starts a batch's open and failed deliveries, and does not wait for them.
// It also repeats the batch's amendments, in case a table has been restored from a backup.
func (p *Dispatcher) Deliver(id string, o DeliverOptions) (batch.Receipt, error) {
	tx := p.repo.Begin()
	defer tx.End()
	r, err := p.repo.Get(id)
	switch {
	case err != nil:
		return batch.Receipt{}, err
	case r.Held != nil:
		return batch.Receipt{}, fault.Usagef("batch %s is held, so it has nothing to deliver: sluice batch approve %[1]s releases it", id)
	case o.Again:
		err = p.replaceDeliveries(tx, r)
	default:
		err = p.repeatAmendments(tx, r)
	}
	if err == nil {
		err = p.Resume(tx, r)
	}
	return p.Receipt(r), err
}

func (p *Dispatcher) repeatAmendments(tx *repo.Tx, r *batch.Record) error {
	for _, d := range r.Deliveries {
		if route, err := p.RouteOf(d); err == nil && route.Address.IsDatabase() && !d.Open() && !d.TakenBack() && d.Due > 0 && r.HasFile() {
			d.Amended = 0
			tx.Put(r)
		}
	}
	if !tx.HasRecords() {
		return nil
	}
	return tx.Commit()
}

func (p *Dispatcher) replaceDeliveries(tx *repo.Tx, r *batch.Record) error {
	old := slices.DeleteFunc(slices.Clone(r.Deliveries), (*batch.DeliveryState).TakenBack)
	if len(old) == 0 || !r.HasFile() {
		return fault.Usagef("batch %s has no target, or no stored rows any more: run its list again with --replace", r.ID())
	}
	routes, err := p.RoutesOf(old)
	if err != nil {
		return err
	}
	tx.Refusals = r.TakeBack()
	r.Deliveries = append(r.Supersede(), batch.NewDeliveries(routes, func(i int) int { return old[i].Rows })...)
	tx.LogChange("deliver again", r.ID(), "")
	return tx.Save(r)
}

// DeliverAll starts all open deliveries, in the order of their commits.
func (p *Dispatcher) DeliverAll() error {
	tx := p.repo.Begin()
	defer tx.End()
	records, err := p.repo.All()
	for _, r := range records {
		if !r.HasOpenDelivery() {
			continue
		}
		if err := p.Resume(tx, r); err != nil {
			slog.Warn("a delivery cannot go on", "batch", r.ID(), "error", err)
		}
	}
	return err
}
