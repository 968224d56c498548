package lists

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/batch"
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
	// Person, if set, is a customer's id that is listed or removed too. Listing it also lists the numbers in that person's stored rows.
	Person string `json:"person,omitempty"`

	// The other options are only for an import.

	// When picks the rows, as in "opt_out=Y,yes". Without it, a list whose flag column says no in some row is refused.
	When string `json:"-"`
	// UntilColumn and ReasonColumn are found by their usual names if they are empty.
	UntilColumn  string `json:"-"`
	ReasonColumn string `json:"-"`
	// AreaColumn has the area code of the numbers that lack one.
	AreaColumn string `json:"-"`
	// IgnoreColumns has names with commas between them. Those columns are neither searched for numbers nor found by a usual name.
	IgnoreColumns string `json:"-"`
	// Source names who the list comes from. With Sync, it is their whole list: what they listed before and it lacks ends.
	Source string `json:"-"`
	Sync   bool   `json:"-"`
	// Confirm lets a sync end over a fifth of its source's opt-outs, or end any although the list has problems.
	Confirm bool `json:"-"`
}

// AddDND lists numbers, and withdraws them from the batches that released them. One text may hold several numbers.
func (s *Service) AddDND(ctx context.Context, numbers []string, o DNDOptions) (*Tally, error) {
	until, err := s.parseUntil(o.Until)
	if err != nil {
		return nil, err
	}
	tally, change := newTally(), newChange("dnd add", o)
	for i, text := range numbers {
		found, problem, err := s.splitNumbers(text)
		if err != nil {
			return nil, err
		} else if problem != "" {
			tally.report(i+1, text, problem)
		}
		for _, number := range found {
			change.optOuts = append(change.optOuts, optOut{number: number, until: until})
		}
	}
	if o.Person != "" {
		if err := s.addPerson(ctx, &change, until, tally); err != nil {
			return nil, err
		}
	}
	return tally, s.changeList(ctx, change, tally)
}

// addPerson lists a person's numbers too, since a profile without a person column knows people only by those.
func (s *Service) addPerson(ctx context.Context, c *dndChange, until arrow.Date32, tally *Tally) error {
	person, err := s.Repo.ParsePerson(s.Config, c.Person, !c.DryRun)
	if err != nil {
		return err
	}
	numbers, unread, err := s.Repo.NumbersOf(ctx, person)
	if err != nil { // the id is listed all the same, which withdraws its rows
		unread = append(unread, "the stored batches: "+fault.Message(err))
	}
	for _, number := range numbers {
		c.optOuts, tally.PersonNumbers = append(c.optOuts, optOut{number: number, until: until}), append(tally.PersonNumbers, rules.E164(number))
	}
	c.optOuts = append(c.optOuts, optOut{number: person, until: until})
	for _, problem := range unread {
		tally.Unreachable = append(tally.Unreachable, "any other numbers of the person in "+problem)
	}
	if numbers == nil && unread == nil {
		tally.Warnings = append(tally.Warnings, "no stored batch has a number of this person, so only the id is listed: check its spelling")
	}
	return nil
}

// splitNumbers returns the numbers in an argument. If it has none, or a mistyped one, problem is the fault of the whole.
func (s *Service) splitNumbers(text string) (numbers []uint64, problem string, _ error) {
	country, err := s.Config.CountryOf(text)
	if err != nil {
		return nil, "", err
	}
	whole, err := rules.ParseNumber(text, country)
	problem = rules.Fault(whole)
	if err != nil || problem == "" {
		return []uint64{whole}, "", err
	}
	reader, err := rules.NewListReader(country)
	if errors.Is(err, rules.ErrNoCountry) { // the first number has a country code, but the others may not
		return nil, problem, nil
	} else if err != nil {
		return nil, "", err
	}
	numbers, leftover := reader.Split(nil, []byte(text))
	if len(numbers) > 0 && !leftover {
		problem = ""
	}
	return numbers, problem, nil
}

// RemoveDND takes numbers off the list, whoever has listed them. Each text must be one number.
func (s *Service) RemoveDND(ctx context.Context, numbers []string, o DNDOptions) (*Tally, error) {
	return s.cutEntries(ctx, newChange("dnd remove", o), numbers, state.NotListed)
}

// cutEntries ends the entries of some numbers, and of the change's person, after a day. With [state.NotListed], they end now.
func (s *Service) cutEntries(ctx context.Context, change dndChange, numbers []string, until arrow.Date32) (*Tally, error) {
	tally, o := newTally(), change.DNDOptions
	for i, text := range numbers {
		number, err := s.Config.ReadNumber(text)
		if err != nil {
			return nil, err
		}
		if tag := rules.Fault(number); tag != "" {
			tally.report(i+1, text, tag)
			continue
		}
		if err := s.checkRemovable(number); err != nil {
			return nil, err
		}
		change.optOuts = append(change.optOuts, optOut{number: number, until: until})
	}
	if o.Person != "" {
		person, err := s.Repo.ParsePerson(s.Config, o.Person, false)
		if err == nil {
			err = s.checkRemovable(person)
		}
		if err != nil {
			return nil, err
		}
		change.optOuts = append(change.optOuts, optOut{number: person, until: until})
	}
	err := s.changeList(ctx, change, tally)
	if o.Person != "" && len(numbers) == 0 && tally.Removed > 0 {
		tally.Warnings = append(tally.Warnings, "a person's numbers stay listed until they are removed too")
	} else if o.Person != "" && len(numbers) == 0 && tally.Shortened > 0 {
		tally.Warnings = append(tally.Warnings, "a person's numbers keep their last days until they are shortened too")
	}
	return tally, err
}

// newChange starts a change that is not an import.
func newChange(action string, o DNDOptions) dndChange {
	o.Source, o.Sync = "", false
	return dndChange{DNDOptions: o, action: action}
}

func (s *Service) parseUntil(text string) (arrow.Date32, error) {
	until, err := s.Config.FlagDay("--until", text, state.Forever)
	if err == nil && until < s.Config.Today() {
		err = fault.Code("until_passed", "date", settings.FormatDay(until)).Usagef("--until %s has passed, so it would block nobody: give a later day, or leave it out", settings.FormatDay(until))
	}
	return until, err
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
		return fault.Code("erased_lately", "date", settings.FormatDay(free)).Usagef("%s was erased with its contacts, so it could be called within a cool-down: remove it from %s on", redact.Numbers(number), settings.FormatDay(free))
	}
	return nil
}

func (s *Service) changeList(ctx context.Context, c dndChange, tally *Tally) error {
	entries := len(c.optOuts)
	if err := tally.checkAnyUsable(entries + tally.Expired); err != nil {
		return err
	}
	err := s.commitDND(ctx, c, tally)
	tally.Known = entries - tally.New - tally.Extended
	if !c.Sync { // a sync removes numbers that are not among its entries
		tally.Known -= tally.Removed + tally.Shortened
	}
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
		if rules.IsPerson(entry.Number) { // a hash means nothing outside this state
			return nil
		}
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
