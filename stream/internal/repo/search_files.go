package repo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
)

// candidates returns the batches that released any of the numbers, and those whose contacts can no longer tell.
func (r *Repo) candidates(s *Search) ([]*Candidate, error) {
	if len(s.Numbers) == 0 {
		return nil, nil
	}
	if s.Only != nil {
		return asCandidates(s.Only), nil
	}
	unindexed, err := r.unindexedBatches()
	if err != nil {
		return nil, err
	}
	byVersion := map[uint64]*Candidate{}
	for _, c := range asCandidates(unindexed) {
		byVersion[c.Version] = c
	}
	err = r.Store.EachContact(s.Numbers, func(state.Contact) bool { return true }, func(_ int, c state.Contact) {
		if byVersion[c.Version] == nil {
			byVersion[c.Version] = &Candidate{ID: c.Batch, Version: c.Version}
		}
		byVersion[c.Version].Contacts++
	})
	return slices.SortedFunc(maps.Values(byVersion), func(a, b *Candidate) int { return cmp.Compare(a.Version, b.Version) }), err
}

func asCandidates(batches []state.Batch) (candidates []*Candidate) {
	for _, b := range batches {
		candidates = append(candidates, &Candidate{ID: b.ID, Version: b.Version})
	}
	return candidates
}

// unindexedBatches returns the batches that have rows, but whose contacts may have been purged.
func (r *Repo) unindexedBatches() (batches []state.Batch, _ error) {
	lastPurged := r.Store.LastPurged()
	if cached := r.unindexed.Load(); cached != nil {
		return *cached, nil
	} else if lastPurged == 0 {
		return nil, nil
	}
	seq := r.Store.Seq()
	records, err := r.All()
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		if record.MayLackContacts(lastPurged) && record.Held == nil && record.HasRows() {
			batches = append(batches, state.Batch{ID: record.Stored.ID, Version: record.Stored.Version})
		}
	}
	r.unindexed.Store(&batches)
	if r.Store.Seq() != seq { // a purge may have come meanwhile
		r.unindexed.Store(nil)
	}
	return batches, nil
}

// readFiles returns the ok rows with a search's numbers, and the errors of the files that cannot be read, both by version.
// A version that has no file is in neither.
func (r *Repo) readFiles(ctx context.Context, s *Search, candidates []*Candidate) (found map[uint64][]FoundRow, failed map[uint64]string, _ error) {
	// Looking only for a batch's own contacts keeps a large import from being spelt out for every batch.
	released := map[uint64][]uint64{}
	err := r.Store.EachContact(s.Numbers, func(state.Contact) bool { return true }, func(position int, c state.Contact) {
		released[c.Version] = append(released[c.Version], s.Numbers[position])
	})
	if err != nil {
		return nil, nil, err
	}
	lastPurged := r.Store.LastPurged()
	var versions []state.Batch
	for _, c := range candidates {
		versions = append(versions, state.Batch{ID: c.ID, Version: c.Version})
	}
	var mu sync.Mutex
	found, failed = map[uint64][]FoundRow{}, map[uint64]string{}
	err = r.OpenEach(ctx, versions, func(i int, b *BatchFile, err error) error {
		var rows []FoundRow
		if err == nil {
			numbers := released[b.Stored.Version]
			if len(numbers) < max(candidates[i].Contacts, 1) || b.MayLackContacts(lastPurged) {
				numbers = s.Numbers
			}
			rows, err = b.findOK(ctx, slices.Sorted(slices.Values(numbers))...)
		}
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			found[versions[i].Version] = rows
		} else if ctx.Err() == nil {
			failed[versions[i].Version] = fault.Message(err)
		}
		return nil
	})
	return found, failed, err
}

// SearchFiles reads the stored files of some of a queued search's batches, and commits the result, even if ctx ends midway.
func (r *Repo) SearchFiles(ctx context.Context, s *Search, candidates []*Candidate) error {
	if s.Kind == batch.Erased {
		return nil
	}
	found, failed, readErr := r.readFiles(ctx, s, candidates)
	tx := r.Begin()
	defer tx.End()
	err := tx.CommitFound(s, found, func(c *Candidate, _ *batch.Record) bool {
		c.FileError = cmp.Or(failed[c.Version], c.FileError)
		_, read := found[c.Version]
		return read
	})
	return cmp.Or(err, readErr)
}

// CatchUp applies to a batch what the unfinished searches would. Call it before any of the batch's rows leave.
func (r *Repo) CatchUp(ctx context.Context, id string) error {
	searches, err := r.Searches()
	for _, s := range searches {
		at := slices.IndexFunc(s.Left, func(c *Candidate) bool { return c.ID == id })
		if at < 0 {
			continue
		}
		if err := r.LoadNumbers(s); err != nil {
			return err
		}
		version := s.Left[at].Version
		if err := r.SearchFiles(ctx, s, s.Left[at:at+1]); err != nil {
			return err
		}
		if at = slices.IndexFunc(s.Left, func(c *Candidate) bool { return c.Version == version }); at >= 0 && s.Left[at].FileError != "" {
			return fmt.Errorf("an opt-out has not reached batch %s, so its rows cannot be used: %s", id, s.Left[at].FileError)
		}
	}
	return cmp.Or(err, ctx.Err())
}
