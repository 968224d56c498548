package upkeep

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"sluice/rules"
	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A Service maintains a state folder. It is safe for concurrent use.
type Service struct {
	Repo       *repo.Repo
	Config     *settings.Config
	Dispatcher *deliver.Dispatcher
}

// An Erasure says what erasing a person has done.
type Erasure struct {
	Number   string `json:"number"`
	Rows     int    `json:"rows"` // that were blanked
	Contacts int    `json:"contacts"`
	// Batches lists the batches with such rows. Their targets may not have deleted them yet: see [batch.Delivery.Amending].
	Batches []string `json:"batches"`
	// Unreachable names the places that may still have the person.
	Unreachable []string `json:"unreachable"`
	// Incomplete means that a stored batch could not be read, so the person may still be in its targets.
	Incomplete bool `json:"incomplete,omitempty"`
}

// An erasureNote lets the next start finish an erasure that a crash cut short. It exists from the first commit
// until no file has a trace of the person. Its number is removed before the files are scrubbed.
type erasureNote struct {
	Number uint64 `json:"number,omitempty"`
}

const erasureNotes = "erase/"

// Erase removes a person from the state, and keeps only a DND entry. It starts to delete their rows from the targets.
func (s *Service) Erase(ctx context.Context, text string) (*Erasure, error) {
	number, err := s.Config.ParseNumber(text)
	if err != nil {
		return nil, err
	}
	done := &Erasure{Number: rules.E164(number), Batches: []string{}}
	key, err := s.beginErasure(number, done)
	if err != nil {
		return nil, err
	}
	// Go on even if the caller leaves. Otherwise a service would leave it half done until its next start.
	if err := s.finishErasure(context.WithoutCancel(ctx), key, number, done); err != nil {
		return nil, fmt.Errorf("the number is on the DND list, and its erasure is not finished: %w", err)
	}
	return done, nil
}

// Recover finishes the erasures that a crash cut short, and logs a failure.
func (s *Service) Recover(ctx context.Context) {
	notes, err := s.Repo.Store.Notes(erasureNotes)
	for keys := slices.Sorted(maps.Keys(notes)); err == nil && len(keys) > 0; keys = keys[1:] {
		var note erasureNote
		if err = json.Unmarshal(notes[keys[0]], &note); err == nil {
			err = s.finishErasure(ctx, keys[0], note.Number, &Erasure{})
		}
		if err == nil {
			slog.Warn("an erasure that was cut short is now finished in the state folder: run sluice erase again to see it through in the targets")
		}
	}
	if err != nil {
		slog.Warn("an erasure that was cut short is not finished yet", "error", fault.Message(err))
	}
}

// beginErasure removes the person's contacts. The same commit puts them on the DND list, so that no later batch calls them.
func (s *Service) beginErasure(number uint64, done *Erasure) (noteKey string, _ error) {
	tx := s.Repo.Begin()
	defer tx.End()
	contacts, err := s.Repo.Store.Contacts(number)
	if err != nil {
		return "", err
	}
	for _, c := range contacts {
		r, err := tx.FindVersion(c.Batch, c.Version)
		if err != nil {
			return "", err
		} else if r != nil && c.Outcome != state.Unreached {
			r.Receipt.Contacts--
			tx.Put(r)
		}
	}
	noteKey, done.Contacts = fmt.Sprintf("%s%020d", erasureNotes, tx.Seq), len(contacts)
	_ = tx.SetNote(noteKey, erasureNote{number}) // plain values cannot fail
	tx.Forget = &state.Forget{Numbers: []uint64{number}}
	tx.DND = &state.DNDChange{Erase: number, Reason: batch.ErasedReason, Groups: []state.DNDGroup{{Until: state.Forever, Numbers: []uint64{number}}}}
	tx.LogChange("erase", redact.Numbers(number), repo.Plural(len(contacts), "contact"))
	return noteKey, tx.Commit()
}

// finishErasure blanks the person's rows, and scrubs the state. If number is zero, the rows are blank already.
func (s *Service) finishErasure(ctx context.Context, noteKey string, number uint64, done *Erasure) error {
	if number != 0 {
		if err := s.blankEverywhere(ctx, number, done); err != nil {
			return err
		}
		if err := s.Repo.SaveNotes(map[string]any{noteKey: erasureNote{}}); err != nil {
			return err
		}
	}
	if err := s.Repo.Store.Scrub(ctx); err != nil {
		return err
	}
	if err := s.Repo.SaveNotes(map[string]any{noteKey: nil}); err != nil {
		return err
	}
	return s.eraseInTargets(done)
}

// eraseInTargets starts the deletes, and lists the places that sluice cannot reach.
// It also resumes the deletes of earlier erasures, because the state no longer knows whose they were.
func (s *Service) eraseInTargets(done *Erasure) error {
	tx := s.Repo.Begin()
	defer tx.End()
	unreachable := func(format string, args ...any) {
		done.Unreachable = append(done.Unreachable, fmt.Sprintf(format, args...))
	}
	records, err := s.Repo.All()
	for _, r := range records {
		if r.Receipt.Erased > 0 && r.HasAmendingDelivery() {
			done.Batches = append(done.Batches, r.ID())
			s.Dispatcher.DispatchAmendments(tx, r)
		}
		for _, d := range r.Deliveries {
			switch address, _ := sinks.ParseAddress(d.URL); {
			case address.IsKafka() && d.Begun && slices.Contains(done.Batches, r.ID()):
				unreachable("topic %s of %s, which gets a withdraw record, and keeps the row until Kafka's retention ends", d.Target.Table, d.Target.Sink)
			case address.IsFolder() && d.Begun && slices.Contains(done.Batches, r.ID()):
				unreachable("the files of batch %s in folder %s of %s, which sluice batch deliver --again rewrites", r.ID(), d.Target.Table, d.Target.Sink)
			case r.Receipt.Purged && d.Status == batch.StatusDone:
				unreachable("%s, for the batches whose stored rows have been purged: delete there by audit_phone", settings.Title(d.Target))
			case d.Status == batch.StatusRemoving:
				unreachable("%s, until batch %s has been removed from it", settings.Title(d.Target), r.ID())
			}
		}
	}
	if restored, _ := s.Repo.Store.Notes(restoredNote); len(restored) > 0 {
		unreachable("loads that came after the backup from which this state was restored: sluice verify lists them")
	}
	slices.Sort(done.Batches)
	slices.Sort(done.Unreachable)
	done.Batches = slices.Compact(done.Batches)
	done.Unreachable = append(slices.Compact(done.Unreachable),
		"Kafka's log of the lists that came that way, and lists that are not audited yet",
		"exported files, and the lists themselves, also in the inbox and the outbox",
		"backups: of this state folder, and the databases' own, with their logs")
	return err
}
