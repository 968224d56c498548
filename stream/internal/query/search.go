package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/fault"
)

// searchWords are what a user looks for, in lower case.
type searchWords []string

func splitWords(text string) searchWords {
	return slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ToLower(text))))
}

// allIn takes a text in lower case.
func (w searchWords) allIn(text string) bool {
	return !slices.ContainsFunc(w, func(word string) bool { return !strings.Contains(text, word) })
}

// parseDays reads the first and the last day of a search. Either may be empty.
func (s *Service) parseDays(first, last string) (from, to arrow.Date32, _ error) {
	from, fromErr := s.Config.FlagDay("--from", first, 0)
	to, toErr := s.Config.FlagDay("--to", last, state.Forever)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return 0, 0, err
	} else if from > to {
		return 0, 0, errDatesSwapped()
	}
	return from, to, nil
}

func errDatesSwapped() error {
	return fault.Code("dates_swapped").Usagef("--from is after --to: swap them")
}

func errNumberAndPerson() error {
	return fault.Code("bad_request").Usagef("give either a number or --person, and not both")
}
