package repo

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/table"
)

// A Repo is a state folder, seen as records of batches. It is safe for concurrent use.
// Reading needs no lock. A change, and every read that the change depends on, needs a [Tx].
type Repo struct {
	// Store is for reading, and for drafts.
	Store *state.Store

	*shared
	now    func() time.Time
	actor  string
	sender string // see [Repo.For]
}

// shared is what all views of a repo have in common.
type shared struct {
	commitLock sync.Mutex
	// These are the Seq of this process's last commit that changed the DND list, and the contacts. commitLock guards them.
	dndChanged, contactsChanged uint64
	// unindexed caches the result of [Repo.unindexedBatches] until the next purge.
	unindexed atomic.Pointer[[]state.Batch]
	index     index
	uploads   uploads
}

// New returns the repo of a store. A store must have only one. now gives commits their time.
func New(store *state.Store, now func() time.Time) *Repo {
	return &Repo{Store: store, shared: &shared{}, now: now, actor: "sluice"}
}

// WithClock returns the same repo with another clock.
func (r *Repo) WithClock(now func() time.Time) *Repo {
	other := *r
	other.now = now
	return &other
}

// As returns the same repo, whose changes are logged under a name. An empty name keeps the current one.
func (r *Repo) As(actor string) *Repo {
	other := *r
	other.actor = cmp.Or(redact.Shorten(actor), r.actor)
	return &other
}

// Actor returns the name under which changes are logged.
func (r *Repo) Actor() string { return r.actor }

// Find returns the record that is stored under an id, or nil.
func (r *Repo) Find(id string) (*batch.Record, error) {
	stored, found, err := r.Store.Batch(id)
	if err != nil || !found {
		return nil, err
	}
	return batch.Decode(stored)
}

// FindVersion returns the record of one version of a batch, or nil if that version has been replaced.
func (r *Repo) FindVersion(id string, version uint64) (*batch.Record, error) {
	record, err := r.Find(id)
	if record == nil || record.Stored.Version != version {
		return nil, err
	}
	return record, err
}

// Get is [Repo.Find] for an id that a user gave. It fails if there is no such batch.
func (r *Repo) Get(id string) (*batch.Record, error) {
	record, err := r.Find(id)
	if err == nil && (record == nil || record.Receipt.Replacement || !r.Shows(record.Receipt.Sender, record.Receipt.History)) {
		return nil, NoSuchBatch(id)
	}
	return record, err
}

// NoSuchBatch returns the error for an id that the user has no batch for.
func NoSuchBatch(id string) error {
	return fault.Code("no_such_batch", "batch", id).New(fault.NotFound, "there is no batch %q: sluice batch list shows the ids", id)
}

// Latest is [Repo.Get], but returns the batch's held replacement if it has one.
func (r *Repo) Latest(id string) (*batch.Record, error) {
	if held, err := r.Find(batch.HeldID(id)); err != nil || held != nil && r.Shows(held.Receipt.Sender, held.Receipt.History) {
		return held, err
	}
	return r.Get(id)
}

// All returns every record, in the order of their commits.
func (r *Repo) All() ([]*batch.Record, error) { return DecodeAll(r.Store.Batches()) }

// AllOpen returns the records that have an open delivery, in the order of their commits. It reads no others.
func (r *Repo) AllOpen() ([]*batch.Record, error) { return DecodeAll(r.Store.OpenBatches()) }

// DecodeAll takes the result of one of the store's lists of batches.
func DecodeAll(stored []state.Batch, err error) ([]*batch.Record, error) {
	if err != nil {
		return nil, err
	}
	records := make([]*batch.Record, len(stored))
	for i := range stored {
		if records[i], err = batch.Decode(stored[i]); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// Overlay returns a batch's amendments.
func (r *Repo) Overlay(record *batch.Record) (batch.Overlay, error) {
	if record.Amendments == 0 {
		return batch.Overlay{}, nil
	}
	var list []batch.Amendment
	err := r.Store.EachAttachment(record.Stored.Version, amendmentPrefix, func(data []byte) error {
		list = append(list, batch.Amendment{})
		return json.Unmarshal(data, &list[len(list)-1])
	})
	if err == nil && len(list) != record.Amendments {
		err = fmt.Errorf("batch %s has lost some of its opt-outs: restore the state folder from a backup", record.ID())
	}
	return batch.NewOverlay(list), err
}

// Rollup returns a batch's roll-up, or nil if it has none.
func (r *Repo) Rollup(record *batch.Record) (*rules.Rollup, error) {
	return r.rollup(record, rollupName)
}

func (r *Repo) rollup(record *batch.Record, name string) (counts *rules.Rollup, _ error) {
	err := r.Store.EachAttachment(record.Stored.Version, name, func(data []byte) error {
		return gob.NewDecoder(bytes.NewReader(data)).Decode(&counts)
	})
	return counts, err
}

// Note reads the note with a key into value, and reports whether there is one.
func (r *Repo) Note(key string, value any) (found bool, _ error) {
	notes, err := r.Store.Notes(key)
	if err != nil || notes[key] == nil {
		return false, err
	}
	return true, json.Unmarshal(notes[key], value)
}

// SaveNotes commits notes as JSON, all or none. A nil value removes its note.
func (r *Repo) SaveNotes(notes map[string]any) error {
	tx := r.Begin()
	defer tx.End()
	for key, note := range notes {
		if err := tx.SetNote(key, note); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// WriteDraft returns a draft with what write has written. The caller must discard it.
func (r *Repo) WriteDraft(write func(io.Writer) error) (*state.Draft, error) {
	draft, err := r.Store.NewDraft()
	if err != nil {
		return nil, err
	}
	if err := table.Buffered(draft, write); err != nil {
		draft.Discard()
		return nil, err
	}
	return draft, nil
}

// ReceiveParts is [Repo.Receive] for the part files of one list.
func (r *Repo) ReceiveParts(next input.NextPart, limits table.Limits) (_ []formats.Part, discard func(), _ error) {
	draft, err := r.Store.NewDraft()
	if err != nil {
		return nil, nil, err
	}
	return input.FillParts(draft, next, limits)
}

// Receive copies up to room bytes into the spool, where they stay until discard. It refuses more.
func (r *Repo) Receive(name string, content io.Reader, room int64, limits table.Limits) (_ formats.Part, discard func(), _ error) {
	draft, err := r.Store.NewDraft()
	if err != nil {
		return formats.Part{}, nil, err
	}
	a, discard, err := input.Fill(draft, name, func(out io.Writer) error { return input.CopyAtMost(out, content, room, limits) })
	if err != nil {
		return formats.Part{}, nil, err
	}
	return a.Parts[0], discard, nil
}
