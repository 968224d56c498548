package stream

import (
	"context"
	"time"

	"sluice/sinks"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/repo"
)

type (
	// Delivery is a batch's progress in one target.
	Delivery = batch.Delivery
	// BatchDelivery is a delivery with the id of its batch.
	BatchDelivery = deliver.BatchDelivery
	// PendingChange is a withdrawal, an erasure or a removal that a target has not confirmed.
	PendingChange = batch.PendingChange
	// DeliverOptions have the choices for [Engine.Deliver].
	DeliverOptions = deliver.DeliverOptions
	// Standing has a receipt, and whether this process is still working on the batch.
	Standing = deliver.Standing
	// SinkStatus has a sink's pace, and its open deliveries.
	SinkStatus = deliver.SinkStatus
	// TargetChoice picks some of the configured targets, or names another.
	TargetChoice = deliver.TargetChoice
	// TargetReport has the DDL or the findings for one target.
	TargetReport = deliver.TargetReport
)

// The values of a [PendingChange]'s Kind.
const (
	KindWithdrawal  = batch.KindWithdrawal
	KindErasure     = batch.KindErasure
	KindRestoration = batch.KindRestoration
	KindRemoval     = batch.KindRemoval
)

// The values of a delivery's Status, beside [StatusDelivering], [StatusDone] and [StatusFailed].
const (
	StatusAmending  = batch.StatusAmending // the rows are loaded, but an opt-out or an erasure has not reached them
	StatusRemoving  = batch.StatusRemoving
	StatusRemoved   = batch.StatusRemoved
	StatusSearching = batch.StatusSearching // only for a [PendingChange] whose rows are not known yet
	StatusScrubbing = batch.StatusScrubbing // only for a [PendingChange] of a cluster's node, store or log
)

// Deliver starts a batch's open and failed deliveries, and does not wait for them.
// It also marks the withdrawn rows again, in case a table has been restored from a backup.
func (e *Engine) Deliver(id string, o DeliverOptions) (Receipt, error) {
	return e.dispatcher.Deliver(id, o)
}

// DeliverAll starts all open deliveries, in the order of their commits.
func (e *Engine) DeliverAll() error { return e.dispatcher.DeliverAll() }

// Reconcile starts whatever the targets still lack, and retries what has failed after a growing pause.
// A service calls it every few seconds. It does not wait for the targets.
func (e *Engine) Reconcile(ctx context.Context) error { return e.dispatcher.Reconcile(ctx) }

// PendingChanges returns every withdrawal, erasure and removal that a target, or a cluster's copy of the state, has not confirmed.
func (e *Engine) PendingChanges() ([]PendingChange, error) {
	return e.withUnscrubbed(e.dispatcher.Pending())
}

func (e *Engine) withUnscrubbed(pending []PendingChange, err error) ([]PendingChange, error) {
	if err != nil || e.upkeep.Replicas == nil {
		return pending, err
	}
	unscrubbed, err := e.upkeep.Replicas.Unscrubbed()
	return append(pending, unscrubbed...), err
}

// AwaitPending is [Engine.PendingChanges], but first waits while any of those changes makes progress.
func (e *Engine) AwaitPending(ctx context.Context) ([]PendingChange, error) {
	return e.withUnscrubbed(e.dispatcher.AwaitPending(ctx))
}

// AwaitsRecovery reports whether the state has been restored, and holds new batches until it is known to lack nothing that its targets have.
func (e *Engine) AwaitsRecovery() bool { return e.dispatcher.AwaitsRecovery() }

// Await waits until nothing more runs for a batch, or atMost has passed, or ctx has ended.
// If the wait runs out, the receipt has no roll-up.
func (e *Engine) Await(ctx context.Context, id string, atMost time.Duration) (Standing, error) {
	if _, err := e.repo.Get(id); err != nil { // the dispatcher knows every sender's batches
		return Standing{}, err
	}
	standing, err := e.dispatcher.Await(ctx, id, atMost)
	if err == nil && !e.repo.Shows(standing.Receipt.Sender, standing.Receipt.History) { // it was replaced meanwhile
		return Standing{}, repo.NoSuchBatch(id)
	}
	return standing, err
}

// Follow takes the receipt of an audit, and calls report when the batch is held, when a delivery fails,
// and when no delivery is open any more. After the last of these it returns.
func (e *Engine) Follow(ctx context.Context, audited Receipt, report func(Receipt) error) error {
	return e.dispatcher.Follow(ctx, audited, report)
}

// Sinks returns every sink that is configured, has an open delivery, is paused, or has a rate that an operator set.
func (e *Engine) Sinks() ([]SinkStatus, error) { return e.dispatcher.Sinks() }

// SinkHistory returns a sample for each of the last seconds in which a sink was working in this process.
func (e *Engine) SinkHistory(name string) []sinks.Sample { return e.dispatcher.SinkHistory(name) }

// PauseSink stops a sink's loads after their current chunks. If period is zero, the pause lasts until
// [Engine.ResumeSink]. A pause survives a restart.
func (e *Engine) PauseSink(name string, period time.Duration) (SinkStatus, error) {
	return e.dispatcher.PauseSink(name, period)
}

// ResumeSink ends a pause. It also starts the withdrawals that the pause held up.
func (e *Engine) ResumeSink(name string) (SinkStatus, error) { return e.dispatcher.ResumeSink(name) }

// SetRate overrides a sink's configured rate and schedule. Zero means no limit, and nil ends the override.
func (e *Engine) SetRate(name string, rowsPerSecond *int) (SinkStatus, error) {
	return e.dispatcher.SetRate(name, rowsPerSecond)
}

// Repace gives the working sinks the rates and schedules of the engine's settings.
func (e *Engine) Repace() { e.dispatcher.Repace() }

// DDL returns what a DBA must create and grant.
func (e *Engine) DDL(choice TargetChoice) ([]TargetReport, error) { return e.dispatcher.DDL(choice) }

// CheckTargets tests each target's connection, grants, character set and columns.
func (e *Engine) CheckTargets(ctx context.Context, choice TargetChoice) ([]TargetReport, error) {
	return e.dispatcher.CheckTargets(ctx, choice)
}

// ReadColumns returns the columns that a table would get from a file. It reads only the header.
func ReadColumns(ctx context.Context, path string, s Settings, profile string) ([]sinks.Column, error) {
	return deliver.ReadColumns(ctx, path, s, profile)
}
