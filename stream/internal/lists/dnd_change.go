package lists

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/batch"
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
	isImport        bool   // it gets an id, and can be undone
	shortens        bool   // it only brings last days forward
	mayLackNumbers  bool   // its file had an entry that could not be read
	optOuts         []optOut
	reasons         []string
	// also, if set, adds other changes to the same commit.
	also func(*repo.Tx) error
}

// reasonOf returns an opt-out's own reason, or "".
func (c *dndChange) reasonOf(o optOut) string {
	if o.reason == 0 {
		return ""
	}
	return c.reasons[o.reason-1]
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
	numbers, search := c.deduplicate(), newWithdrawal(c.DNDOptions)
	if len(numbers) > 0 && c.optOuts[0].until != state.NotListed && !c.shortens { // a change either adds or takes away
		search.Numbers = numbers
	}
	maxRows := repo.QuickRows // the entries must not wait for large batches to be read
	if c.DryRun {
		maxRows = math.MaxInt
	}
	s.Repo.ReadAhead(ctx, search, maxRows)
	if err := s.commitEntries(&c, numbers, search, tally); err != nil || c.DryRun {
		return err
	}
	return s.converge(ctx, tally, search)
}

func newWithdrawal(o DNDOptions) *repo.Search {
	if o.NoWithdraw {
		return &repo.Search{Kind: batch.WithdrawnQuietly}
	}
	return &repo.Search{Kind: batch.Withdrawn}
}

// converge waits for the targets of committed searches, and puts the results in tally.
func (s *Service) converge(ctx context.Context, tally *Tally, searches ...*repo.Search) error {
	for _, search := range searches {
		result, err := s.Dispatcher.Converge(ctx, search, tally.Batches...) // so the last result has all that is pending
		if err != nil {
			return fmt.Errorf("the change is recorded, and sluice sink list shows which targets still lack it: %w", err)
		}
		if search.Kind == batch.Restored {
			tally.Restored = result.Confirmed
		} else {
			tally.Withdrawn, tally.LeftInTargets = result.Confirmed, result.LeftInTargets
		}
		tally.Pending = result.Pending
		tally.Batches, tally.Unreachable = appendNew(tally.Batches, result.Batches), appendNew(tally.Unreachable, result.Unreachable)
	}
	return nil
}

func appendNew(all, more []string) []string {
	return append(all, slices.DeleteFunc(more, func(item string) bool { return slices.Contains(all, item) })...)
}

func (s *Service) commitEntries(c *dndChange, numbers []uint64, search *repo.Search, tally *Tally) error {
	tx := s.Repo.Begin()
	defer tx.End()
	plan := s.planOptOuts
	if c.Sync {
		plan = s.planSync
	} else if c.shortens {
		plan = s.planShortening
	}
	p, err := plan(c, numbers)
	if err != nil {
		return err
	}
	var imported *state.DNDImport
	if c.isImport && !c.DryRun {
		imported = newImport(tx, c)
		tally.Import = imported.ID
	}
	tx.DND = p.change(c.Reason, imported)
	if c.also != nil {
		if err := c.also(tx); err != nil {
			return err
		}
	}
	if tally.Withdrawn, err = tx.Queue(search); err != nil {
		return err
	}
	tally.Withdrawn, tally.LeftInTargets = tally.Withdrawn-search.LeftInTargets, search.LeftInTargets
	tally.addPlan(p, s.Repo.Store.DNDEntries(), c.DryRun)
	changed := tx.DND != nil || tx.HasRecords()
	if c.DryRun || !changed && len(search.Left) == 0 {
		search.Seq = 0 // that of no commit
		return nil
	}
	if changed {
		detail := tally.describe()
		if c.NoWithdraw && len(search.Candidates) > 0 { // a count would lack the batches that are still to be read
			detail += ", not withdrawn from targets"
		}
		if c.subject != "" {
			tx.LogChange(c.action, c.describe(tally.Import), detail)
		} else if err := tx.LogChangeOf(c.action, numbers, detail); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// describe returns the subject of the change's line in the change log.
func (c *dndChange) describe(id string) string {
	switch {
	case c.Sync:
		return fmt.Sprintf("%s (%s, sync of %s)", c.subject, id, c.Source)
	case c.Source != "":
		return fmt.Sprintf("%s (%s, from %s)", c.subject, id, c.Source)
	case c.isImport:
		return fmt.Sprintf("%s (%s)", c.subject, id)
	}
	return c.subject
}
