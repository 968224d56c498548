package sinks

import (
	"errors"
	"slices"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// ColumnFaults is found in a [Misfit], and names the columns to blame.
type ColumnFaults struct {
	error
	Extra    []string // the batch has them, and the table does not
	Missing  []string // the table needs them, and the batch does not have them
	Zoneless []string // their times cannot be converted without [Load.Zone]
}

func (f ColumnFaults) Unwrap() error { return f.error }

// checkZones refuses a batch whose times are text, if none of a column's first values could be loaded for lack of a time zone.
// The types alone do not show that, and the load would go on to refuse each row.
func (p *plan) checkZones() error {
	if p.Zone != nil || p.FirstValues == nil || p.converters == nil {
		return nil
	}
	at := len(loadColumns) - 1
	for i, from := range p.Columns {
		if slices.Contains(p.omitted, i) {
			continue
		}
		at++
		if from.Type.Kind > target.Binary || p.columns[at].Kind < target.Date {
			continue
		}
		values, err := p.FirstValues(i)
		if err != nil {
			return err
		} else if lacksZone(values, p.converters[at]) {
			return Misfit{ColumnFaults{Zoneless: []string{from.Name}, error: target.Errorf(target.Fatal,
				"either the times in %q or their column in the table %s have a time zone, but not both, so the rows would be refused: set timezone in the configuration to say which is meant",
				from.Name, p.table.Table)}}
		}
	}
	return nil
}

func lacksZone(values []string, convert cells.Converter) (lacks bool) {
	for _, text := range values {
		cell := target.Cell{Text: text}
		err := convert(&cell)
		if err == nil && !cell.Null {
			return false
		}
		lacks = lacks || errors.Is(err, cells.ErrNoZone)
	}
	return lacks
}
