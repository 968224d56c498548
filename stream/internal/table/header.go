package table

import (
	"fmt"
	"slices"
)

// SampleRows is how many rows [Header.Find] wants. The header must be in their first half.
const SampleRows = 42

// A Header says how to know one in text or in a sheet, so that a title above it can be passed over.
type Header struct {
	Matches func(names []string) bool
	// IsData recognises a cell that cannot be part of a title or a header.
	IsData func(cell string) bool
	// Columns name those of a file that turns out to have no header, and LoneColumn that of a bare list.
	Columns    []string
	LoneColumn string
}

// A Start is where a table is thought to begin.
type Start struct {
	Names []string
	Skip  int // rows, the header among them
	Fit   Fit
}

// A Fit is how sure a [Start] is.
type Fit int

// From the least to the most.
const (
	Guessed Fit = iota
	Lone
	Headerless
	Named
	Recognised
)

// Find takes the first rows that are not empty, of which there must be one. It never passes over one with data.
func (h Header) Find(rows [][]string) Start {
	above := slices.IndexFunc(rows, func(row []string) bool { return !h.Matches(row) && slices.ContainsFunc(row, h.IsData) })
	if above < 0 || above > SampleRows/2 {
		above = min(len(rows), SampleRows/2)
	}
	if at := slices.IndexFunc(rows[:above], h.Matches); at >= 0 {
		if next := slices.IndexFunc(rows[at+1:above], h.Matches); extent(rows[at]) == 1 && next >= 0 && extent(rows[at+1+next]) > 1 {
			at += 1 + next // the title was a column's name
		}
		return Start{rows[at], at + 1, Recognised}
	}
	switch {
	case h.Columns != nil:
		return Start{h.Columns, 0, Named}
	case above == 0 && len(rows[0]) == 1:
		return Start{[]string{h.LoneColumn}, 0, Lone}
	case above == 0:
		return Start{rows[0], 0, Headerless}
	}
	widest := extent(slices.MaxFunc(rows, func(a, b []string) int { return extent(a) - extent(b) }))
	at := max(slices.IndexFunc(rows[:above], func(row []string) bool { return extent(row) > widest/2 && extent(row) >= min(widest, 2) }), 0)
	return Start{rows[at], at + 1, Guessed}
}

// extent is how far a row's cells are filled.
func extent(row []string) int {
	for len(row) > 0 && row[len(row)-1] == "" {
		row = row[:len(row)-1]
	}
	return len(row)
}

// A NoHeader is the cause of a file's refusal.
type NoHeader struct{ Columns int }

func (n NoHeader) Error() string {
	return fmt.Sprintf("it has no header above its first number: add a line that names its %d columns, or name them with --columns or input.columns", n.Columns)
}

// Check refuses a table whose columns have no names.
func (s Start) Check() error {
	if s.Fit == Headerless {
		return Refusal{NoHeader{len(s.Names)}}
	}
	return nil
}
