package stream

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
)

// A withdrawal takes numbers that have opted out from the batches which released them.
//
// The contacts say which batches those are, so no other is read. Reading comes
// before the turn, and what has changed meanwhile is made up for inside it.
type withdrawal struct {
	*Engine
	numbers []uint64 // ascending
	kind    amendmentKind
	found   map[uint64][]int64 // the ok rows with the numbers, by version
	// failure is that of a batch which could not be read. It must not keep anyone off the list.
	failure error
}

// A releaser is a version of a batch, and which of the numbers it released.
type releaser struct {
	*record
	numbers []uint64
}

func (e *Engine) prepareWithdrawal(ctx context.Context, numbers []uint64, options DNDOptions) *withdrawal {
	w := &withdrawal{Engine: e, numbers: numbers, kind: withdrawn, found: map[uint64][]int64{}}
	if options.NoWithdraw {
		w.kind = withdrawnQuietly
	}
	releasers, _ := w.releasers(&edit{engine: e}) // each failure comes again in the turn
	batches := make([]state.Batch, len(releasers))
	for i, r := range releasers {
		batches[i] = r.stored
	}
	var finding sync.Mutex
	_ = e.eachStored(ctx, batches, func(i int, b *storedBatch, err error) error {
		if err != nil {
			return err
		}
		rows, err := findOK(ctx, b, releasers[i].numbers)
		finding.Lock()
		defer finding.Unlock()
		if err == nil {
			w.found[b.stored.Version] = rows
		}
		return err
	})
	return w
}

func findOK(ctx context.Context, b *storedBatch, numbers []uint64) (rows []int64, _ error) {
	found, err := b.findRows(ctx, numbers)
	for _, f := range found {
		if f.ok {
			rows = append(rows, f.row)
		}
	}
	return rows, err
}

// releasers returns those whose people may still be called: they are in their cool-down, or not yet delivered.
func (w *withdrawal) releasers(x *edit) (all []releaser, _ error) {
	type release struct {
		batch   string
		numbers []uint64
		lastDay arrow.Date32
	}
	byVersion := map[uint64]*release{}
	err := w.store.EachContact(w.numbers, func(state.Contact) bool { return true }, func(position int, c state.Contact) {
		if byVersion[c.Version] == nil {
			byVersion[c.Version] = &release{batch: c.Batch}
		}
		r := byVersion[c.Version]
		r.numbers, r.lastDay = append(r.numbers, w.numbers[position]), max(r.lastDay, c.Day)
	})
	for _, version := range slices.Sorted(maps.Keys(byVersion)) {
		released := byVersion[version]
		r, findErr := x.find(released.batch, version)
		err = cmp.Or(err, findErr)
		if r == nil || findErr != nil || r.stored.File == 0 {
			continue
		}
		over := max(released.lastDay, r.day()) + arrow.Date32(max(r.Profile.LongestCooldown(), 1))
		if w.today() < over || r.hasOpenDelivery() {
			all = append(all, releaser{r, released.numbers})
		}
	}
	return all, err
}

// addTo needs the turn. It returns the batches whose targets must be told, even of an earlier withdrawal.
func (w *withdrawal) addTo(ctx context.Context, x *edit, tally *Tally) (touched []*record) {
	releasers, err := w.releasers(x)
	w.failure = err
	for _, r := range releasers {
		before := *r.record
		if err := w.withdrawFrom(ctx, x, r); err != nil {
			w.failure = cmp.Or(w.failure, fmt.Errorf("batch %s: %s", r.Receipt.Batch, Classify(err).Message))
		}
		tally.Withdrawn += r.Receipt.Withdrawn - before.Receipt.Withdrawn
		if r.Amendments > before.Amendments || w.kind == withdrawn && r.hasAmendingDelivery() {
			tally.Batches, touched = append(tally.Batches, r.Receipt.Batch), append(touched, r.record)
		}
	}
	return touched
}

func (w *withdrawal) withdrawFrom(ctx context.Context, x *edit, r releaser) error {
	rows, known := w.found[r.stored.Version]
	if !known {
		b, err := w.openRecord(r.record)
		if err != nil {
			return err
		}
		defer b.close()
		if rows, err = findOK(ctx, b, r.numbers); err != nil {
			return err
		}
	}
	earlier, err := w.overlayOf(r.record)
	if err != nil {
		return err
	}
	a := amendment{Kind: w.kind}
	for _, row := range rows {
		if kind := earlier.kindOf(row); w.kind.outranks(kind) {
			a.Rows = append(a.Rows, row)
			if kind == "" {
				r.Receipt.Withdrawn++
			}
		}
	}
	if len(a.Rows) > 0 {
		x.amend(r.record, a)
	}
	return nil
}

func (w *withdrawal) outcome() error {
	if w.failure == nil {
		return nil
	}
	return fmt.Errorf("the numbers are on the DND list, and may not be withdrawn from every batch (%w): see sluice verify, and then run the same command again", w.failure)
}
