package repo

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/batch"
)

// A Summary is the part of a record by which batches are chosen.
type Summary struct {
	ID, StoredID    string // they differ for a held replacement
	Version         uint64
	Profile, Sender string
	// Status is done, held or undone, whatever the deliveries are doing. Error says why it is held.
	Status, Error  string
	Day            arrow.Date32
	Committed      time.Time
	History        bool
	Pool           uint64 // see [batch.Record]
	HasPersons     bool
	HasRefusedRows bool
}

// An index keeps every record's summary in memory, from its first use on. Quotas and metrics need them often.
type index struct {
	mu   sync.Mutex
	byID map[string]Summary // by stored id; nil until it is used
}

func (x *index) put(stored state.Batch) error {
	r, err := batch.Decode(stored)
	x.byID[stored.ID] = Summary{
		ID: r.ID(), StoredID: stored.ID, Version: stored.Version, Profile: r.Receipt.Profile, Sender: r.Receipt.Sender,
		Status: r.Receipt.Status, Error: r.Receipt.Error, Day: r.Day(), Committed: r.Receipt.Committed,
		History: r.Receipt.History, Pool: r.Pool, HasPersons: r.Profile != nil && r.Profile.Person != "",
		HasRefusedRows: slices.ContainsFunc(r.Deliveries, (*batch.DeliveryState).HasRefusedRows),
	}
	if err != nil {
		x.byID = nil
	}
	return err
}

// update may repeat a change that the index has already read from the store.
func (x *index) update(d state.Delta) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, stored := range d.Batches {
		if x.byID != nil {
			_ = x.put(stored) // the next use reports it
		}
	}
	for _, id := range d.Remove {
		delete(x.byID, id)
	}
}

// Summaries returns those that are wanted, in the order of their commits. Only the first call reads the records.
func (r *Repo) Summaries(wanted func(Summary) bool) (found []Summary, _ error) {
	x := &r.index
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.byID == nil {
		all, err := r.Store.Batches()
		if err != nil {
			return nil, err
		}
		x.byID = map[string]Summary{}
		for _, stored := range all {
			if err := x.put(stored); err != nil {
				return nil, err
			}
		}
	}
	for _, s := range x.byID {
		if wanted(s) {
			found = append(found, s)
		}
	}
	slices.SortFunc(found, func(a, b Summary) int { return cmp.Compare(a.Version, b.Version) })
	return found, nil
}

// Select is [Repo.Summaries] for whole records.
func (r *Repo) Select(wanted func(Summary) bool) (records []*batch.Record, _ error) {
	summaries, err := r.Summaries(wanted)
	for _, s := range summaries {
		record, err := r.FindVersion(s.StoredID, s.Version)
		if err != nil {
			return nil, err
		} else if record != nil {
			records = append(records, record)
		}
	}
	return records, err
}
