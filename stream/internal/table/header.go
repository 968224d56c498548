package table

import (
	"fmt"
	"slices"
	"unicode"

	"sluice/stream/internal/fault"
)

// SampleRows is how many rows [Header.Find] needs. The header must be in the first half of them.
const SampleRows = 42

// A Header says how to recognise the header row in text or in a sheet, so that a title above it can be skipped.
type Header struct {
	Matches func(names []string) bool
	// IsData recognises a cell that cannot be part of a title or a header.
	IsData func(cell string) bool
	// Columns names the columns of a file that has no header. LoneColumn names the only column of a bare list.
	Columns    []string
	LoneColumn string
	// Optional means that the table need not have a column for which Matches is true.
	Optional bool
}

// A Start is where a table is thought to begin.
type Start struct {
	Names []string
	Skip  int // rows, the header among them
	Fit   Fit
	// HasData means that [Header.IsData] is true for some cell of the rows.
	HasData bool
	rivals  bool // two rows could be the header
}

// A Fit says how certain a [Start] is.
type Fit int

// The fits, from least to most certain.
const (
	Guessed Fit = iota
	Lone
	Headerless
	Named
	Recognised
)

// Find finds the table's start in the first non-empty rows. rows must not be empty. A row with data is never skipped.
func (h Header) Find(rows [][]string) Start {
	firstData := slices.IndexFunc(rows, func(row []string) bool { return slices.ContainsFunc(row, h.IsData) })
	above := min(len(rows), SampleRows/2)
	if firstData >= 0 {
		above = min(above, firstData)
	}
	start := Start{HasData: firstData >= 0}
	switch at, rivals := h.recognise(rows, above, start.HasData); {
	case at >= 0:
		start.Names, start.Skip, start.Fit, start.rivals = rows[at], at+1, Recognised, rivals
	case h.Columns != nil:
		start.Names, start.Fit = h.Columns, Named
	case h.isBareList(rows, firstData):
		start.Names, start.Fit = []string{h.LoneColumn}, Lone
	case above == 0:
		start.Names, start.Fit = rows[0], Headerless
	default:
		widest := extent(slices.MaxFunc(rows, func(a, b []string) int { return extent(a) - extent(b) }))
		at = max(slices.IndexFunc(rows[:above], func(row []string) bool { return extent(row) > widest/2 && extent(row) >= min(widest, 2) }), 0)
		start.Names, start.Skip = rows[at], at+1
	}
	return start
}

// isBareList reports whether the rows have one number each, and no header. The first may be mistyped, and each may end in a delimiter.
func (h Header) isBareList(rows [][]string, firstData int) bool {
	if firstData == 0 && len(rows[0]) == 1 {
		return true
	}
	narrow := !slices.ContainsFunc(rows, func(row []string) bool { return extent(row) > 1 })
	return narrow && (firstData == 0 || firstData > 0 && !h.Optional && len(rows[0]) > 0 && LooksLikeNumber(rows[0][0]))
}

// LooksLikeNumber reports whether a cell was probably meant as a phone number: it has some digits, and no more letters than digits.
func LooksLikeNumber(cell string) bool {
	const fewest = 3
	digits, letters := 0, 0
	for _, r := range cell {
		if unicode.IsDigit(r) {
			digits++
		} else if unicode.IsLetter(r) {
			letters++
		}
	}
	return digits >= fewest && digits >= letters
}

// recognise returns the header's row, or -1. A title or a data row may also contain a word such as
// "mobile", so it prefers the row that has the word above the numbers.
func (h Header) recognise(rows [][]string, above int, hasData bool) (best int, rivals bool) {
	best = -1
	for at, row := range rows[:above] {
		column := h.position(row)
		overNumbers := slices.ContainsFunc(rows[at:], func(below []string) bool { return column >= 0 && column < len(below) && h.IsData(below[column]) })
		asWideAbove := slices.ContainsFunc(rows[:at], func(title []string) bool { return extent(title) >= extent(row) })
		switch {
		case column < 0, !overNumbers && asWideAbove && (hasData || h.Optional):
		case h.Columns != nil && !overNumbers && column != h.position(h.Columns):
		case best < 0, extent(rows[best]) == 1 && extent(row) > 1:
			best = at
		case !overNumbers || column == h.position(rows[best]):
		case slices.ContainsFunc(rows[at:], func(below []string) bool {
			return h.position(rows[best]) < len(below) && h.IsData(below[h.position(rows[best])])
		}):
			rivals = true
		default:
			best = at
		}
	}
	return best, rivals
}

func (h Header) position(row []string) int {
	return slices.IndexFunc(row, func(name string) bool { return h.Matches([]string{name}) })
}

// extent returns a row's length without its trailing empty cells.
func extent(row []string) int {
	for len(row) > 0 && row[len(row)-1] == "" {
		row = row[:len(row)-1]
	}
	return len(row)
}

// A NoHeader is the error for a file that has no header.
type NoHeader struct{ Columns int }

func (n NoHeader) Error() string {
	return fmt.Sprintf("it has no header above its first number: add a line that names its %d columns, or name them with --columns or input.columns", n.Columns)
}

// Check refuses a table whose columns have no names.
func (s Start) Check() error {
	if s.Fit == Headerless {
		return fault.Code("no_header", "columns", len(s.Names)).Refusef("%w", NoHeader{len(s.Names)})
	} else if s.rivals {
		return fault.Code("ambiguous_header").Refusef("two of its first rows could be its header: remove the title, or name the column with --phone-column")
	}
	return nil
}
