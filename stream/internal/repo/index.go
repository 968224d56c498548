package repo

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/rollup"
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
	// Shown is the status in a list of batches: that of [batch.Record.Status], or [batch.ShownDiscarded].
	Shown        string
	Rows, Passed int
	SearchText   string // the id, the profile, the sender, the date and the file's name, in lower case
}

// An index keeps every record's summary in memory, from its first use on. Quotas and metrics need them often.
type index struct {
	mu   sync.Mutex
	byID map[string]*Summary // by stored id; nil until it is used
}

func (x *index) put(stored state.Batch) error {
	r, err := batch.Decode(stored)
	shown := r.Status()
	if r.Receipt.Discarded {
		shown = batch.ShownDiscarded
	} else if shown == batch.StatusDone && slices.ContainsFunc(r.Deliveries, (*batch.DeliveryState).RefusedAll) { // it needs a person as much as a failure does
		shown = batch.StatusFailed
	}
	x.byID[stored.ID] = &Summary{
		ID: r.ID(), StoredID: stored.ID, Version: stored.Version, Profile: r.Receipt.Profile, Sender: r.Receipt.Sender,
		Status: r.Receipt.Status, Error: r.Receipt.Error, Day: r.Day(), Committed: r.Receipt.Committed,
		History: r.Receipt.History, Pool: r.Pool, HasPersons: r.Profile != nil && r.Profile.Person != "",
		Shown: shown, Rows: r.Receipt.Rows, Passed: rollup.Passed(r.Receipt.OK, r.Receipt.Tags),
		SearchText:     strings.ToLower(strings.Join([]string{r.ID(), r.Receipt.Profile, r.Receipt.Sender, r.Receipt.Date, r.Receipt.File}, "\n")),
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

// EachSummary visits all of them, in no order. Only the first call reads the records.
// Commits wait meanwhile. visit may keep a summary, but must not change it.
func (r *Repo) EachSummary(visit func(*Summary)) error {
	x := &r.index
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.byID == nil {
		all, err := r.Store.Batches()
		if err != nil {
			return err
		}
		x.byID = map[string]*Summary{}
		for _, stored := range all {
			if err := x.put(stored); err != nil {
				return err
			}
		}
	}
	for _, s := range x.byID {
		visit(s)
	}
	return nil
}

// Summaries returns those that are wanted, in the order of their commits.
func (r *Repo) Summaries(wanted func(Summary) bool) (found []Summary, _ error) {
	err := r.EachSummary(func(s *Summary) {
		if wanted(*s) {
			found = append(found, *s)
		}
	})
	slices.SortFunc(found, func(a, b Summary) int { return cmp.Compare(a.Version, b.Version) })
	return found, err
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
