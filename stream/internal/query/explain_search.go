package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

// These bound an explanation, and the memory that its search needs.
const (
	maxRowsOfBatch   = 100
	maxExplainedRows = 1000
	batchesAtOnce    = 64
)

// A batchMatch is what one batch has of a number.
type batchMatch struct {
	version state.Batch
	rows    []ExplainedRow
	total   int // with the rows that are left out
	err     error
}

// addRows searches the batches. If their rows do not all fit, it keeps those of the batches that come first in [numberHistory.versionsToRead].
func (s *Service) addRows(ctx context.Context, x *Explanation, h numberHistory, quick bool) error {
	versions, err := h.versionsToRead(quick)
	if err != nil {
		return err
	}
	var kept []batchMatch
	room := maxExplainedRows
	for some := range slices.Chunk(versions, batchesAtOnce) {
		matches, err := s.search(ctx, h, some, quick)
		if err != nil {
			return err
		}
		for _, m := range matches {
			if len(m.rows) > room {
				m.rows = nil
			}
			room -= len(m.rows)
			x.OmittedRows += m.total - len(m.rows)
			if m.rows != nil || m.err != nil {
				kept = append(kept, m)
			}
		}
	}
	slices.SortFunc(kept, func(a, b batchMatch) int { return cmp.Compare(a.version.Version, b.version.Version) })
	x.Rows = []ExplainedRow{}
	for _, m := range kept {
		x.Rows = append(x.Rows, m.rows...)
		if m.err != nil {
			x.Unread = append(x.Unread, fmt.Sprintf("batch %s: %s", m.version.ID, fault.Message(m.err)))
		}
	}
	x.Complete = !quick && x.Unread == nil
	return nil
}

// versionsToRead returns the batches that released the number and then, unless quick is set, the others. Both are newest first.
func (h numberHistory) versionsToRead(quick bool) (versions []state.Batch, _ error) {
	released := map[uint64]bool{}
	for _, c := range h.contacts {
		if !released[c.Version] {
			versions = append(versions, state.Batch{ID: c.Batch, Version: c.Version})
		}
		released[c.Version] = true
	}
	slices.SortFunc(versions, func(a, b state.Batch) int { return cmp.Compare(b.Version, a.Version) })
	if quick {
		return versions, nil
	}
	all, err := h.repo.Store.Batches()
	for _, b := range slices.Backward(all) {
		if b.File != 0 && !released[b.Version] {
			versions = append(versions, state.Batch{ID: b.ID, Version: b.Version})
		}
	}
	return versions, err
}

// search returns a match for each version. It fails only if ctx ends.
func (s *Service) search(ctx context.Context, h numberHistory, versions []state.Batch, quick bool) ([]batchMatch, error) {
	matches := make([]batchMatch, len(versions))
	err := s.Repo.OpenEach(ctx, versions, func(i int, b *repo.BatchFile, err error) error {
		m := &matches[i]
		var found []foundRow
		if err == nil {
			found, m.total, err = findFirstRows(ctx, b, h.number, quick)
		}
		m.version, m.err = versions[i], err
		if found != nil {
			receipt := s.Dispatcher.BriefReceipt(b.Record)
			first := found[max(slices.IndexFunc(found, func(row foundRow) bool { return !row.inCell }), 0)]
			for _, row := range found {
				explained, err := h.explainRow(b, receipt, row, first.Row)
				m.rows, m.err = append(m.rows, explained), cmp.Or(m.err, err)
			}
		}
		return ctx.Err()
	})
	return matches, err
}

// A foundRow has its audit_phone and, if its batch has persons, its person.
type foundRow struct {
	repo.FoundRow
	phone  string
	person uint64
	inCell bool
}

// findFirstRows counts the rows with a number or a person, and returns the first ones.
// They include the first row that passed the audit, wherever it is, because that row says why the person was called.
func findFirstRows(ctx context.Context, b *repo.BatchFile, number uint64, quick bool) (found []foundRow, total int, _ error) {
	isPerson, hasOK := rules.IsPerson(number), false
	if isPerson && b.Profile.Person == "" {
		return nil, 0, nil
	}
	err := b.ScanPeople(ctx, []uint64{number}, repo.PeopleScan{InCells: !quick && !isPerson, Persons: true}, func(v repo.Verdicts, row int) {
		total++
		ok := v.OK.Value(row)
		if len(found) >= maxRowsOfBatch && (!ok || hasOK) {
			return
		}
		f := foundRow{FoundRow: repo.FoundRow{Row: v.First + int64(row), Tags: string(v.Tags(nil, row)), OK: ok}, phone: string(v.Phones(nil, row))}
		f.inCell = !isPerson && f.phone == ""
		if v.Persons != nil && !f.inCell { // the audit has not tied such a row's person to the number
			f.person = v.Persons[row]
		}
		found, hasOK = append(found[:min(len(found), maxRowsOfBatch-1)], f), hasOK || ok
	})
	return found, total, err
}
