package lists

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/repo"
)

// An optOut asks that a number be on the DND list up to a day.
type optOut struct {
	number uint64
	until  arrow.Date32
	reason int32 // its position in the change's reasons, from 1, or zero if it has none of its own
}

// A dndChange is all that one command does to the DND list.
type dndChange struct {
	DNDOptions
	action, subject string // for the change log. If subject is empty, the log shows the numbers
	optOuts         []optOut
	reasons         []string
	// also, if set, adds other changes to the same commit.
	also func(*repo.Tx) error
}

// deduplicate sorts the opt-outs, keeps the longest for each number, and returns the numbers.
func (c *dndChange) deduplicate() []uint64 {
	slices.SortFunc(c.optOuts, func(a, b optOut) int {
		if a.number != b.number {
			return cmp.Compare(a.number, b.number)
		}
		return cmp.Or(cmp.Compare(b.until, a.until), cmp.Compare(b.reason, a.reason))
	})
	c.optOuts = slices.CompactFunc(c.optOuts, func(a, b optOut) bool { return a.number == b.number })
	numbers := make([]uint64, len(c.optOuts))
	for i, o := range c.optOuts {
		numbers[i] = o.number
	}
	return numbers
}

// commitDND commits the entries together with the withdrawal of their rows, and then tells the targets.
func (s *Service) commitDND(ctx context.Context, c dndChange, tally *Tally) error {
	numbers, today := c.deduplicate(), s.Config.Today()
	w := &withdrawal{repo: s.Repo, today: today, kind: batch.Withdrawn, found: map[uint64][]int64{}}
	if c.NoWithdraw {
		w.kind = batch.WithdrawnQuietly
	}
	for _, o := range c.optOuts {
		if o.until >= today {
			w.numbers = append(w.numbers, o.number)
		}
	}
	w.findRows(ctx)

	tx := s.Repo.Begin()
	defer tx.End()
	listedUntil, err := s.Repo.Store.DNDUntil(numbers)
	if err != nil {
		return err
	}
	tx.DND = c.difference(listedUntil, tally)
	if c.also != nil {
		if err := c.also(tx); err != nil {
			return err
		}
	}
	touched, failure := w.addTo(ctx, tx, tally)
	tally.DNDEntries = s.Repo.Store.DNDEntries() + tally.New - tally.Removed
	tally.DryRun, tally.Undecided = c.DryRun, len(tally.Problems) > 0
	if c.DryRun {
		return failure
	}
	if tx.DND != nil || tx.HasRecords() {
		tx.LogChange(c.action, cmp.Or(c.subject, redact.Numbers(numbers...)), tally.describe())
		if err := tx.Commit(); err != nil {
			return err
		}
	}
	for _, r := range touched {
		s.Dispatcher.DispatchAmendments(tx, r)
	}
	if failure != nil {
		return fmt.Errorf("the numbers are on the DND list, and may not be withdrawn from every batch (%w): see sluice verify, and then run the same command again", failure)
	}
	return nil
}

// difference returns the opt-outs that change the list, or nil. listedUntil has each number's present entry.
func (c *dndChange) difference(listedUntil []arrow.Date32, tally *Tally) *state.DNDChange {
	change, changed := &state.DNDChange{Reason: c.Reason, Reasons: map[uint64]string{}}, numbersByDay{}
	for i, o := range c.optOuts {
		if !tally.countChange(listedUntil[i], o.until) {
			continue
		}
		changed[o.until] = append(changed[o.until], o.number)
		if o.reason > 0 {
			change.Reasons[o.number] = c.reasons[o.reason-1]
		}
	}
	if len(changed) == 0 {
		return nil
	}
	for _, until := range changed.days() {
		change.Groups = append(change.Groups, state.DNDGroup{Until: until, Numbers: changed[until]})
	}
	return change
}
