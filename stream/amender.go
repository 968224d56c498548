package stream

import (
	"context"
	"slices"
	"sync/atomic"

	"sluice/rules"
	"sluice/sinks"
	"sluice/stream/internal/output"
)

// An amender is a delivery's [sinks.Amendments].
type amender struct {
	journal
	latest, taken atomic.Int64 // counts of the batch's amendments
}

func (a *amender) Fresh() bool { return a.latest.Load() > a.taken.Load() }

func (a *amender) Take(ctx context.Context) ([]sinks.Amendment, func() error, error) {
	b, d, err := a.open()
	if err != nil {
		return nil, nil, err
	}
	defer b.close()
	a.taken.Store(int64(b.Amendments))
	list, err := b.amendmentsFor(ctx, d, d.Amended)
	if err == nil && len(list) > 0 && !a.route.address.IsDatabase() { // which finds a row by its number alone
		err = a.settings.shapePhones(ctx, d.Target, b, list)
	}
	return list, func() error {
		return a.change(func(d *delivery) error { d.Amended = b.Amendments; return nil })
	}, err
}

// amendmentsFor returns what a target must do for the amendments after the first so many.
func (b *storedBatch) amendmentsFor(ctx context.Context, d *delivery, after int) (list []sinks.Amendment, _ error) {
	var due []int64
	for _, a := range b.amendments[after:] {
		if a.Kind != withdrawnQuietly {
			due = append(due, a.Rows...)
		}
	}
	if len(due) == 0 {
		return nil, nil
	}
	picked, err := b.pick(ctx, d)
	if err != nil {
		return nil, err
	}
	slices.Sort(due)
	due = slices.Compact(due)
	err = b.scanVerdicts(ctx, func(v verdictRun) error {
		chosen, err := output.Chooser(d.Target.Rows, v.columns)
		for ; err == nil && len(due) > 0 && due[0] < v.first+int64(v.ok.Len()); due = due[1:] {
			if row := int(due[0] - v.first); chosen(row) && (picked == nil || picked[due[0]-1]) {
				a := sinks.Amendment{Row: due[0], Erased: b.isErased(due[0])}
				if !a.Erased {
					a.Tags, a.Phone = rules.WithDND(string(v.tags(nil, row))), string(v.phones(nil, row))
				}
				list = append(list, a)
			}
		}
		return err
	})
	return list, err
}
