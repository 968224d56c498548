package upkeep

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

// blankEverywhere blanks a person's rows in every stored file.
// It repeats until it meets no new file, because an approval may copy a batch that has not been read yet.
func (s *Service) blankEverywhere(ctx context.Context, number uint64, done *Erasure) error {
	var mu sync.Mutex
	seen := map[uint64]bool{0: true} // files
	for {
		versions, err := s.Repo.Store.Batches()
		versions = slices.DeleteFunc(versions, func(b state.Batch) bool { return seen[b.File] })
		if err != nil || len(versions) == 0 {
			return err
		}
		err = s.Repo.OpenEach(ctx, versions, func(i int, b *repo.BatchFile, readErr error) (err error) {
			var rows []int64
			if readErr == nil {
				rows, readErr = findPerson(ctx, b, number)
			}
			file := versions[i].File
			if readErr == nil && len(rows) > 0 {
				file, err = s.blank(ctx, b, rows)
			}
			mu.Lock()
			defer mu.Unlock()
			seen[file] = true
			if readErr != nil && ctx.Err() == nil {
				done.Unreachable = append(done.Unreachable, fmt.Sprintf("batch %s and its targets: %s", versions[i].ID, fault.Message(readErr)))
				done.Incomplete = true
			} else if len(rows) > 0 && file != 0 {
				done.Rows, done.Batches = done.Rows+len(rows), append(done.Batches, b.ID())
			}
			return cmp.Or(err, ctx.Err())
		})
		if err != nil {
			return err
		}
	}
}

// findPerson returns the rows with the number. That includes an unusable cell with the number among its digits, such as a cell with two numbers.
func findPerson(ctx context.Context, b *repo.BatchFile, number uint64) (rows []int64, _ error) {
	spell, err := b.Profile.Phone.Speller()
	if err != nil {
		return nil, err
	}
	positions, err := column.Find(b.Parquet.Names(), column.Phone(b.Profile.Phone.Column))
	if err != nil {
		return nil, err
	}
	phone, national := spell(number), []byte(rules.NationalDigits(number))
	var text []byte
	err = b.ScanVerdicts(ctx, func(v repo.Verdicts) error {
		typed := cell.Format(v.Columns[0])
		for row := range v.OK.Len() {
			text = v.Phones(text[:0], row)
			if len(text) > 0 && string(text) == phone || len(text) == 0 && bytes.Contains(onlyDigits(typed(text, row)), national) {
				rows = append(rows, v.First+int64(row))
			}
		}
		return nil
	}, positions...)
	return rows, err
}

func onlyDigits(text []byte) []byte {
	return slices.DeleteFunc(slices.Clone(cell.Key(nil, text)), func(c byte) bool { return c < '0' || c > '9' })
}

// blank replaces a batch's file with a copy in which the rows are blank, and returns the number of the new file.
// It returns zero if the batch has changed meanwhile, and must be read again.
func (s *Service) blank(ctx context.Context, b *repo.BatchFile, rows []int64) (file uint64, _ error) {
	a, keep := batch.Amendment{Kind: batch.Erased, Rows: rows}, slices.Repeat([]bool{true}, b.Parquet.Rows)
	for _, row := range rows {
		keep[row-1] = false
	}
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
	// audit_tags and audit_ok stay, because they say which rows each load counts.
	draft, err := s.Repo.WriteDraft(func(out io.Writer) error { return b.Parquet.Blank(ctx, out, keep, len(b.Parquet.Columns)-2) })
	if err != nil {
		return 0, err
	}
	defer draft.Discard()

	tx := s.Repo.Begin()
	defer tx.End()
	r, err := tx.FindVersion(b.Stored.ID, b.Stored.Version)
	if err != nil || r == nil || r.Stored.File != b.Stored.File {
		return 0, err
	}
	r.Receipt.Erased += len(rows)
	tx.SetFile(r, draft)
	tx.Amend(r, a)
	if err := cmp.Or(s.eraseRefusals(tx, r, rows), ctx.Err()); err != nil {
		return 0, err
	}
	if err := tx.Commit(); err != nil {
		return 0, err
	}
	s.Dispatcher.DispatchAmendments(tx, r)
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
