package stream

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
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/redact"
)

// What an outcome of the call centre's can mean. Of several for one number, the later one here counts.
const (
	OutcomeFree      = "free"      // never reached, so the contact no longer counts
	OutcomeContacted = "contacted" // the contact moves to the day of the call
	OutcomeDND       = "dnd"       // that too, and the number goes on the list
)

// An outcome is one of those in a byte, as a list may have millions.
type outcome int8

const (
	outcomeFree outcome = iota
	outcomeContacted
	outcomeDND
)

var outcomeNames = []string{outcomeFree: OutcomeFree, outcomeContacted: OutcomeContacted, outcomeDND: OutcomeDND}

func (p Profile) validateOutcomes() error {
	_, err := p.outcomesByKey()
	return err
}

// outcomesByKey takes the three words for themselves, unless the profile says otherwise.
func (p Profile) outcomesByKey() (map[string]string, error) {
	byKey := map[string]string{}
	for _, value := range slices.Sorted(maps.Keys(p.Outcomes)) {
		key, kind := string(cell.Key(nil, []byte(value))), p.Outcomes[value]
		if !slices.Contains(outcomeNames, kind) {
			return nil, fmt.Errorf("outcomes has %q for %q: it must be %s, %s or %s", kind, value, OutcomeContacted, OutcomeFree, OutcomeDND)
		} else if other, twice := byKey[key]; twice && other != kind {
			return nil, fmt.Errorf("outcomes has two spellings of %q with different meanings: keep one", value)
		}
		byKey[key] = kind
	}
	for _, kind := range outcomeNames {
		byKey[kind] = cmp.Or(byKey[kind], kind)
	}
	return byKey, nil
}

// ResultsOptions need a Batch and an OutcomeColumn. With neither Date nor DateColumn, the calls were made today.
type ResultsOptions struct {
	Batch, OutcomeColumn string
	Date, DateColumn     string
	DryRun, NoWithdraw   bool
}

// A result is one entry of the call centre's.
type result struct {
	number uint64
	row    int32
	day    arrow.Date32 // zero if none was given
	kind   outcome
}

// ImportResults applies what became of a batch's calls. The same file again changes nothing.
func (e *Engine) ImportResults(ctx context.Context, list List, o ResultsOptions) (*Tally, error) {
	r, err := e.resultsBatch(o)
	if err != nil {
		return nil, err
	}
	tally := newTally()
	results, err := e.readResults(ctx, list, o, r, tally)
	if err == nil && len(results) == 0 && len(tally.Problems) > 0 && tally.Problems[0].Fault == FaultOutcome {
		err = fault.Refusef("no outcome is known (of %d; the first is %q): check --outcome-column, and give each value its meaning under the profile's outcomes",
			tally.Unusable, redact.Text(tally.Problems[0].Value))
	}
	if err := cmp.Or(err, tally.checkAnyUsable(len(results))); err != nil {
		return nil, err
	}
	change := dndChange{action: "results import", subject: o.Batch}
	change.DryRun, change.NoWithdraw, change.Reason = o.DryRun, o.NoWithdraw, "the results of batch "+o.Batch
	entries := len(results)
	results = strongest(results)
	for _, entry := range results {
		if entry.kind == outcomeDND {
			change.optOuts = append(change.optOuts, optOut{number: entry.number, until: state.Forever})
		}
	}
	if r.Receipt.History { // its contacts have the days of the calls already
		tally.Known += entries - len(change.optOuts)
		return tally, e.changeDND(ctx, change, tally)
	}
	change.along = func(x *edit) error {
		unusable := tally.Unusable
		err := e.moveContacts(x, r, results, tally)
		notReleased := tally.Unusable - unusable
		tally.Known += entries - notReleased - tally.Contacted - tally.Freed
		if notReleased == len(results) && notReleased > 0 && len(change.optOuts) == 0 {
			return fault.Refusef("batch %s released none of its numbers: check --batch", o.Batch)
		}
		slices.SortStableFunc(tally.Problems, func(a, b Problem) int { return cmp.Compare(a.Row, b.Row) })
		return err
	}
	return tally, e.changeDND(ctx, change, tally)
}

func (e *Engine) resultsBatch(o ResultsOptions) (*record, error) {
	if o.Batch == "" || o.OutcomeColumn == "" {
		return nil, fault.Usagef("say whose results these are and where, with --batch and --outcome-column")
	} else if o.Date != "" && o.DateColumn != "" {
		return nil, fault.Usagef("say when the calls were made with either --date or --date-column, and not both")
	}
	r, err := e.record(o.Batch)
	if err == nil && r.Held != nil {
		err = fault.Usagef("batch %s is held, so it has released nobody: name the batch that the call centre got", o.Batch)
	}
	return r, err
}

func (e *Engine) readResults(ctx context.Context, list List, o ResultsOptions, r *record, tally *Tally) (results []result, _ error) {
	profile, configured := e.settings.Profiles[r.Receipt.Profile]
	if r.Receipt.History && !configured {
		_, profile, _ = e.settings.Profile("") // without an only one, the three words are left
	} else if !r.Receipt.History && profile.Outcomes == nil {
		profile = *r.Profile
	}
	meanings, err := profile.outcomesByKey()
	date, dateErr := e.argumentDay("--date", o.Date, 0)
	// A mistyped day must not end a cool-down early.
	first := min(r.day(), cell.DayOf(r.Receipt.Committed))
	plausible := func(day arrow.Date32) bool {
		return day >= first && day <= e.today()+arrow.Date32(e.settings.DateToleranceDays)
	}
	if err = cmp.Or(err, dateErr); err == nil && date != 0 && !plausible(date) {
		err = fault.Usagef("--date %s is before batch %s was released, or far in the future: mend it", formatDay(date), o.Batch)
	}
	if err != nil {
		return nil, err
	}
	columns := []column.Wanted{column.Named("outcome", o.OutcomeColumn, "--outcome-column"), column.Named("date", o.DateColumn, "--date-column")}
	conventions, doubted := e.conventions(list.Input), map[uint64]bool{}
	_, _, err = e.readList(ctx, list, columns, tally, func(row listRow) {
		key := string(cell.Key(nil, []byte(row.text(1))))
		kind, known := meanings[key]
		if !known && key == "" { // not called yet
			tally.Known++
			return
		} else if !known {
			tally.report(row.row, row.text(0)+" "+row.text(1), FaultOutcome)
			doubted[row.number] = true
			return
		}
		entry := result{row.number, int32(row.row), date, outcome(slices.Index(outcomeNames, kind))}
		if text := strings.TrimSpace(row.text(2)); text != "" && kind != OutcomeFree {
			day, ok := tally.readDay(conventions, text)
			if ok && plausible(day) {
				entry.day = day
			} else if tally.report(row.row, row.text(0)+" "+text, FaultDate); kind != OutcomeDND {
				entry.day = unmoved // the person was still reached, so no other entry may free them
			}
		}
		results = append(results, entry)
	})
	for i, entry := range results {
		if entry.kind == outcomeFree && doubted[entry.number] { // the unknown outcome may mean that they were reached
			results[i].day = unmoved
		}
	}
	return results, err
}

// unmoved is the day of a result that leaves its contact where it is.
const unmoved arrow.Date32 = -1

// strongest keeps one result for each number, with the last day on which it was reached.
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

// moveContacts needs the turn.
func (e *Engine) moveContacts(x *edit, read *record, results []result, tally *Tally) error {
	r, err := x.find(read.stored.ID, read.stored.Version)
	if err != nil || r == nil {
		return cmp.Or(err, fmt.Errorf("batch %s was replaced meanwhile: see whether these are still its results, and run the command again", read.stored.ID))
	}
	numbers, contacts := make([]uint64, len(results)), make([]*state.Contact, len(results))
	for i, entry := range results {
		numbers[i] = entry.number
	}
	cohorts := map[state.Contact]*state.Contact{} // so that a million contacts share a few
	err = e.store.EachContact(numbers, func(c state.Contact) bool { return c.Version == r.stored.Version }, func(position int, c state.Contact) {
		if cohorts[c] == nil {
			cohorts[c] = new(c)
		}
		contacts[position] = cohorts[c]
	})
	moved, forget, today := map[state.Contact][]uint64{}, &state.Forget{Version: r.stored.Version}, e.today()
	for i, entry := range results {
		if contacts[i] == nil {
			tally.report(int(entry.row), rules.E164(entry.number), FaultStranger)
			continue
		}
		from, to := *contacts[i], entry.applyTo(*contacts[i], max(today, r.day()))
		switch {
		case to == from:
			continue
		case to.Outcome == state.Unreached:
			tally.Freed, r.Receipt.Contacts = tally.Freed+1, r.Receipt.Contacts-1
		case from.Outcome == state.Unreached:
			tally.Contacted, r.Receipt.Contacts = tally.Contacted+1, r.Receipt.Contacts+1
		default:
			tally.Contacted++
		}
		moved[to], forget.Numbers = append(moved[to], entry.number), append(forget.Numbers, entry.number)
	}
	inOrder := func(a, b state.Contact) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Outcome, b.Outcome))
	}
	for _, to := range slices.SortedFunc(maps.Keys(moved), inOrder) {
		x.Releases = append(x.Releases, state.Release{Contact: to, Numbers: moved[to]})
	}
	if len(moved) > 0 {
		x.put(r).Forget = forget
	}
	return err
}

// applyTo never frees someone who was reached, nor moves their contact back.
func (r result) applyTo(c state.Contact, usualDay arrow.Date32) state.Contact {
	switch reached := c.Outcome == state.Reached; {
	case r.kind == outcomeFree && !reached && r.day != unmoved:
		c.Outcome = state.Unreached
	case r.kind == outcomeFree:
	case reached:
		c.Day = max(c.Day, r.day)
	case r.day == unmoved:
		c.Outcome = state.Reached
	default:
		c.Outcome, c.Day = state.Reached, cmp.Or(r.day, usualDay)
	}
	return c
}
