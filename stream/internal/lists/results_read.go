package lists

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/settings"
)

// An outcome is the meaning of a result, in one byte, since a list may have millions. A greater one wins.
type outcome int8

const (
	outcomeFree outcome = iota
	outcomeInvalid
	outcomeContacted
	outcomeDND
)

var outcomeNames = []string{
	outcomeFree: settings.OutcomeFree, outcomeInvalid: settings.OutcomeInvalid, outcomeContacted: settings.OutcomeContacted, outcomeDND: settings.OutcomeDND,
}

func (o outcome) frees() bool { return o <= outcomeInvalid }

// A result is one entry in the call centre's list.
type result struct {
	number uint64
	row    int32
	called arrow.Date32 // zero if no day was given, or it is unusable
	// doubtful means that the result must neither move nor free its contact.
	doubtful bool
	kind     outcome
}

// ambiguous is the meaning of a value that profiles define in different ways.
const ambiguous = "ambiguous"

// meanings prefers the outcomes that are configured now to those that a batch was run with.
func (im *resultsImport) meanings() (map[string]string, error) {
	if r := im.named; r != nil {
		profile, configured := im.Config.Profiles[r.Receipt.Profile]
		if r.Receipt.History && !configured {
			_, profile, _ = im.Config.Profile("") // with several profiles, only the built-in outcomes are known
		} else if !r.Receipt.History && profile.Outcomes == nil {
			profile = *r.Profile
		}
		return settings.Outcomes(profile)
	}
	names, err := im.Config.ProfilesWith(im.Profile, "", func(settings.Profile) bool { return true })
	all := map[string]string{}
	for _, name := range names {
		own, _ := settings.Outcomes(im.Config.Profiles[name]) // they have been validated
		for key, meaning := range own {
			if cmp.Or(all[key], meaning) != meaning {
				meaning = ambiguous
			}
			all[key] = meaning
		}
	}
	return all, err
}

// callDays returns the days on which a call can have been made. A mistyped day must not end a cool-down early.
func (im *resultsImport) callDays() (first, last arrow.Date32) {
	if r := im.named; r != nil {
		first = min(r.Day(), cell.DayOf(r.Receipt.Committed))
	}
	return first, im.Config.Today() + arrow.Date32(im.Config.DateToleranceDays)
}

// read returns the usable entries, and a text that is the same if a file is read again in the same way.
func (im *resultsImport) read(ctx context.Context, list List) (results []result, content string, _ error) {
	meanings, err := im.meanings()
	date, dateErr := im.Config.FlagDay("--date", im.Date, 0)
	if err := cmp.Or(err, dateErr); err != nil {
		return nil, "", err
	}
	first, last := im.callDays()
	if date != 0 && (date < first || date > last) {
		return nil, "", fault.Usagef("--date %s is before the batch was released, or far in the future: fix it", settings.FormatDay(date))
	}
	columns := []column.Wanted{column.Named("outcome", im.OutcomeColumn, "--outcome-column"), column.Named("date", im.DateColumn, "--date-column")}
	tally, conventions, mayBeReached := im.tally, im.Config.Conventions(list.Input), map[uint64]bool{}
	var ambiguity error
	sum, variant, err := im.readList(ctx, list, columns, tally, func(row listRow) {
		key := string(cell.Key(nil, []byte(row.text(1))))
		switch meaning, known := meanings[key]; {
		case !known && key == "": // not called yet
			tally.Known++
			return
		case !known:
			tally.report(row.row, row.text(0)+" "+row.text(1), FaultOutcome)
			mayBeReached[row.number] = true
			return
		case meaning == ambiguous:
			ambiguity = fault.Usagef("the profiles give the outcome %q different meanings: choose one with --profile", redact.Excerpt(row.text(1)))
			return
		}
		entry := result{number: row.number, row: int32(row.row), called: date, kind: outcome(slices.Index(outcomeNames, meanings[key]))}
		if text := strings.TrimSpace(row.text(2)); text != "" && (entry.kind != outcomeFree || im.named == nil) {
			if day, ok := tally.readDay(conventions, text); ok && day >= first && day <= last {
				entry.called = day
			} else {
				tally.report(row.row, row.text(0)+" "+text, FaultDate)
				entry.doubtful = entry.kind != outcomeDND
				mayBeReached[row.number] = mayBeReached[row.number] || !entry.kind.frees()
			}
		}
		results = append(results, entry)
	})
	for i, entry := range results {
		results[i].doubtful = entry.doubtful || entry.kind.frees() && mayBeReached[entry.number]
	}
	if err == nil && len(results) == 0 && len(tally.Problems) > 0 && tally.Problems[0].Fault == FaultOutcome {
		err = fault.Code("unknown_outcomes").Refusef("no outcome is known (of %d; the first is %q): check --outcome-column, and give each value its meaning under the profile's outcomes",
			tally.Unusable, redact.Text(tally.Problems[0].Value))
	}
	return results, sum + variant, cmp.Or(ambiguity, err, tally.checkAnyUsable(len(results)))
}

// strongest sorts results by number. It keeps the greatest outcome for each, with the last day on which the person was reached.
func strongest(results []result) (kept []result) {
	slices.SortFunc(results, func(a, b result) int { return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(b.kind, a.kind)) })
	for _, r := range results {
		if last := len(kept) - 1; last < 0 || kept[last].number != r.number {
			kept = append(kept, r)
		} else if r.kind.frees() == kept[last].kind.frees() {
			kept[last].called, kept[last].doubtful = max(kept[last].called, r.called), kept[last].doubtful && r.doubtful
		}
	}
	return kept
}
