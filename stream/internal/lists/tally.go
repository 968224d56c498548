package lists

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/settings"
)

// A Tally says what became of the entries of a list or a command.
type Tally struct {
	// Import is the id of a DND import, which an undo takes.
	Import string `json:"import,omitempty"`

	New      int `json:"new"`
	Extended int `json:"extended,omitempty"` // on the DND list already, and now for longer
	Removed  int `json:"removed,omitempty"`
	// Shortened counts the entries that were given an earlier last day.
	Shortened int `json:"shortened,omitempty"`
	// ListedLonger counts the added numbers that had a later last day already, which stands. ListedUntil is the latest of those days, or empty for no end.
	ListedLonger int    `json:"listed_longer,omitempty"`
	ListedUntil  string `json:"listed_until,omitempty"`
	// Ended counts the opt-outs of its source that a sync has ended or shortened. NotEnded counts those that it has left because of Problems.
	Ended    int `json:"ended,omitempty"`
	NotEnded int `json:"not_ended,omitempty"`
	// Kept counts the entries that a sync or an undo has left as they were, because someone else has listed them too.
	Kept int `json:"kept,omitempty"`
	// Restored counts the rows that an undo has made ok again.
	Restored int `json:"restored,omitempty"`
	// Contacted, Freed and Invalid count the contacts that results have changed. Results has those counts by batch.
	Contacted int            `json:"contacted,omitempty"`
	Freed     int            `json:"freed,omitempty"`
	Invalid   int            `json:"invalid,omitempty"`
	Results   []BatchResults `json:"results,omitempty"`
	// PersonNumbers has the numbers that were listed together with a person.
	PersonNumbers []string `json:"person_numbers,omitempty"`
	Warnings      []string `json:"warnings,omitempty"`
	// Withdrawn counts the rows that were ok and no longer are, in the state and in every target. Batches lists the batches with such rows, or with pending ones.
	Withdrawn int      `json:"withdrawn,omitempty"`
	Batches   []string `json:"batches,omitempty"`
	// LeftInTargets counts the rows that stay callable in a target because of [DNDOptions.NoWithdraw].
	LeftInTargets int `json:"left_in_targets,omitempty"`
	// Pending lists the targets that may still have callable rows with the numbers. sluice goes on with those by itself.
	Pending []batch.PendingChange `json:"pending,omitzero"`
	// Unreachable names the targets that may have such rows, and in which sluice cannot find them.
	Unreachable []string `json:"unreachable,omitempty"`
	// Known counts the entries that changed nothing, including repeats.
	Known    int `json:"known"`
	Unusable int `json:"unusable"`
	// Skipped counts the rows that [DNDOptions.When] has left out, and Expired those whose last day has passed.
	Skipped int `json:"skipped,omitempty"`
	Expired int `json:"expired,omitempty"`
	// PhoneColumns and UnusedColumns name the columns of a DND import.
	PhoneColumns  []string `json:"phone_columns,omitempty"`
	UnusedColumns []string `json:"unused_columns,omitempty"`
	// Problems lists up to [MaxProblems] entries that were unusable or doubtful.
	Problems []Problem `json:"problems"`
	// Undecided means that an entry needs a person's attention.
	Undecided bool `json:"undecided"`
	// NeedsConfirm means that a sync needs [DNDOptions.Confirm] to end what its file lacks.
	NeedsConfirm  bool `json:"needs_confirm,omitempty"`
	AlreadyUndone bool `json:"already_undone,omitempty"`
	// NeedsDateOrder means that a date could not be read without a date order.
	NeedsDateOrder bool           `json:"needs_date_order,omitempty"`
	DryRun         bool           `json:"dry_run,omitempty"`
	DNDEntries     int            `json:"dnd_entries"`
	Receipt        *batch.Receipt `json:"receipt,omitempty"` // of a history import
}

// MaxProblems bounds the answer for a list that is mostly unreadable.
const MaxProblems = 100_000

// A Problem is an entry that could not be taken as it was.
type Problem struct {
	// Row is the line in a text file. In other formats it is the position, from 1.
	Row   int    `json:"row"`
	Value string `json:"value"`
	// Fault is one of the four tags of an unusable number, or one of the Fault constants.
	Fault string `json:"fault"`
}

// The faults of an entry whose number is usable.
const (
	FaultDate       = "date"         // its date cannot be read, so no contact was recorded
	FaultUntil      = "until"        // its last day cannot be read, so it is listed with no end
	FaultOutcome    = "outcome"      // the profile does not know its outcome
	FaultNotInBatch = "not_in_batch" // the batch did not release it
	FaultElsewhere  = "elsewhere"    // it is not in a phone column, so it was not listed
	FaultWhen       = "when"         // its flag says yes in other words than [DNDOptions.When], so it was not listed
)

func newTally() *Tally { return &Tally{Problems: []Problem{}} }

func (t *Tally) report(row int, value, problem string) {
	if problem != FaultUntil && problem != FaultElsewhere && problem != FaultWhen {
		t.Unusable++
	}
	if len(t.Problems) < MaxProblems {
		t.Problems = append(t.Problems, Problem{row, redact.Shorten(value), problem})
	}
}

// readDay reads the day of a call or an opt-out. Programs write 1970-01-01 or earlier to mean no date, so those are not ok.
func (t *Tally) readDay(c cell.Conventions, text string) (day arrow.Date32, ok bool) {
	day, err := c.Day([]byte(text))
	t.NeedsDateOrder = t.NeedsDateOrder || errors.Is(err, cell.ErrDateOrder)
	return day, err == nil && day > 0
}

// checkAnyUsable refuses a list with no usable entry, since the wrong column was probably read.
func (t *Tally) checkAnyUsable(usable int) error {
	if usable > 0 || t.Unusable == 0 {
		return nil
	}
	first := t.Problems[0]
	if t.NeedsDateOrder {
		return fault.Code("no_usable_entry").Refusef("no entry can be used (of %d; the first is %q), as %v", t.Unusable, redact.Text(first.Value), cell.ErrDateOrder)
	}
	return fault.Code("no_usable_entry").Refusef("no entry can be used (of %d; the first is %q, with the fault %s): check the numbers, the columns and the country",
		t.Unusable, redact.Text(first.Value), first.Fault)
}

// mayLackNumbers reports whether a problem may have kept a number off the list.
func (t *Tally) mayLackNumbers() bool {
	return len(t.Problems) == MaxProblems || slices.ContainsFunc(t.Problems, func(p Problem) bool { return p.Fault != FaultUntil })
}

// addPlan adds the counts of a change to the DND list, which had this many entries before it.
func (t *Tally) addPlan(p *dndPlan, entries int, dryRun bool) {
	c := &p.counts
	t.New, t.Extended, t.Shortened, t.Removed = c.New, c.Extended, c.Shortened, c.Removed
	if c.ListedLonger > 0 {
		t.ListedLonger, t.ListedUntil = c.ListedLonger, settings.FormatUntil(p.laterDay)
	}
	t.Ended, t.NotEnded, t.Kept, t.NeedsConfirm = c.Ended, c.NotEnded, c.Kept, c.NeedsConfirm
	t.DNDEntries, t.DryRun, t.Pending = entries+c.New-c.Removed, dryRun, []batch.PendingChange{}
	t.Undecided = len(t.Problems) > 0 || t.NeedsConfirm
}

func (t *Tally) addResults(r BatchResults) {
	t.Contacted, t.Freed, t.Invalid, t.Results = t.Contacted+r.Contacted, t.Freed+r.Freed, t.Invalid+r.Invalid, append(t.Results, r)
}

// describe sums the tally up for the change log.
func (t *Tally) describe() string {
	var parts []string
	counts := []int{t.Contacted, t.Freed, t.Invalid, t.New, t.Extended, t.Shortened, t.Removed, t.Kept, t.Withdrawn}
	for i, what := range []string{"contacted", "freed", "invalid", "listed", "extended", "shortened", "removed", "kept", "withdrawn from batches"} {
		if counts[i] > 0 {
			parts = append(parts, fmt.Sprint(counts[i], " ", what))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no entry changed")
}
