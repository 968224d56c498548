package lists

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// ResultsOptions need a Batch and an OutcomeColumn. Without a Date or a DateColumn, the calls count as made today.
type ResultsOptions struct {
	Batch, OutcomeColumn string
	Date, DateColumn     string
	DryRun, NoWithdraw   bool
}

// An outcome is the meaning of a result, in one byte, since a list may have millions. A greater one wins.
type outcome int8

const (
	outcomeFree outcome = iota
	outcomeContacted
	outcomeDND
)

var outcomeNames = []string{outcomeFree: settings.OutcomeFree, outcomeContacted: settings.OutcomeContacted, outcomeDND: settings.OutcomeDND}

// A result is one entry in the call centre's list.
type result struct {
	number uint64
	row    int32
	day    arrow.Date32 // zero if none was given, or keepDay
	kind   outcome
}

// keepDay is the day of a doubtful result, which must not move or free its contact.
const keepDay arrow.Date32 = -1

// ImportResults applies the outcomes of a batch's calls.
func (s *Service) ImportResults(ctx context.Context, list List, o ResultsOptions) (*Tally, error) {
	r, err := s.resultsBatch(o)
	if err != nil {
		return nil, err
	}
	tally := newTally()
	results, err := s.readResults(ctx, list, o, r, tally)
	if err == nil && len(results) == 0 && len(tally.Problems) > 0 && tally.Problems[0].Fault == FaultOutcome {
		err = fault.Refusef("no outcome is known (of %d; the first is %q): check --outcome-column, and give each value its meaning under the profile's outcomes",
			tally.Unusable, redact.Text(tally.Problems[0].Value))
	}
	if err := cmp.Or(err, tally.checkAnyUsable(len(results))); err != nil {
		return nil, err
	}
	change := dndChange{action: "results import", subject: o.Batch}
	change.DNDOptions = DNDOptions{DryRun: o.DryRun, NoWithdraw: o.NoWithdraw, Reason: "the results of batch " + o.Batch}
	entries := len(results)
	results = strongest(results)
	for _, entry := range results {
		if entry.kind == outcomeDND {
			change.optOuts = append(change.optOuts, optOut{number: entry.number, until: state.Forever})
		}
	}
	if r.Receipt.History { // its contacts have the days of the calls already
		tally.Known += entries - len(change.optOuts)
		return tally, s.commitDND(ctx, change, tally)
	}
	change.also = func(tx *repo.Tx) error {
		unusable := tally.Unusable
		err := s.moveContacts(tx, r.Stored, results, tally)
		notInBatch := tally.Unusable - unusable
		tally.Known += entries - notInBatch - tally.Contacted - tally.Freed
		if notInBatch == len(results) && notInBatch > 0 && len(change.optOuts) == 0 {
			return fault.Refusef("batch %s released none of its numbers: check --batch", o.Batch)
		}
		slices.SortStableFunc(tally.Problems, func(a, b Problem) int { return cmp.Compare(a.Row, b.Row) })
		return err
	}
	return tally, s.commitDND(ctx, change, tally)
}

func (s *Service) resultsBatch(o ResultsOptions) (*batch.Record, error) {
	if o.Batch == "" || o.OutcomeColumn == "" {
		return nil, fault.Usagef("say whose results these are and where, with --batch and --outcome-column")
	} else if o.Date != "" && o.DateColumn != "" {
		return nil, fault.Usagef("say when the calls were made with either --date or --date-column, and not both")
	}
	r, err := s.Repo.Get(o.Batch)
	if err == nil && r.Held != nil {
		err = fault.Usagef("batch %s is held, so it has released nobody: name the batch that the call centre got", o.Batch)
	}
	return r, err
}

// outcomesOf prefers the outcomes that are configured now to those that the batch was run with.
func (s *Service) outcomesOf(r *batch.Record) (map[string]string, error) {
	profile, configured := s.Config.Profiles[r.Receipt.Profile]
	if r.Receipt.History && !configured {
		_, profile, _ = s.Config.Profile("") // with several profiles, only the built-in outcomes are known
	} else if !r.Receipt.History && profile.Outcomes == nil {
		profile = *r.Profile
	}
	return settings.Outcomes(profile)
}

func (s *Service) readResults(ctx context.Context, list List, o ResultsOptions, r *batch.Record, tally *Tally) (results []result, _ error) {
	meanings, err := s.outcomesOf(r)
	date, dateErr := s.Config.FlagDay("--date", o.Date, 0)
	if err := cmp.Or(err, dateErr); err != nil {
		return nil, err
	}
	// A mistyped day must not end a cool-down early.
	first, last := min(r.Day(), cell.DayOf(r.Receipt.Committed)), s.Config.Today()+arrow.Date32(s.Config.DateToleranceDays)
	if date != 0 && (date < first || date > last) {
		return nil, fault.Usagef("--date %s is before batch %s was released, or far in the future: fix it", settings.FormatDay(date), o.Batch)
	}
	columns := []column.Wanted{column.Named("outcome", o.OutcomeColumn, "--outcome-column"), column.Named("date", o.DateColumn, "--date-column")}
	conventions, doubtful := s.Config.Conventions(list.Input), map[uint64]bool{}
	_, _, err = s.readList(ctx, list, columns, tally, func(row listRow) {
		key := string(cell.Key(nil, []byte(row.text(1))))
		meaning, known := meanings[key]
		if !known && key == "" { // not called yet
			tally.Known++
			return
		} else if !known {
			tally.report(row.row, row.text(0)+" "+row.text(1), FaultOutcome)
			doubtful[row.number] = true
			return
		}
		entry := result{row.number, int32(row.row), date, outcome(slices.Index(outcomeNames, meaning))}
		if text := strings.TrimSpace(row.text(2)); text != "" && entry.kind != outcomeFree {
			if day, ok := tally.readDay(conventions, text); ok && day >= first && day <= last {
				entry.day = day
			} else {
				tally.report(row.row, row.text(0)+" "+text, FaultDate)
				if entry.kind != outcomeDND {
					entry.day = keepDay // the person was reached, so no other entry may free them
				}
			}
		}
		results = append(results, entry)
	})
	for i, entry := range results {
		if entry.kind == outcomeFree && doubtful[entry.number] { // the unknown outcome may mean that they were reached
			results[i].day = keepDay
		}
	}
	return results, err
}

// strongest keeps the greatest outcome for each number, with the last day on which the person was reached.
func strongest(results []result) (kept []result) {
	slices.SortFunc(results, func(a, b result) int { return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(b.kind, a.kind)) })
	for _, r := range results {
		if last := len(kept) - 1; last < 0 || kept[last].number != r.number {
			kept = append(kept, r)
		} else if r.kind != outcomeFree {
			kept[last].day = max(kept[last].day, r.day)
		}
	}
	return kept
}

// moveContacts applies the results to the contacts of one version of a batch.
func (s *Service) moveContacts(tx *repo.Tx, version state.Batch, results []result, tally *Tally) error {
	r, err := tx.FindVersion(version.ID, version.Version)
	if err != nil {
		return err
	} else if r == nil {
		return fmt.Errorf("batch %s was replaced meanwhile: see whether these are still its results, and run the command again", version.ID)
	}
	numbers, contacts := make([]uint64, len(results)), make([]*state.Contact, len(results))
	for i, entry := range results {
		numbers[i] = entry.number
	}
	shared := map[state.Contact]*state.Contact{} // a million contacts have only a few different values
	err = s.Repo.Store.EachContact(numbers, func(c state.Contact) bool { return c.Version == version.Version }, func(position int, c state.Contact) {
		if shared[c] == nil {
			shared[c] = new(c)
		}
		contacts[position] = shared[c]
	})
	moved, forget := map[state.Contact][]uint64{}, &state.Forget{Version: version.Version}
	defaultDay := max(s.Config.Today(), r.Day())
	for i, entry := range results {
		if contacts[i] == nil {
			tally.report(int(entry.row), rules.E164(entry.number), FaultNotInBatch)
			continue
		}
		from, to := *contacts[i], entry.applyTo(*contacts[i], defaultDay)
		switch {
		case to == from:
			continue
		case to.Outcome == state.Unreached:
			tally.Freed++
			r.Receipt.Contacts--
		case from.Outcome == state.Unreached:
			tally.Contacted++
			r.Receipt.Contacts++
		default:
			tally.Contacted++
		}
		moved[to], forget.Numbers = append(moved[to], entry.number), append(forget.Numbers, entry.number)
	}
	inOrder := func(a, b state.Contact) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Outcome, b.Outcome))
	}
	for _, to := range slices.SortedFunc(maps.Keys(moved), inOrder) {
		tx.Releases = append(tx.Releases, state.Release{Contact: to, Numbers: moved[to]})
	}
	if len(moved) > 0 {
		tx.Forget = forget
		tx.Put(r)
	}
	return err
}

// applyTo returns the contact after this result. It never frees someone who was reached, nor moves their contact back.
func (r result) applyTo(c state.Contact, defaultDay arrow.Date32) state.Contact {
	switch reached := c.Outcome == state.Reached; {
	case r.kind == outcomeFree && !reached && r.day != keepDay:
		c.Outcome = state.Unreached
	case r.kind == outcomeFree:
	case reached:
		c.Day = max(c.Day, r.day)
	case r.day == keepDay:
		c.Outcome = state.Reached
	default:
		c.Outcome, c.Day = state.Reached, cmp.Or(r.day, defaultDay)
	}
	return c
}
