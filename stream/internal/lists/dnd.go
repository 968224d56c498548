package lists

import (
	"context"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/output"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/table"
)

// DNDOptions describe new entries. If a list has a reason or until column, its values override these.
type DNDOptions struct {
	Reason string `json:"reason,omitempty"`
	Until  string `json:"until,omitempty"` // the last day; no end if empty
	DryRun bool   `json:"dry_run,omitempty"`
	// NoWithdraw leaves the rows that are already in a target as they are.
	NoWithdraw bool `json:"no_withdraw,omitempty"`
}

// AddDND lists numbers, and withdraws them from the batches that are in their cool-down.
func (s *Service) AddDND(ctx context.Context, numbers []string, o DNDOptions) (*Tally, error) {
	until, err := s.parseUntil(o.Until)
	if err != nil {
		return nil, err
	}
	return s.changeNumbers(ctx, "dnd add", numbers, until, o)
}

// RemoveDND takes numbers off the list.
func (s *Service) RemoveDND(ctx context.Context, numbers []string, o DNDOptions) (*Tally, error) {
	return s.changeNumbers(ctx, "dnd remove", numbers, state.NotListed, o)
}

func (s *Service) parseUntil(text string) (arrow.Date32, error) {
	until, err := s.Config.FlagDay("--until", text, state.Forever)
	if err == nil && until < s.Config.Today() {
		err = fault.Usagef("--until %s has passed, so it would block nobody: give a later day, or leave it out", settings.FormatDay(until))
	}
	return until, err
}

func (s *Service) changeNumbers(ctx context.Context, action string, numbers []string, until arrow.Date32, o DNDOptions) (*Tally, error) {
	tally, change := newTally(), dndChange{DNDOptions: o, action: action}
	for i, text := range numbers {
		number, err := rules.ParseNumber(text, s.Config.Country())
		if err != nil {
			return nil, err
		}
		if tag := rules.Fault(number); tag != "" {
			tally.report(i+1, text, tag)
			continue
		}
		if until == state.NotListed {
			if err := s.checkRemovable(number); err != nil {
				return nil, err
			}
		}
		change.optOuts = append(change.optOuts, optOut{number: number, until: until})
	}
	return tally, s.changeList(ctx, change, tally)
}

// checkRemovable keeps an erased person on the list for as long as their erased contacts could have counted.
func (s *Service) checkRemovable(number uint64) error {
	history, err := s.Repo.Store.DNDHistory(number)
	if err != nil || len(history) == 0 || history[0].Reason != batch.ErasedReason {
		return err
	}
	longest := 0
	for _, p := range s.Config.Profiles {
		longest = max(longest, p.LongestCooldown())
	}
	if free := cell.DayOf(history[0].Time) + arrow.Date32(longest+s.Config.DateToleranceDays); s.Config.Today() < free {
		return fault.Usagef("%s was erased with its contacts, so it could be called within a cool-down: remove it from %s on", redact.Numbers(number), settings.FormatDay(free))
	}
	return nil
}

// ImportDND adds a list, which may have the columns reason and until.
func (s *Service) ImportDND(ctx context.Context, list List, o DNDOptions) (*Tally, error) {
	until, err := s.parseUntil(o.Until)
	if err != nil {
		return nil, err
	}
	columns := []column.Wanted{
		{Role: "reason", Names: []string{"reason", "原因"}, Remedy: "leave it out", Optional: true},
		{Role: "until", Names: []string{"until"}, Remedy: "leave it out", Optional: true},
	}
	tally, conventions, today := newTally(), s.Config.Conventions(list.Input), s.Config.Today()
	c := dndChange{DNDOptions: o, action: "dnd import", subject: redact.Excerpt(filepath.Base(list.Name))}
	_, _, err = s.readList(ctx, list, columns, tally, func(row listRow) {
		entry := optOut{number: row.number, until: until}
		if reason := strings.TrimSpace(row.text(1)); reason != "" {
			if len(c.reasons) == 0 || c.reasons[len(c.reasons)-1] != reason {
				c.reasons = append(c.reasons, reason)
			}
			entry.reason = int32(len(c.reasons))
		}
		if text := strings.TrimSpace(row.text(2)); text != "" {
			day, ok := tally.readDay(conventions, text)
			if !ok || mayMeanNever(text, day, today) {
				day = state.Forever
				tally.report(row.row, row.text(0)+" "+text, FaultUntil)
			}
			entry.until = day
		}
		c.optOuts = append(c.optOuts, entry)
	})
	if err != nil {
		return nil, err
	}
	return tally, s.changeList(ctx, c, tally)
}

// mayMeanNever reports whether a past date has a two-digit year. Oracle shows the year 9999 as 31-DEC-99.
func mayMeanNever(text string, day, today arrow.Date32) bool {
	_, notSerial := strconv.ParseFloat(text, 64)
	return day < today && notSerial != nil && !strings.Contains(text, settings.FormatDay(day)[:4])
}

func (s *Service) changeList(ctx context.Context, c dndChange, tally *Tally) error {
	entries := len(c.optOuts)
	if err := tally.checkAnyUsable(entries); err != nil {
		return err
	}
	err := s.commitDND(ctx, c, tally)
	tally.Known = entries - tally.New - tally.Extended - tally.Removed
	return err
}

// ExportDND writes the list in a form that [Service.ImportDND] reads back.
func (s *Service) ExportDND(ctx context.Context, e output.Export, out io.Writer) error {
	if _, err := e.Target(); err != nil {
		return err
	}
	// Commits wait while the list is read. With a draft, they need not also wait for a slow client.
	draft, err := s.Repo.WriteDraft(func(out io.Writer) error { return s.writeDND(ctx, out) })
	if err != nil {
		return err
	}
	defer draft.Discard()
	return e.WriteDraft(ctx, draft, out)
}

func (s *Service) writeDND(ctx context.Context, out io.Writer) error {
	const groupRows, groupBytes = 1 << 17, 16 << 20
	w := parquet.NewWriter(out, []string{"phone", "reason", "until", "added"})
	var builders [4]table.TextBuilder
	var rows, size int
	flush := func() error {
		if rows == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		rows, size = 0, 0
		return w.WriteRows([]arrow.Array{builders[0].Take(), builders[1].Take(), builders[2].Take(), builders[3].Take()})
	}
	err := s.Repo.Store.EachDNDEntry(func(entry state.DNDEntry) error {
		for i, text := range [...]string{rules.E164(entry.Number), entry.Reason, settings.FormatUntil(entry.Until), entry.Time.Format(time.RFC3339)} {
			builders[i].Append([]byte(text), text == "")
		}
		rows, size = rows+1, size+len(entry.Reason)
		if rows < groupRows && size < groupBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err != nil {
		return err
	}
	return w.Close()
}
