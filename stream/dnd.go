package stream

import (
	"context"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/redact"
)

// DNDOptions describe new entries. In a list, a row's own reason and until come first.
type DNDOptions struct {
	Reason string `json:"reason,omitempty"`
	Until  string `json:"until,omitempty"` // the last day; for good if empty
	DryRun bool   `json:"dry_run,omitempty"`
	// NoWithdraw leaves alone the rows that targets have already.
	NoWithdraw bool `json:"no_withdraw,omitempty"`
}

// An optOut asks that a number be listed up to a day.
type optOut struct {
	number uint64
	until  arrow.Date32
	reason int32 // from 1, if it has one of its own
}

// AddDND lists numbers, and withdraws them from the batches that are in their cool-down. It never shortens an entry.
// It does not wait for the targets of [Tally.Batches].
func (e *Engine) AddDND(ctx context.Context, numbers []string, options DNDOptions) (*Tally, error) {
	until, err := e.untilArgument(options.Until)
	if err != nil {
		return nil, err
	}
	return e.changeArguments(ctx, "dnd add", numbers, until, options)
}

// RemoveDND takes numbers off the list. It ignores the options' Until, and rows that were withdrawn stay so.
func (e *Engine) RemoveDND(ctx context.Context, numbers []string, options DNDOptions) (*Tally, error) {
	return e.changeArguments(ctx, "dnd remove", numbers, state.NotListed, options)
}

func (e *Engine) untilArgument(text string) (arrow.Date32, error) {
	until, err := e.argumentDay("--until", text, state.Forever)
	if err == nil && until < e.today() {
		err = fault.Usagef("--until %s has passed, so it would block nobody: give a later day, or leave it out", formatDay(until))
	}
	return until, err
}

func (e *Engine) changeArguments(ctx context.Context, action string, numbers []string, until arrow.Date32, options DNDOptions) (*Tally, error) {
	tally := newTally()
	var optOuts []optOut
	for i, text := range numbers {
		number, err := rules.ParseNumber(text, e.settings.country())
		if err != nil {
			return nil, err
		}
		if fault := rules.Fault(number); fault != "" {
			tally.report(i+1, text, fault)
			continue
		}
		if until == state.NotListed {
			if err := e.checkRemovable(number); err != nil {
				return nil, err
			}
		}
		optOuts = append(optOuts, optOut{number: number, until: until})
	}
	return tally, e.changeList(ctx, dndChange{DNDOptions: options, action: action, optOuts: optOuts}, tally)
}

// checkRemovable keeps an erased person listed for as long as their lost contacts could have counted.
func (e *Engine) checkRemovable(number uint64) error {
	history, err := e.store.DNDHistory(number)
	if err != nil || len(history) == 0 || history[0].Reason != erasedReason {
		return err
	}
	longest := 0
	for _, p := range e.settings.Profiles {
		longest = max(longest, p.LongestCooldown())
	}
	if free := cell.DayOf(history[0].Time) + arrow.Date32(longest+e.settings.DateToleranceDays); e.today() < free {
		return fault.Usagef("%s was erased with its contacts, so it could be called within a cool-down: remove it from %s on", redact.Numbers(number), formatDay(free))
	}
	return nil
}

// ImportDND adds a list, which may have the columns reason and until.
func (e *Engine) ImportDND(ctx context.Context, list List, options DNDOptions) (*Tally, error) {
	until, err := e.untilArgument(options.Until)
	if err != nil {
		return nil, err
	}
	columns := []column.Wanted{
		{Role: "reason", Names: []string{"reason", "原因"}, Remedy: "leave it out", Optional: true},
		{Role: "until", Names: []string{"until"}, Remedy: "leave it out", Optional: true},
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
	return tally, e.changeList(ctx, dndChange{DNDOptions: options, action: "dnd import", subject: list.title(), optOuts: optOuts, reasons: reasons}, tally)
}

func (e *Engine) changeList(ctx context.Context, c dndChange, tally *Tally) error {
	entries := len(c.optOuts)
	if err := tally.checkAnyUsable(entries); err != nil {
		return err
	}
	err := e.changeDND(ctx, c, tally)
	tally.Known = entries - tally.New - tally.Extended - tally.Removed
	return err
}
