package stream

import (
	"context"

	"sluice/stream/internal/audit"
	"sluice/stream/internal/notify"
	"sluice/stream/internal/query"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

type (
	// Quota is the progress of a profile's sample in one period.
	Quota = audit.Quota
	// QuotaLine is the progress of one stratum.
	QuotaLine = audit.QuotaLine
	// Pool is a batch's unsampled rows in one stratum.
	Pool = audit.Pool
	// TopUpOptions have the id and the date of a top-up.
	TopUpOptions = audit.TopUpOptions
	// Expect says who must send a list in each period.
	Expect = settings.Expect
	// ExpectedList says whether a sender's list for one period has come.
	ExpectedList = repo.ExpectedList
	// HeldBatch waits for a decision.
	HeldBatch = query.HeldBatch
	// LastArrival is when a sender's last list was recorded.
	LastArrival = query.LastArrival
	// Webhook gets a POST for each event that needs attention.
	Webhook = settings.Webhook
	// Event is what a [Webhook] is told.
	Event = repo.Event
)

// The states of an [ExpectedList], beside [StatusHeld] and [StatusRefused].
const (
	StateIn      = repo.StateIn
	StateAwaited = repo.StateAwaited
	StateLate    = repo.StateLate
)

// Quotas returns the progress in the period that has a date, which is today if empty: of one profile, or of all that have sample.per.
func (e *Engine) Quotas(ctx context.Context, profile, date string) ([]Quota, error) {
	return e.audit.Quotas(ctx, profile, date)
}

// TopUp makes a new batch from another's unsampled rows, to fill the places that are open. It refuses to make an empty one.
// It uses the profile as it is configured now and the targets of that batch, and does not wait for the deliveries.
func (e *Engine) TopUp(ctx context.Context, id string, options TopUpOptions) (Receipt, error) {
	return e.audit.TopUp(ctx, id, options)
}

// Expected is [Engine.Quotas] for the state of each sender that a profile expects.
func (e *Engine) Expected(profile, date string) ([]ExpectedList, error) {
	return e.query.Expected(profile, date)
}

// HeldBatches returns the batches that wait for a decision, oldest first.
func (e *Engine) HeldBatches() ([]HeldBatch, error) { return e.query.HeldBatches() }

// LastArrivals returns one for each profile and named sender.
func (e *Engine) LastArrivals() ([]LastArrival, error) { return e.query.LastArrivals() }

// Notify tells the webhooks what is new, and sends again what they have not accepted. waiting has the sources' inputs, which may be stuck.
// Call it every few seconds. It waits for the webhooks, but nothing else waits for it.
func (e *Engine) Notify(ctx context.Context, waiting []Pending) error {
	var inputs []notify.WaitingInput
	for _, p := range waiting {
		inputs = append(inputs, notify.WaitingInput{Name: p.Via + " " + p.Name, Reason: p.Waiting, Bytes: p.Bytes})
	}
	return e.notify.Pass(ctx, inputs)
}

// UnsentNotifications counts those that a webhook has not accepted yet.
func (e *Engine) UnsentNotifications() (int, error) { return e.notify.Unsent() }
