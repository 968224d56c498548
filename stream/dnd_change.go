package stream

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/redact"
)

// A dndChange is all that one command does to the list.
type dndChange struct {
	DNDOptions
	action, subject string // for the change log. The subject is the numbers if it is empty
	optOuts         []optOut
	reasons         []string
	// along, if it is not nil, adds what must be committed with it.
	along func(*edit) error
}

// distinct keeps the longest of each number's entries, and returns the numbers.
func (c *dndChange) distinct() []uint64 {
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

func (e *Engine) changeDND(ctx context.Context, c dndChange, tally *Tally) error {
	numbers, blocked, today := c.distinct(), []uint64(nil), e.today()
	for _, o := range c.optOuts {
		if o.until >= today {
			blocked = append(blocked, o.number)
		}
	}
	w := e.prepareWithdrawal(ctx, blocked, c.DNDOptions)

	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	listedUntil, err := e.store.DNDUntil(numbers)
	if err != nil {
		return err
	}
	x := e.newEdit()
	x.DND = c.against(listedUntil, tally)
	if c.along != nil {
		if err := c.along(x); err != nil {
			return err
		}
	}
	touched := w.addTo(ctx, x, tally)
	tally.DNDEntries, tally.DryRun, tally.Undecided = e.store.DNDEntries()+tally.New-tally.Removed, c.DryRun, len(tally.Problems) > 0
	if c.DryRun {
		return w.failure
	}
	if x.DND != nil || len(x.records) > 0 {
		x.log(c.action, cmp.Or(c.subject, redact.Numbers(numbers...)), tally.describe())
		if err := x.commit(nil); err != nil {
			return err
		}
	}
	for _, r := range touched {
		e.dispatchAmendments(r)
	}
	return w.outcome()
}

// against returns what differs from the list, or nil.
func (c *dndChange) against(listedUntil []arrow.Date32, tally *Tally) *state.DNDChange {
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
	for _, until := range changed.days() {
		change.Groups = append(change.Groups, state.DNDGroup{Until: until, Numbers: changed[until]})
	}
	if len(changed) == 0 {
		return nil
	}
	return change
}

// countChange reports whether an entry changes.
func (t *Tally) countChange(listed, wanted arrow.Date32) bool {
	switch {
	case listed == wanted, wanted != state.NotListed && wanted < listed:
		return false
	case wanted == state.NotListed:
		t.Removed++
	case listed == state.NotListed:
		t.New++
	default:
		t.Extended++
	}
	return true
}

// describe is for the change log.
func (t *Tally) describe() string {
	var parts []string
	counts := []int{t.Contacted, t.Freed, t.New, t.Extended, t.Removed, t.Withdrawn}
	for i, what := range []string{"contacted", "freed", "listed", "extended", "removed", "withdrawn from batches"} {
		if counts[i] > 0 {
			parts = append(parts, fmt.Sprint(counts[i], " ", what))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "withdrawn from targets")
}
