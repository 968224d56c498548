package upkeep

import (
	"fmt"
	"slices"

	"sluice/rules"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/repo"
)

// A callable is a row that may be called, and its number or its person.
type callable struct {
	row    int64
	number uint64
}

// numbersOf returns the usable numbers, ascending and each once.
func numbersOf(rows []callable) (numbers []uint64) {
	for _, c := range rows {
		if rules.Fault(c.number) == "" {
			numbers = append(numbers, c.number)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// listed returns those of the rows whose number is on the DND list today.
func (v *verifier) listed(rows []callable) ([]int64, error) {
	numbers := numbersOf(rows)
	until, err := v.repo.Store.DNDUntil(numbers)
	if err != nil {
		return nil, err
	}
	var blocked []uint64
	today := v.config.Today()
	for i, day := range until {
		if day >= today {
			blocked = append(blocked, numbers[i])
		}
	}
	var found []int64
	for _, c := range rows {
		if _, isBlocked := slices.BinarySearch(blocked, c.number); isBlocked {
			found = append(found, c.row)
		}
	}
	slices.Sort(found)
	return slices.Compact(found), nil // a row may be listed by its number and by its person
}

// isWithdrawn reports whether an amendment has taken a row from the targets too.
func isWithdrawn(kind batch.AmendmentKind) bool {
	return kind == batch.Withdrawn || kind == batch.Erased
}

// A rowCount counts rows, and keeps one as an example.
type rowCount struct {
	rows    int
	example int64
}

func (c *rowCount) add(row int64) {
	if c.rows == 0 || row < c.example {
		c.example = row
	}
	c.rows++
}

func (c rowCount) String() string {
	if c.rows == 1 {
		return fmt.Sprintf("1 row (row %d)", c.example)
	}
	return fmt.Sprintf("%s (such as row %d)", repo.Plural(c.rows, "row"), c.example)
}

// optedOut counts the callable rows that are on the DND list: those that --no-withdraw left, and those that nothing excuses.
type optedOut struct{ quiet, missed rowCount }

func (o *optedOut) add(row int64, kind batch.AmendmentKind) {
	if kind == batch.WithdrawnQuietly {
		o.quiet.add(row)
	} else {
		o.missed.add(row)
	}
}

// checkStoredOptOuts checks the ok rows of a stored file against the DND list.
func (v *verifier) checkStoredOptOuts(b *repo.BatchFile, ok []callable) error {
	rows, err := v.listed(ok)
	if err != nil {
		return err
	}
	var found optedOut
	for _, row := range rows {
		if kind := b.Overlay.KindOf(row); !isWithdrawn(kind) {
			found.add(row, kind)
		}
	}
	if found.missed.rows > 0 && v.isUnchanged(b.Record) {
		v.report(FindingFailed, "batch "+b.ID(), "it still counts %v as ok, though on the DND list: add those numbers again with sluice dnd add, which withdraws them", found.missed)
	}
	// Exports leave the quiet rows out, so only a target can still have them.
	if found.quiet.rows > 0 && slices.ContainsFunc(b.Deliveries, func(d *batch.DeliveryState) bool { return d.Begun && !d.TakenBack() }) {
		v.reportQuiet(b.ID(), found.quiet)
	}
	return nil
}

func (v *verifier) reportQuiet(id string, rows rowCount) {
	v.report(FindingWarning, "batch "+id, "--no-withdraw left %v in its targets, though on the DND list: sluice dnd add without that flag withdraws them", rows)
}
