package stream

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"sluice/rules/cell"
	"sluice/state"
)

// This file is what a long-running service and its ways in need of an engine.

// A Pending is something on its way in, which is not yet a batch.
type Pending struct {
	Via     string `json:"via"` // inbox, kafka or staging
	Name    string `json:"name"`
	Bytes   int64  `json:"bytes"`
	Waiting string `json:"waiting"` // for what
}

// Observe has each receipt of an audit told, with the time that it took. It comes before any other use.
func (e *Engine) Observe(observe func(Receipt, time.Duration)) { e.observe = observe }

// Settings returns those in force, which must not be changed.
func (e *Engine) Settings() Settings { return e.settings }

// Store is for reading notes, and for parcels.
func (e *Engine) Store() *state.Store { return e.store }

// Now asks the engine's clock.
func (e *Engine) Now() time.Time { return e.now() }

// Day returns the date of a time in the engine's zone, and today's for the zero time.
func (e *Engine) Day(t time.Time) string {
	if t.IsZero() {
		t = e.now()
	}
	return formatDay(cell.DayOf(t.In(e.zone)))
}

// ReadDate returns a date as people type it in the form YYYY-MM-DD.
func (e *Engine) ReadDate(text string) (date string, ok bool) {
	day, ok := e.typedDay(text)
	return formatDay(day), ok
}

// Remember records notes, all or none, as JSON. It removes one that is nil.
func (e *Engine) Remember(notes map[string]any) (err error) {
	var changes []state.Note
	for key, note := range notes {
		change := state.Note{Key: key}
		if note != nil {
			if change.Record, err = json.Marshal(note); err != nil {
				return err
			}
		}
		changes = append(changes, change)
	}
	e.turn.Lock()
	defer e.turn.Unlock()
	x := e.newEdit()
	x.Notes = changes
	return x.commit(nil)
}

// CheckProfiles finds now what would refuse every batch of a profile later.
func (e *Engine) CheckProfiles(ctx context.Context) error {
	for _, name := range e.settings.ProfileNames() {
		p := e.settings.Profiles[name].Profile
		err := p.Validate()
		if err == nil {
			_, err = e.loadGiven(ctx, p)
		}
		if err != nil {
			return usage("profile %s: %v", name, err)
		}
	}
	return nil
}

// DeliverAll starts all open deliveries, in the order of their commits. The state is their queue.
func (e *Engine) DeliverAll() error {
	e.turn.Lock()
	defer e.turn.Unlock()
	records, err := e.records()
	for _, r := range records {
		if !slices.ContainsFunc(r.Deliveries, (*delivery).open) {
			continue
		}
		if err := e.resume(r); err != nil {
			slog.Warn("a delivery cannot go on", "batch", r.Receipt.Batch, "error", err)
		}
	}
	return err
}

// Repace gives the sinks that are at work the rates and schedules of the engine's settings.
func (e *Engine) Repace() {
	for name, settings := range e.settings.Sinks {
		if sink := e.courier.sink(name); sink != nil {
			sink.Repace(settings)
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

// Drain waits until no batch is being audited and no delivery is moving, or until ctx ends.
func (e *Engine) Drain(ctx context.Context) {
	// The second look leaves time for the last receipts to go out.
	for idle := 0; idle < 2 && Sleep(ctx, 100*time.Millisecond) == nil; idle++ {
		if len(e.slots) > 0 || e.courier.moving() {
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
