package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

// blankEverywhere blanks a person's rows in every stored file, and returns the batches whose files it could not read.
// It repeats until it meets no new file, because an approval may copy a batch that has not been read yet.
func (s *Service) blankEverywhere(ctx context.Context, numbers []uint64, done *Erasure) (unread []state.Batch, _ error) {
	var mu sync.Mutex
	seen := map[uint64]bool{0: true} // files
	for {
		versions, err := s.Repo.Store.Batches()
		versions = slices.DeleteFunc(versions, func(b state.Batch) bool { return seen[b.File] })
		if err != nil || len(versions) == 0 {
			return unread, err
		}
		err = s.Repo.OpenEach(ctx, versions, func(i int, b *repo.BatchFile, readErr error) (err error) {
			if fault.IsUnavailable(readErr) { // a cluster's store will be back, and the erasure then goes on
				return readErr
			}
			var rows []int64
			if readErr == nil {
				rows, readErr = b.FindPeople(ctx, numbers)
			}
			file := versions[i].File
			if readErr == nil && len(rows) > 0 {
				file, err = s.blank(ctx, b, rows)
			}
			mu.Lock()
			defer mu.Unlock()
			seen[file] = true
			if readErr != nil && ctx.Err() == nil {
				done.Unreachable = append(done.Unreachable, fmt.Sprintf("the stored file of batch %s: %s", versions[i].ID, fault.Message(readErr)))
				done.Incomplete, unread = true, append(unread, versions[i])
			} else if len(rows) > 0 && file != 0 {
				done.Rows, done.Batches = done.Rows+len(rows), append(done.Batches, b.ID())
			}
			return cmp.Or(err, ctx.Err())
		})
		if err != nil {
			return nil, err
		}
	}
}

// blank replaces a batch's file with a copy in which the rows are blank, and returns the number of the new file.
// It returns zero if the batch has changed meanwhile, and must be read again.
func (s *Service) blank(ctx context.Context, b *repo.BatchFile, rows []int64) (file uint64, _ error) {
	a := batch.Amendment{Kind: batch.Erased, Rows: rows}
	for _, d := range b.Deliveries {
		if d.Replaced {
			continue
		}
		picked, err := b.Pick(ctx, d)
		if err != nil {
			return 0, err
		}
		a.SavePicked(d, picked)
	}
	draft, err := s.Repo.BlankCopy(ctx, b.Parquet, rows)
	if err != nil {
		return 0, err
	}
	defer draft.Discard()
	if err := s.Repo.Store.Upload(draft); err != nil {
		return 0, err
	}

	tx := s.Repo.Begin()
	defer tx.End()
	r, err := tx.FindVersion(b.Stored.ID, b.Stored.Version)
	if err != nil || r == nil || r.Stored.File != b.Stored.File {
		return 0, err
	}
	overlay, err := s.Repo.Overlay(r)
	if err != nil {
		return 0, err
	}
	for _, row := range rows {
		if overlay.KindOf(row) != batch.Erased { // it is already if a table was searched while the file could not be read
			r.Receipt.Erased++
		}
	}
	tx.SetFile(r, draft)
	tx.Amend(r, a)
	if err := cmp.Or(s.eraseRefusals(tx, r, rows), ctx.Err()); err != nil {
		return 0, err
	}
	if err := tx.Commit(); err != nil {
		return 0, err
	}
	s.Dispatcher.DispatchPending(tx, r)
	return r.Stored.File, nil
}

// eraseRefusals overwrites the reasons for which the rows were refused, since a database may quote a row in them.
func (s *Service) eraseRefusals(tx *repo.Tx, r *batch.Record, rows []int64) error {
	for _, d := range r.Deliveries {
		change := state.RefusalChange{Delivery: d.Key()}
		for _, row := range rows {
			err := s.Repo.Store.EachRefusal(d.Key(), row, func(refusal state.Refusal) bool {
				if refusal.Row == row {
					change.Rows = append(change.Rows, state.Refusal{Row: row, Reason: batch.ErasedReason})
				}
				return false
			})
			if err != nil {
				return err
			}
		}
		tx.Refusals = append(tx.Refusals, change)
	}
	return nil
}
