package stream

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/fault"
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
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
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
			_, err = e.loadReferenceData(ctx, p)
		}
		if err != nil {
			return fault.Usagef("profile %s: %v", name, err)
		}
	}
	return nil
}

// DeliverAll starts all open deliveries, in the order of their commits. The state is their queue.
func (e *Engine) DeliverAll() error {
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	records, err := e.records()
	for _, r := range records {
		if !r.hasOpenDelivery() {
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
		if sink := e.dispatcher.sink(name); sink != nil {
			sink.Repace(settings)
		}
	}
}
