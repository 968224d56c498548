package deliver

import (
	"log/slog"
	"slices"

	"sluice/sinks"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/rollup"
	"sluice/stream/internal/settings"
)

// Receipt returns a record's receipt, with its deliveries as they stand now.
func (p *Dispatcher) Receipt(r *batch.Record) batch.Receipt {
	receipt := p.BriefReceipt(r)
	receipt.Report = p.reportOf(r)
	return receipt
}

// Replay returns the receipt for a call that finds its work already done.
func (p *Dispatcher) Replay(r *batch.Record, dryRun bool) batch.Receipt {
	receipt := p.Receipt(r)
	receipt.Replayed = true
	if dryRun {
		receipt.Status = batch.StatusDryRun
	}
	return receipt
}

// BriefReceipt is [Dispatcher.Receipt] without the roll-up.
func (p *Dispatcher) BriefReceipt(r *batch.Record) batch.Receipt {
	receipt := r.Receipt
	receipt.Status, receipt.Deliveries = r.Status(), []batch.Delivery{}
	if r.Profile != nil && r.Profile.Sample != nil && !receipt.History {
		receipt.SampleBy = r.Profile.Sample.By
	}
	if r.Replaces || receipt.Status == batch.StatusUndone {
		receipt.Pending = []batch.PendingChange{}
	}
	for _, pending := range p.pendingOf(r) {
		receipt.Pending = append(receipt.Pending, pending.PendingChange)
	}
	for _, d := range r.Deliveries {
		receipt.Deliveries = append(receipt.Deliveries, p.describe(r, d))
		if d.RefusedAll() {
			receipt.Warnings = append(slices.Clip(receipt.Warnings), refusedAllWarning(r, d))
		}
		if d.Error != "" && receipt.Error == "" {
			receipt.Error = settings.Title(d.Target) + ": " + d.Error
		}
	}
	return receipt
}

func (p *Dispatcher) reportOf(r *batch.Record) *rollup.Report {
	counts, err := p.repo.Rollup(r)
	if err != nil {
		slog.Warn("a batch's roll-up cannot be read", "batch", r.ID(), "error", err)
		return nil
	}
	return rollup.ReportOf(counts)
}

func (p *Dispatcher) describe(r *batch.Record, d *batch.DeliveryState) batch.Delivery {
	shown := batch.Delivery{
		Sink: d.Target.Sink, Table: d.Target.Table, Lane: d.Lane, Load: d.Load, Status: d.Status, Error: d.Error,
		Rows: d.Rows, Loaded: d.Loaded, Refused: d.Refused, Skipped: d.Skipped, Amending: d.Amending(), RefusedAll: d.RefusedAll(),
	}
	if shown.Amending && d.Status == batch.StatusDone {
		shown.Status = batch.StatusAmending
	}
	switch running, busy := p.tasks.find(r.ID(), d.Key()); {
	case d.Error != "":
		shown.Status = batch.StatusFailed
	case !d.Open():
	case running != nil:
		showProgress(&shown, running.job.Progress())
	case busy && r.AwaitsRemoval():
		shown.Waiting = "for the earlier version to be removed"
	case d.Status == batch.StatusDelivering && p.AwaitsRecovery():
		shown.Waiting = "for the restored state to be checked against its targets: see sluice recover"
	default:
		shown.Waiting = "stopped: sluice batch deliver " + r.ID() + " goes on"
	}
	return shown
}

func showProgress(d *batch.Delivery, p sinks.Progress) {
	if p.Known {
		d.Loaded, d.Refused, d.Skipped, d.Removed = p.Loaded, p.Refused, p.Skipped, p.Removed
	}
	left := d.Rows - d.Loaded - d.Refused - d.Skipped
	if d.Status == batch.StatusRemoving {
		left = d.Loaded - d.Removed
	}
	d.RowsPerSecond, d.Waiting = p.RowsPerSecond, p.Waiting
	if p.RowsPerSecond > 0 {
		d.SecondsLeft = (left + p.RowsPerSecond - 1) / p.RowsPerSecond
	}
}
