package stream

import (
	"bytes"
	"encoding/json"
	"log/slog"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/fault"
)

// Retention says how many days after their dates things are kept. Zero is for ever.
type Retention struct {
	FilesDays    int `json:"files_days,omitempty"    yaml:"files_days"`
	ContactsDays int `json:"contacts_days,omitempty" yaml:"contacts_days"`
}

const maxRetentionDays = 36500

// validateRetention keeps the files as long as the contacts matter, as an opt-out must find its rows.
func (s Settings) validateRetention() error {
	for i, days := range []int{s.Retention.FilesDays, s.Retention.ContactsDays} {
		key := []string{"files_days", "contacts_days"}[i]
		if days < 0 || days > maxRetentionDays {
			return fault.Usagef("retention.%s is %d: it must be from 1 to %d, or 0 for ever", key, days, maxRetentionDays)
		}
		for _, name := range s.ProfileNames() {
			if longest := s.Profiles[name].LongestCooldown(); days != 0 && days < longest {
				return fault.Usagef("retention.%s is %d, which is shorter than the cool-down of profile %s: give at least %d", key, days, name, longest)
			}
		}
	}
	return nil
}

// A Purge is what has reached the end of its retention.
type Purge struct {
	Batches  []string `json:"batches"` // whose stored files went
	Contacts int      `json:"contacts"`
	DryRun   bool     `json:"dry_run,omitempty"`
}

const purgeNote = "purged"

// PurgeIfDue purges once a day, and logs a failure. It costs next to nothing otherwise.
func (e *Engine) PurgeIfDue() {
	if e.settings.Retention == (Retention{}) {
		return
	}
	notes, err := e.store.Notes(purgeNote)
	if err == nil && !bytes.Equal(notes[purgeNote], e.purgeStamp()) {
		_, err = e.As("retention").Purge(false)
	}
	if err != nil {
		slog.Warn("old files and contacts could not be purged", "error", Classify(err).Message)
	}
}

func (e *Engine) purgeStamp() json.RawMessage {
	stamp, _ := json.Marshal([]any{formatDay(e.today()), e.settings.Retention}) // it has only plain values
	return stamp
}

// Purge removes the stored files and the contacts that are older than their retention.
// Receipts, roll-ups, the DND list and delivered rows stay, and so does a batch that is held or not yet delivered.
func (e *Engine) Purge(dryRun bool) (*Purge, error) {
	keep := e.settings.Retention
	if keep == (Retention{}) {
		return nil, fault.Usagef("no retention is configured, so all is kept: set retention.files_days, retention.contacts_days or both")
	}
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	records, err := e.records()
	if err != nil {
		return nil, err
	}
	x, done := e.newEdit(), &Purge{Batches: []string{}, DryRun: dryRun}
	if keep.ContactsDays > 0 {
		x.PurgeBefore = e.today() - arrow.Date32(keep.ContactsDays)
	}
	lastDays, purged := map[uint64]arrow.Date32{}, map[uint64]int{} // by version
	for c, numbers := range e.store.Cohorts() {
		lastDays[c.Version] = max(lastDays[c.Version], c.Day)
		if c.Day < x.PurgeBefore && c.Outcome != state.Unreached {
			purged[c.Version], done.Contacts = purged[c.Version]+numbers, done.Contacts+numbers
		}
	}
	for _, r := range records {
		if purged[r.stored.Version] > 0 {
			r.Receipt.Contacts -= purged[r.stored.Version]
			x.put(r)
		}
		if keep.FilesDays == 0 || r.stored.File == 0 || r.Held != nil || r.hasOpenDelivery() ||
			e.today() <= max(r.day(), lastDays[r.stored.Version])+arrow.Date32(max(keep.FilesDays, r.Profile.LongestCooldown())) {
			continue
		}
		r.stored.File, r.Receipt.Purged, done.Batches = 0, true, append(done.Batches, r.Receipt.Batch)
		for _, d := range r.Deliveries {
			x.Refusals = append(x.Refusals, state.RefusalChange{Delivery: d.key(), ForgetFrom: 1})
		}
		x.put(r)
	}
	if dryRun {
		return done, nil
	}
	x.Notes = []state.Note{{Key: purgeNote, Record: e.purgeStamp()}}
	if len(done.Batches)+done.Contacts > 0 {
		x.log("purge", "", counted(len(done.Batches), "stored file")+", "+counted(done.Contacts, "contact"))
	}
	return done, x.commit(nil)
}
