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

// commitDND commits the entries together with the search for their rows, and then waits while the targets make progress.
func (s *Service) commitDND(ctx context.Context, c dndChange, tally *Tally) error {
	numbers, today := c.deduplicate(), s.Config.Today()
	search := &repo.Search{Kind: batch.Withdrawn}
	if c.NoWithdraw {
		search.Kind = batch.WithdrawnQuietly
	}
	for _, o := range c.optOuts {
		if o.until >= today {
			search.Numbers = append(search.Numbers, o.number)
		}
	}
	s.Repo.ReadAhead(ctx, search)
	if err := s.commitEntries(c, numbers, search, tally); err != nil || c.DryRun {
		return err
	}
	result, err := s.Dispatcher.Converge(ctx, search)
	if err != nil {
		return fmt.Errorf("the change is recorded, and sluice status shows which targets still lack it: %w", err)
	}
	tally.Withdrawn, tally.LeftInTargets, tally.Batches = result.Confirmed, result.LeftInTargets, result.Batches
	tally.Pending, tally.Unreachable = result.Pending, result.Unreachable
	return nil
}

func (s *Service) commitEntries(c dndChange, numbers []uint64, search *repo.Search, tally *Tally) error {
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
	if tally.Withdrawn, err = tx.Queue(search); err != nil {
		return err
	}
	tally.DNDEntries = s.Repo.Store.DNDEntries() + tally.New - tally.Removed
	tally.DryRun, tally.Undecided, tally.Pending = c.DryRun, len(tally.Problems) > 0, []batch.PendingChange{}
	changed := tx.DND != nil || tx.HasRecords()
	if c.DryRun || !changed && len(search.Left) == 0 {
		search.Seq = 0 // that of no commit
		return nil
	}
	if changed {
		tx.LogChange(c.action, cmp.Or(c.subject, redact.Numbers(numbers...)), tally.describe())
	}
	return tx.Commit()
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
