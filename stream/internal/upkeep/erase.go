package upkeep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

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
	// Erasing is shared by all services of a store. Each erasure holds it for reading, so that Recover leaves it alone.
	Erasing *sync.RWMutex
	// Replicas is nil outside a cluster.
	Replicas Replicas
}

// Replicas are a cluster's other copies of the state: on its nodes, in its store and in its log.
type Replicas interface {
	// Scrub records that they must drop all that the state has dropped so far. They then do so unaided.
	Scrub() error
	// Unscrubbed lists those that have not yet. AwaitUnscrubbed first waits a few seconds for them, or until ctx ends.
	Unscrubbed() ([]batch.PendingChange, error)
	AwaitUnscrubbed(ctx context.Context) ([]batch.PendingChange, error)
}

// An Erasure says what erasing a person has done.
type Erasure struct {
	Number string `json:"number"` // empty if an id was given
	// OtherNumbers has the person's other numbers, which were erased too.
	OtherNumbers []string `json:"other_numbers,omitempty"`
	Rows         int      `json:"rows"` // that were blanked
	Contacts     int      `json:"contacts"`
	// Batches lists the batches with such rows.
	Batches []string `json:"batches"`
	// Pending lists the targets that have not deleted them yet. sluice goes on with those by itself.
	Pending []batch.PendingChange `json:"pending"`
	// Unreachable names the places that may still have the person.
	Unreachable []string `json:"unreachable"`
	// Incomplete means that a stored batch could not be read, so it may still have the person.
	Incomplete bool `json:"incomplete,omitempty"`
}

// An erasureNote lets the next start finish an erasure that a crash cut short. It exists from the first commit
// until no file has a trace of the person. Its number is removed before the files are scrubbed.
type erasureNote struct {
	Number uint64 `json:"number,omitempty"` // or the hash of a person
	// Linked has the other numbers and hashes of the same customer.
	Linked []uint64 `json:"linked,omitempty"`
	// LastSearch is the Seq of the last search that may have the number. The files are scrubbed again when that has ended.
	LastSearch uint64 `json:"last_search,omitempty"`
}

// all returns Number and Linked, ascending.
func (n erasureNote) all() []uint64 {
	return slices.Sorted(slices.Values(append([]uint64{n.Number}, n.Linked...)))
}

const erasureNotes = "erase/"

// Erase removes a person from the state, and keeps only a DND entry. It waits while the targets delete their rows.
func (s *Service) Erase(ctx context.Context, text string) (*Erasure, error) {
	number, err := s.Config.ParseNumber(text)
	if err != nil {
		return nil, err
	}
	return s.erase(ctx, number, &Erasure{Number: rules.E164(number), Batches: []string{}})
}

func (s *Service) erase(ctx context.Context, number uint64, done *Erasure) (*Erasure, error) {
	s.Erasing.RLock()
	defer s.Erasing.RUnlock()
	key, err := s.beginErasure("", erasureNote{Number: number}, number, done)
	if err != nil {
		return nil, err
	}
	if err := s.finishErasure(ctx, key, erasureNote{Number: number}, done); err != nil {
		_ = s.Dispatcher.CatchUp(ctx) // the rows can at least be withdrawn
		return nil, fmt.Errorf("the number is on the DND list, and its erasure is not finished: %w", err)
	}
	if s.Replicas == nil {
		return done, nil
	}
	unscrubbed, err := s.Replicas.AwaitUnscrubbed(ctx)
	done.Pending = append(done.Pending, unscrubbed...)
	done.Unreachable = append(done.Unreachable, "the brokers' disks, until Kafka deletes the file of the changelog's trimmed segment")
	return done, err
}

// Recover finishes what a crash or a failure has cut short, and logs what it cannot finish.
func (s *Service) Recover(ctx context.Context) {
	warn := func(what string, err error) {
		if err != nil && ctx.Err() == nil {
			slog.Warn(what, "error", fault.Message(err))
		}
	}
	warn("the state is not fully upgraded yet", s.upgrade(ctx))
	if s.Erasing.TryLock() {
		notes, err := s.Repo.Store.Notes(erasureNotes)
		warn("unfinished erasures cannot be read", err)
		for _, key := range slices.Sorted(maps.Keys(notes)) {
			warn("an erasure is not finished yet", s.resumeErasure(ctx, key, notes[key]))
		}
		s.Erasing.Unlock()
	}
	warn("unfinished withdrawals cannot be read", s.Dispatcher.CatchUp(ctx))
}

func (s *Service) resumeErasure(ctx context.Context, key string, stored json.RawMessage) error {
	var note erasureNote
	if err := json.Unmarshal(stored, &note); err != nil {
		return err
	}
	if searching, err := s.isSearching(note); err != nil || searching {
		return err
	}
	return s.finishErasure(ctx, key, note, &Erasure{})
}

// isSearching reports whether the state may still have the number in a search.
func (s *Service) isSearching(note erasureNote) (bool, error) {
	searches, err := s.Repo.Searches()
	return len(searches) > 0 && searches[0].Seq <= note.LastSearch, err
}

// beginErasure removes the contacts of a number or a hash. The same commit puts it on the DND list, so that no later batch calls the person.
// It saves the note under its key, or under a new one if that is empty, and returns the key.
func (s *Service) beginErasure(noteKey string, note erasureNote, number uint64, done *Erasure) (string, error) {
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
		} else if r != nil && c.Outcome.Counts() && !c.Person {
			r.Receipt.Contacts--
			tx.Put(r)
		}
	}
	noteKey = cmp.Or(noteKey, fmt.Sprintf("%s%020d", erasureNotes, tx.Seq))
	if !rules.IsPerson(number) {
		done.Contacts += len(contacts)
		if number != note.Number {
			done.OtherNumbers = append(done.OtherNumbers, rules.E164(number))
		}
	}
	// Blanking may fail, as on a full disk. This search withdraws the rows whatever happens, and finds nothing if they are blank.
	_, err = tx.Queue(&repo.Search{Kind: batch.Withdrawn, Numbers: []uint64{number}})
	if err := errors.Join(err, tx.AddErased(number), tx.EraseFromLog(number), tx.SetNote(noteKey, note)); err != nil {
		return "", err
	}
	tx.Forget = &state.Forget{Numbers: []uint64{number}}
	tx.DND = &state.DNDChange{Erase: number, Reason: batch.ErasedReason, Groups: []state.DNDGroup{{Until: state.Forever, Numbers: []uint64{number}}}}
	tx.LogChange("erase", redact.Numbers(number), repo.Plural(len(contacts), "contact"))
	return noteKey, tx.Commit()
}

// finishErasure blanks the person's rows, has the targets delete them, and scrubs the state. If the note has no number, only the scrubbing is left.
// Only the wait for the targets ends with ctx.
func (s *Service) finishErasure(ctx context.Context, noteKey string, note erasureNote, done *Erasure) error {
	if note.Number != 0 {
		if err := s.eraseLinked(context.WithoutCancel(ctx), noteKey, &note, done); err != nil {
			return err
		}
		unread, err := s.blankEverywhere(context.WithoutCancel(ctx), note.all(), done)
		if err != nil {
			return err
		}
		search, err := s.queueTableSearch(noteKey, note.all(), unread, done)
		if err != nil {
			return err
		}
		result, err := s.Dispatcher.Converge(ctx, search, done.Batches...)
		if err != nil {
			return err
		}
		note, done.Pending = erasureNote{LastSearch: search.Seq}, result.Pending
		done.Rows += result.Confirmed
		done.Batches, done.Unreachable = append(done.Batches, result.Batches...), append(done.Unreachable, result.Unreachable...)
	}
	searching, err := s.isSearching(note)
	if err == nil {
		err = s.Repo.Store.Scrub(context.WithoutCancel(ctx))
	}
	if err == nil && s.Replicas != nil {
		err = s.Replicas.Scrub()
	}
	if err == nil && !searching {
		err = s.Repo.SaveNotes(map[string]any{noteKey: nil})
	}
	if err != nil {
		return err
	}
	return s.listUnreachable(done)
}

// queueTableSearch takes the number out of the erasure's note, and queues a search of the tables that have rows with no readable stored file.
// It also adds to done.Batches those that still lack an earlier erasure, because the state no longer knows whose that was.
func (s *Service) queueTableSearch(noteKey string, numbers []uint64, unread []state.Batch, done *Erasure) (*repo.Search, error) {
	records, err := s.Repo.All()
	if err != nil {
		return nil, err
	}
	search := &repo.Search{Kind: batch.Erased, Numbers: numbers, Only: append([]state.Batch{}, unread...)}
	for _, r := range records {
		if !r.HasFile() && r.HasRows() {
			search.Only = append(search.Only, r.Stored)
		}
		if r.Receipt.Erased > 0 && r.HasAmendingDelivery() {
			done.Batches = append(done.Batches, r.ID())
		}
	}
	tx := s.Repo.Begin()
	defer tx.End()
	_, err = tx.Queue(search)
	if err := errors.Join(err, tx.SetNote(noteKey, erasureNote{LastSearch: tx.Seq})); err != nil {
		return nil, err
	}
	return search, tx.Commit()
}

// listUnreachable names the places from which sluice cannot erase the person.
func (s *Service) listUnreachable(done *Erasure) error {
	unreachable := func(format string, args ...any) {
		done.Unreachable = append(done.Unreachable, fmt.Sprintf(format, args...))
	}
	records, err := s.Repo.All()
	for _, r := range records {
		for _, d := range r.Deliveries {
			switch address, _ := sinks.ParseAddress(d.URL); {
			case address.IsKafka() && d.Begun && slices.Contains(done.Batches, r.ID()):
				unreachable("topic %s of %s, which gets a withdraw record, and keeps the row until Kafka's retention ends", d.Target.Table, d.Target.Sink)
			case address.IsFolder() && d.Begun && slices.Contains(done.Batches, r.ID()):
				unreachable("the files of batch %s in folder %s of %s, which sluice batch deliver --again rewrites", r.ID(), d.Target.Table, d.Target.Sink)
			case d.Status == batch.StatusRemoving:
				unreachable("%s, until batch %s has been removed from it", settings.Title(d.Target), r.ID())
			}
		}
	}
	if restored, _ := s.Repo.Store.Notes(restoredNote); len(restored) > 0 {
		unreachable("loads that came after the backup from which this state was restored, unless sluice recover has read them back")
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
