package stream

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/table"
)

// A List is a file of numbers: opt-outs or earlier contacts.
type List struct {
	Name        string // its extension names the format
	Content     io.Reader
	Size        int64  // if it is known, so that too large a list is refused unread
	PhoneColumn string // found by its name if empty
	Input       Input
}

// title is for the change log.
func (l List) title() string { return redact.Excerpt(filepath.Base(l.Name)) }

// A Tally says what became of the entries of a list or a command.
type Tally struct {
	New      int `json:"new"`
	Extended int `json:"extended,omitempty"` // on the DND list already, and now for longer
	Removed  int `json:"removed,omitempty"`
	// Contacted and Freed count the contacts that results have changed.
	Contacted int `json:"contacted,omitempty"`
	Freed     int `json:"freed,omitempty"`
	// Withdrawn counts the rows that were ok and are not any more. Batches are those with such rows,
	// whose targets may still be getting the news: see [Delivery.Amending].
	Withdrawn int      `json:"withdrawn,omitempty"`
	Batches   []string `json:"batches,omitempty"`
	// Known counts the entries that changed nothing, repeats included.
	Known    int `json:"known"`
	Unusable int `json:"unusable"`
	// Problems lists the unusable entries, and those taken with a doubt, up to [MaxProblems].
	Problems []Problem `json:"problems"`
	// Undecided means that an entry needs a person's attention.
	Undecided bool `json:"undecided"`
	// NeedsDateOrder means that a date could be read with one.
	NeedsDateOrder bool     `json:"needs_date_order,omitempty"`
	DryRun         bool     `json:"dry_run,omitempty"`
	DNDEntries     int      `json:"dnd_entries"`
	Receipt        *Receipt `json:"receipt,omitempty"` // of a history import
}

// MaxProblems bounds the answer to a list of which nearly nothing can be read.
const MaxProblems = 100_000

// A Problem is an entry that could not be taken as it was.
type Problem struct {
	// Row is the line of a text file, and else the position from 1.
	Row   int    `json:"row"`
	Value string `json:"value"`
	// Fault is one of the four tags of an unusable number, or one of those below.
	Fault string `json:"fault"`
}

// The faults of an entry whose number is usable.
const (
	FaultDate     = "date"         // its date cannot be read, so no contact was recorded
	FaultUntil    = "until"        // its last day cannot be read, so it is listed for good
	FaultOutcome  = "outcome"      // the profile does not know its outcome
	FaultStranger = "not_in_batch" // the batch did not release it
)

func newTally() *Tally { return &Tally{Problems: []Problem{}} }

func (t *Tally) report(row int, value, fault string) {
	if fault != FaultUntil {
		t.Unusable++
	}
	if len(t.Problems) < MaxProblems {
		t.Problems = append(t.Problems, Problem{row, redact.Shorten(value), fault})
	}
}

// checkAnyUsable refuses what is more likely the wrong column than a list.
func (t *Tally) checkAnyUsable(usable int) error {
	if usable > 0 || t.Unusable == 0 {
		return nil
	}
	first := t.Problems[0]
	if t.NeedsDateOrder {
		return fault.Refusef("no entry can be used (of %d; the first is %q), as %v", t.Unusable, redact.Text(first.Value), cell.ErrDateOrder)
	}
	return fault.Refusef("no entry can be used (of %d; the first is %q, with the fault %s): check the numbers, the columns and the country",
		t.Unusable, redact.Text(first.Value), first.Fault)
}

// A listRow is an entry with a usable number. It is valid only during its visit.
type listRow struct {
	number     uint64
	row, index int
	columns    []cell.Formatter // the number's, then the others that were wanted
}

// text returns "" for a column that the list does not have.
func (r listRow) text(col int) string {
	if r.columns[col] == nil {
		return ""
	}
	return string(r.columns[col](nil, r.index))
}

// readList visits the usable entries, reports the others, and returns the file's SHA-256 and its [source.variant].
func (e *Engine) readList(ctx context.Context, list List, others []column.Wanted, tally *Tally, visit func(listRow)) (sum, variant string, _ error) {
	if err := list.Input.Validate(); err != nil {
		return "", "", err
	}
	reader, err := rules.NewListReader(e.settings.country())
	if err != nil {
		return "", "", err
	}
	hash, limits := sha256.New(), e.settings.Limits
	if err := limits.CheckSize(0, list.Size); err != nil {
		return "", "", fmt.Errorf("%s: %w", list.Name, err)
	}
	part, discard, err := e.Receive(filepath.Base(list.Name), io.TeeReader(list.Content, hash), limits.Bytes)
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", list.Name, err)
	}
	defer discard()
	var configured []string
	for _, p := range e.settings.Profiles {
		configured = append(configured, p.Phone.Column)
	}
	wanted := append([]column.Wanted{column.Phone(list.PhoneColumn, configured...)}, others...)
	s, err := input.OpenTable([]Part{part}, Sender{Input: list.Input}, limits, e.settings.country(), wanted...)
	if err == nil {
		s.Ragged = true
		err = s.ScanWanted(ctx, func(columns []arrow.Array, rows []int) error {
			return visitListRows(reader, columns, rows, tally, visit)
		})
	}
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", list.Name, err)
	}
	return hex.EncodeToString(hash.Sum(nil)), s.Variant(), nil
}

func visitListRows(reader *rules.ListReader, columns []arrow.Array, rows []int, tally *Tally, visit func(listRow)) error {
	numbers, err := reader.Read(columns[0])
	if err != nil {
		return fault.Refusef("the phone column cannot be read, as %w", err)
	}
	formats := table.Formatters(columns)
	for i, number := range numbers {
		if row := (listRow{number, rows[i], i, formats}); rules.Fault(number) == "" {
			visit(row)
		} else {
			tally.report(row.row, row.text(0), rules.Fault(number))
		}
	}
	return nil
}

// numbersByDay collects the entries of a list.
type numbersByDay map[arrow.Date32][]uint64

// days returns the days in order, and leaves each one's numbers ascending and distinct.
func (n numbersByDay) days() []arrow.Date32 {
	for day, numbers := range n {
		slices.Sort(numbers)
		n[day] = slices.Compact(numbers)
	}
	return slices.Sorted(maps.Keys(n))
}
