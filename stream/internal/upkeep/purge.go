package upkeep

import (
	"bytes"
	"encoding/json"
	"log/slog"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A Purge lists what has reached the end of its retention.
type Purge struct {
	Batches  []string `json:"batches"` // whose stored files were removed
	Contacts int      `json:"contacts"`
	DryRun   bool     `json:"dry_run,omitempty"`
}

const purgeNote = "purged"

// PurgeIfDue purges unless that has been done today, and logs a failure.
func (s *Service) PurgeIfDue() {
	if s.Config.Retention == (settings.Retention{}) {
		return
	}
	notes, err := s.Repo.Store.Notes(purgeNote)
	if err == nil && !bytes.Equal(notes[purgeNote], s.purgeStamp()) {
		_, err = s.Purge(false)
	}
	if err != nil {
		slog.Warn("old files and contacts could not be purged", "error", fault.Message(err))
	}
}

// purgeStamp changes with the day and with the retention.
func (s *Service) purgeStamp() json.RawMessage {
	stamp, _ := json.Marshal([]any{settings.FormatDay(s.Config.Today()), s.Config.Retention}) // plain values cannot fail
	return stamp
}

// Purge removes the stored files and the contacts that are older than their retention.
func (s *Service) Purge(dryRun bool) (*Purge, error) {
	keep := s.Config.Retention
	if keep == (settings.Retention{}) {
		return nil, fault.Usagef("no retention is configured, so all is kept: set retention.files_days, retention.contacts_days or both")
	}
	tx := s.Repo.Begin()
	defer tx.End()
	records, err := s.Repo.All()
	if err != nil {
		return nil, err
	}
	done, today := &Purge{Batches: []string{}, DryRun: dryRun}, s.Config.Today()
	if keep.ContactsDays > 0 {
		tx.PurgeBefore = today - arrow.Date32(keep.ContactsDays)
	}
	lastDays, purged := map[uint64]arrow.Date32{}, map[uint64]int{} // by version
	for c, numbers := range s.Repo.Store.Cohorts() {
		lastDays[c.Version] = max(lastDays[c.Version], c.Day)
		if c.Day < tx.PurgeBefore && c.Outcome.Counts() && !c.Person {
			purged[c.Version] += numbers
			done.Contacts += numbers
		}
	}
	for _, r := range records {
		if purged[r.Stored.Version] > 0 {
			r.Receipt.Contacts -= purged[r.Stored.Version]
			tx.Put(r)
		}
		if keep.FilesDays == 0 || !r.HasFile() || r.Held != nil || r.HasOpenDelivery() ||
			today <= max(r.Day(), lastDays[r.Stored.Version])+arrow.Date32(max(keep.FilesDays, r.Profile.LongestCooldown())) {
			continue
		}
		r.Stored.File, r.Receipt.Purged = 0, true
		done.Batches = append(done.Batches, r.ID())
		for _, d := range r.Deliveries {
			tx.Refusals = append(tx.Refusals, d.ForgetRefusals())
		}
		tx.Put(r)
	}
	if dryRun {
		return done, nil
	}
	tx.Notes = []state.Note{{Key: purgeNote, Record: s.purgeStamp()}}
	if len(done.Batches)+done.Contacts > 0 {
		tx.LogChange("purge", "", repo.Plural(len(done.Batches), "stored file")+", "+repo.Plural(done.Contacts, "contact"))
	}
	return done, tx.Commit()
}
