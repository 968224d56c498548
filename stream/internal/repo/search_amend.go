package repo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
)

// CommitFound amends the rows that a queued search has found, and records its progress in s and in the state.
// update is called for each batch that is left, and reports whether that batch is finished.
func (tx *Tx) CommitFound(s *Search, found map[uint64][]FoundRow, update func(*Candidate, *batch.Record) (finished bool)) error {
	var stored Search // another goroutine may have got further
	if _, err := tx.repo.Note(searchNotes+s.Key(), &stored); err != nil {
		return err
	}
	before, _ := json.Marshal(stored.Left) // plain values cannot fail
	var left []*Candidate
	amended := 0
	for _, c := range stored.Left {
		r, err := tx.FindVersion(c.ID, c.Version)
		if err != nil {
			return err
		} else if r == nil || !r.HasRows() {
			continue
		}
		rows, err := tx.stillWanted(s, found[c.Version])
		if err != nil {
			return err
		}
		n, err := tx.amendFound(s, r, rows)
		if err != nil {
			c.FileError = fault.Message(err)
		}
		amended += n
		if err != nil || !update(c, r) {
			left = append(left, c)
		}
	}
	s.Left = left
	if after, _ := json.Marshal(left); bytes.Equal(before, after) && amended == 0 {
		return nil
	}
	var note any = s
	if len(left) == 0 {
		note = nil
		_ = tx.SetNote(numberNotes+s.Key(), nil)
	}
	if err := tx.SetNote(searchNotes+s.Key(), note); err != nil {
		return err
	}
	if amended > 0 {
		done := string(s.Kind) + " in batches"
		if s.Kind == batch.WithdrawnQuietly {
			done = "tagged in batches, not withdrawn from targets"
		}
		tx.LogChange("amend", fmt.Sprint("change ", s.Seq), Plural(amended, "row")+" "+done)
	}
	return tx.Commit()
}

// stillWanted leaves out the rows for which the DND list has changed since the search was queued.
func (tx *Tx) stillWanted(s *Search, rows []FoundRow) ([]FoundRow, error) {
	if len(rows) == 0 || s.Kind == batch.Erased {
		return rows, nil
	}
	numbers := make([]uint64, len(rows))
	for i, row := range rows {
		numbers[i] = row.Number
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	until, err := tx.repo.Store.DNDUntil(numbers)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(rows), func(row FoundRow) bool {
		at, _ := slices.BinarySearch(numbers, row.Number)
		blocked := until[at] >= tx.today()
		return blocked == (s.Kind == batch.Restored)
	}), nil
}

// amendFound amends the rows that do not have the search's kind yet, and returns how many those are.
func (tx *Tx) amendFound(s *Search, r *batch.Record, rows []FoundRow) (int, error) {
	if len(rows) == 0 {
		return 0, nil
	}
	overlay, err := tx.repo.Overlay(r)
	if err != nil {
		return 0, err
	}
	a := batch.Amendment{Kind: s.Kind, Cause: s.Seq, Tags: map[int64]string{}}
	for _, row := range rows {
		earlier := overlay.Of(row.Row)
		switch {
		case s.Kind == batch.Restored && (earlier == nil || earlier.Kind == batch.Erased || earlier.Cause != s.Cause):
			continue
		case s.Kind == batch.Restored:
			r.Receipt.Withdrawn--
		case earlier != nil && (s.KeepQuiet || !s.Kind.Outranks(earlier.Kind)):
			continue
		case s.Kind == batch.Erased:
			r.Receipt.Erased++
		case earlier == nil:
			r.Receipt.Withdrawn++
		}
		a.Rows = append(a.Rows, row.Row)
		if row.Tags != "" {
			a.Tags[row.Row] = row.Tags
		}
	}
	if len(a.Rows) > 0 {
		tx.Amend(r, a)
	}
	if s.Kind == batch.WithdrawnQuietly && slices.ContainsFunc(r.Deliveries, (*batch.DeliveryState).Live) {
		s.LeftInTargets += len(a.Rows)
	}
	return len(a.Rows), nil
}
