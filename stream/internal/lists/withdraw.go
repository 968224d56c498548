package lists

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

// A withdrawal takes numbers that have opted out from the batches that released them.
//
// The contacts say which batches those are, so no other batch is read. Their files are read
// before the commit lock is taken. Under the lock, only batches that came meanwhile are read.
type withdrawal struct {
	repo    *repo.Repo
	today   arrow.Date32
	numbers []uint64 // ascending
	kind    batch.AmendmentKind
	found   map[uint64][]int64 // the ok rows with the numbers, by version
}

// A release is a version of a batch, and which of the numbers it released.
type release struct {
	*batch.Record
	numbers []uint64
}

// findRows fills w.found. It ignores errors, because addTo meets them again.
func (w *withdrawal) findRows(ctx context.Context) {
	releases, _ := w.activeReleases(w.repo.FindVersion)
	versions := make([]state.Batch, len(releases))
	for i, r := range releases {
		versions[i] = r.Stored
	}
	var mu sync.Mutex
	_ = w.repo.OpenEach(ctx, versions, func(i int, b *repo.BatchFile, err error) error {
		if err != nil {
			return err
		}
		rows, err := findOK(ctx, b, releases[i].numbers)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			w.found[b.Stored.Version] = rows
		}
		return err
	})
}

func findOK(ctx context.Context, b *repo.BatchFile, numbers []uint64) (rows []int64, _ error) {
	found, err := b.FindRows(ctx, numbers...)
	for _, f := range found {
		if f.OK {
			rows = append(rows, f.Row)
		}
	}
	return rows, err
}

// activeReleases returns the releases whose people may still be called: those in their cool-down, and those not yet delivered.
func (w *withdrawal) activeReleases(find func(id string, version uint64) (*batch.Record, error)) (all []release, _ error) {
	type contacts struct {
		batch   string
		numbers []uint64
		lastDay arrow.Date32
	}
	byVersion := map[uint64]*contacts{}
	err := w.repo.Store.EachContact(w.numbers, func(state.Contact) bool { return true }, func(position int, c state.Contact) {
		if byVersion[c.Version] == nil {
			byVersion[c.Version] = &contacts{batch: c.Batch}
		}
		own := byVersion[c.Version]
		own.numbers, own.lastDay = append(own.numbers, w.numbers[position]), max(own.lastDay, c.Day)
	})
	for _, version := range slices.Sorted(maps.Keys(byVersion)) {
		own := byVersion[version]
		r, findErr := find(own.batch, version)
		err = cmp.Or(err, findErr)
		if r == nil || findErr != nil || !r.HasFile() {
			continue
		}
		cooledDown := max(own.lastDay, r.Day()) + arrow.Date32(max(r.Profile.LongestCooldown(), 1))
		if w.today < cooledDown || r.HasOpenDelivery() {
			all = append(all, release{r, own.numbers})
		}
	}
	return all, err
}

// addTo adds the amendments to tx. It returns the batches whose targets must be told, also about an earlier withdrawal.
// If a batch cannot be read, it goes on with the others, and returns the first such failure.
func (w *withdrawal) addTo(ctx context.Context, tx *repo.Tx, tally *Tally) (touched []*batch.Record, failure error) {
	releases, failure := w.activeReleases(tx.FindVersion)
	for _, r := range releases {
		before := *r.Record
		if err := w.amend(ctx, tx, r); err != nil && failure == nil {
			failure = fmt.Errorf("batch %s: %s", r.ID(), fault.Message(err))
		}
		tally.Withdrawn += r.Receipt.Withdrawn - before.Receipt.Withdrawn
		if r.Amendments > before.Amendments || w.kind == batch.Withdrawn && r.HasAmendingDelivery() {
			tally.Batches, touched = append(tally.Batches, r.ID()), append(touched, r.Record)
		}
	}
	return touched, failure
}

func (w *withdrawal) amend(ctx context.Context, tx *repo.Tx, r release) error {
	rows, known := w.found[r.Stored.Version]
	if !known {
		b, err := tx.Open(r.Record)
		if err != nil {
			return err
		}
		defer b.Close()
		if rows, err = findOK(ctx, b, r.numbers); err != nil {
			return err
		}
	}
	earlier, err := w.repo.Overlay(r.Record)
	if err != nil {
		return err
	}
	a := batch.Amendment{Kind: w.kind}
	for _, row := range rows {
		if w.kind.Outranks(earlier.KindOf(row)) {
			a.Rows = append(a.Rows, row)
		}
		if earlier.KindOf(row) == "" {
			r.Receipt.Withdrawn++
		}
	}
	if len(a.Rows) > 0 {
		tx.Amend(r.Record, a)
	}
	return nil
}
