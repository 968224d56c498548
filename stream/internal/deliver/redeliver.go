package deliver

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"sluice/sinks"
	"sluice/state"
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
	err := p.RequireRecovered(p.tasks.ctx, nil)
	if err == nil && o.Again {
		err = p.checkReload(p.tasks.ctx, id)
	}
	if err == nil {
		err = p.startSearches(always)
	}
	if err != nil {
		return batch.Receipt{}, err
	}
	tx := p.repo.Begin()
	defer tx.End()
	r, err := p.repo.Get(id)
	switch {
	case err != nil:
		return batch.Receipt{}, err
	case r.Held != nil:
		return batch.Receipt{}, fault.Code("batch_held", "batch", id).Usagef("batch %s is held, so it has nothing to deliver: sluice batch approve %[1]s releases it", id)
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
		if route, err := p.RouteOf(d); err == nil && route.Address.IsDatabase() && !d.Open() && !d.TakenBack() && d.Due > 0 {
			d.Amended = 0
			tx.Put(r)
		}
	}
	if !tx.HasRecords() {
		return nil
	}
	return tx.Commit()
}

// checkReload makes sure that a batch can be loaded again before any of its rows are removed:
// its stored file is whole, and each target answers and would take it.
func (p *Dispatcher) checkReload(ctx context.Context, id string) error {
	r, err := p.repo.Get(id)
	if err != nil {
		return err
	}
	b, err := p.repo.OpenVersion(r.Stored)
	if b == nil || r.Held != nil { // without an error, Deliver says why there is nothing to load
		return err
	}
	defer b.Close()
	routes, err := p.RoutesOf(slices.DeleteFunc(b.Deliveries, (*batch.DeliveryState).TakenBack))
	if err == nil {
		err = state.VerifyFile(b.Stored, b.Bytes)
	}
	for i := 0; i < len(routes) && err == nil; i++ {
		load := p.NewLoad(routes[i], id)
		load.Optional = b.SharedKeys
		if load.Columns, _, err = p.shapeColumns(ctx, routes[i], b.Profile.Phone.Column, LoadColumns(b.Parquet.Columns)); err == nil {
			err = sinks.Preflight(ctx, routes[i].SinkSettings, load, false)
		}
	}
	if err != nil {
		return fmt.Errorf("batch %s stays as it is, because it could not be loaded again: %w", id, err)
	}
	return nil
}

func (p *Dispatcher) replaceDeliveries(tx *repo.Tx, r *batch.Record) error {
	old := slices.DeleteFunc(slices.Clone(r.Deliveries), (*batch.DeliveryState).TakenBack)
	if len(old) == 0 || !r.HasFile() {
		return fault.Code("nothing_to_deliver", "batch", r.ID()).Usagef("batch %s has no target, or no stored rows any more: run its list again with --replace", r.ID())
	}
	routes, err := p.RoutesOf(old)
	if err != nil {
		return err
	}
	r.ReloadedSink = r.DeliveredTo()
	tx.Refusals = r.TakeBack()
	r.Deliveries = append(r.Supersede(), batch.NewDeliveries(routes, func(i int) int { return old[i].Rows })...)
	tx.LogChange("deliver again", r.ID(), "")
	return tx.Save(r)
}

// DeliverAll starts all open deliveries in the order of their commits, and all searches, even those that have failed.
func (p *Dispatcher) DeliverAll() error {
	p.tasks.forgetFailure(restoreCheck)
	if err := p.startSearches(always); err != nil {
		return err
	}
	tx := p.repo.Begin()
	defer tx.End()
	records, err := p.repo.AllOpen()
	for _, r := range records {
		if err := p.Resume(tx, r); err != nil {
			slog.Warn("a delivery cannot go on", "batch", r.ID(), "error", err)
		}
	}
	return err
}
