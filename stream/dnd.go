package stream

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/state"
)

// DNDOptions describe new entries. In a list, a row's own reason and until come first.
type DNDOptions struct {
	Reason string `json:"reason,omitempty"`
	Until  string `json:"until,omitempty"` // the last day; for good if empty
	DryRun bool   `json:"dry_run,omitempty"`
}

// An optOut asks that a number be listed up to a day.
type optOut struct {
	number uint64
	until  arrow.Date32
	reason int32 // from 1, if it has one of its own
}

// AddDND lists numbers. It never shortens an entry.
func (e *Engine) AddDND(numbers []string, options DNDOptions) (*Tally, error) {
	until, err := e.untilArgument(options.Until)
	if err != nil {
		return nil, err
	}
	return e.changeArguments(numbers, until, options)
}

// RemoveDND takes numbers off the list. It ignores the options' Until.
func (e *Engine) RemoveDND(numbers []string, options DNDOptions) (*Tally, error) {
	return e.changeArguments(numbers, state.NotListed, options)
}

func (e *Engine) untilArgument(text string) (arrow.Date32, error) {
	until, err := e.argumentDay("--until", text, state.Forever)
	if err == nil && until < e.today() {
		err = usage("--until %s has passed, so it would block nobody: give a later day, or leave it out", formatDay(until))
	}
	return until, err
}

func (e *Engine) changeArguments(numbers []string, until arrow.Date32, options DNDOptions) (*Tally, error) {
	tally := newTally()
	var optOuts []optOut
	for i, text := range numbers {
		number, err := rules.ParseNumber(text, e.settings.country())
		if err != nil {
			return nil, err
		}
		if fault := rules.Fault(number); fault != "" {
			tally.report(i+1, text, fault)
		} else {
			optOuts = append(optOuts, optOut{number: number, until: until})
		}
	}
	return tally, e.changeDND(optOuts, nil, options, tally)
}

// ImportDND adds a list, which may have the columns reason and until.
func (e *Engine) ImportDND(ctx context.Context, list List, options DNDOptions) (*Tally, error) {
	until, err := e.untilArgument(options.Until)
	if err != nil {
		return nil, err
	}
	columns := []wantedColumn{
		{role: "reason", names: []string{"reason", "原因"}, remedy: "leave it out", optional: true},
		{role: "until", names: []string{"until"}, remedy: "leave it out", optional: true},
	}
	tally, conventions, today := newTally(), e.conventions(list.Input), e.today()
	var optOuts []optOut
	var reasons []string
	_, _, err = e.readList(ctx, list, columns, tally, func(row listRow) {
		o := optOut{number: row.number, until: until}
		if reason := strings.TrimSpace(row.text(1)); reason != "" {
			if len(reasons) == 0 || reasons[len(reasons)-1] != reason {
				reasons = append(reasons, reason)
			}
			o.reason = int32(len(reasons))
		}
		if text := strings.TrimSpace(row.text(2)); text != "" {
			var ok bool
			if o.until, ok = tally.readDay(conventions, text); !ok || mayMeanNever(text, o.until, today) {
				o.until = state.Forever
				tally.report(row.row, row.text(0)+" "+text, FaultUntil)
			}
		}
		optOuts = append(optOuts, o)
	})
	if err != nil {
		return nil, err
	}
	return tally, e.changeDND(optOuts, reasons, options, tally)
}

func (e *Engine) changeDND(optOuts []optOut, reasons []string, options DNDOptions, tally *Tally) error {
	entries := len(optOuts)
	if err := tally.checkAnyUsable(entries); err != nil {
		return err
	}
	// Of a number's entries, the longest counts.
	slices.SortFunc(optOuts, func(a, b optOut) int {
		if a.number != b.number {
			return cmp.Compare(a.number, b.number)
		}
		return cmp.Or(cmp.Compare(b.until, a.until), cmp.Compare(b.reason, a.reason))
	})
	optOuts = slices.CompactFunc(optOuts, func(a, b optOut) bool { return a.number == b.number })
	numbers := make([]uint64, len(optOuts))
	for i, o := range optOuts {
		numbers[i] = o.number
	}

	e.turn.Lock()
	defer e.turn.Unlock()
	listedUntil, err := e.store.DNDUntil(numbers)
	if err != nil {
		return err
	}
	change, changed := state.DNDChange{Reason: options.Reason, Reasons: map[uint64]string{}}, numbersByDay{}
	for i, o := range optOuts {
		if !tally.countChange(listedUntil[i], o.until) {
			continue
		}
		if changed[o.until] = append(changed[o.until], o.number); o.reason > 0 {
			change.Reasons[o.number] = reasons[o.reason-1]
		}
	}
	tally.Known, tally.DNDEntries = entries-tally.New-tally.Extended-tally.Removed, e.store.DNDEntries()+tally.New-tally.Removed
	tally.DryRun, tally.Undecided = options.DryRun, len(tally.Problems) > 0
	if options.DryRun || len(changed) == 0 {
		return nil
	}
	for _, until := range changed.days() {
		change.Groups = append(change.Groups, state.DNDGroup{Until: until, Numbers: changed[until]})
	}
	delta := e.newDelta()
	delta.DND = &change
	return e.apply(delta, nil)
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
