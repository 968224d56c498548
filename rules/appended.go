package rules

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
)

// Appended returns the names of the columns that the profile appends besides the audit's three: those that lookups take, and [ChannelColumn].
func (p Profile) Appended() (names []string) {
	for _, r := range p.Rules {
		names = append(names, r.taken()...)
	}
	if p.Split != nil {
		names = append(names, ChannelColumn)
	}
	return names
}

// Appended returns a function that gives one of [Profile.Appended], as text, for the rows from start up to end.
func (v *Verdicts) Appended(name string) func(start, end int) arrow.Array {
	for _, r := range v.audit.rules {
		if at := slices.Index(r.taken(), name); at >= 0 {
			return r.takenCells(at)
		}
	}
	return v.channelCells
}

// feed gives a column that the audit has made itself to whatever reads that column.
func (a *Audit) feed(column string, cells func(start, end int) arrow.Array) error {
	const piece = 1 << 15
	for start := 0; start < len(a.numbers) && a.readers[column] != nil; start += piece {
		if err := a.ReadOwn(column, start, cells(start, min(start+piece, len(a.numbers)))); err != nil {
			return err
		}
	}
	return nil
}

// feedOwnColumns feeds audit_phone, and then the columns that each lookup takes, which a later rule may check.
func (a *Audit) feedOwnColumns() error {
	if err := a.feed(PhoneColumn, func(start, end int) arrow.Array { return formatNumbers(a.numbers[start:end], appendE164) }); err != nil {
		return err
	}
	for _, r := range a.rules {
		for at, name := range r.taken() {
			r.finish()
			if err := a.feed(name, r.takenCells(at)); err != nil {
				return err
			}
		}
	}
	return nil
}
