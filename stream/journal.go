package stream

import (
	"context"

	"sluice/sinks"
	"sluice/state"
)

// A journal is one delivery's [sinks.Journal]. Each call takes a turn.
type journal struct {
	*Engine
	batch, key string
	route      route
}

// change records what edit does to the delivery, and any change of its refused rows.
func (j journal) change(edit func(*delivery) error, refusals ...state.RefusalChange) error {
	j.turn.Lock()
	defer j.turn.Unlock()
	r, err := j.record(j.batch)
	if err != nil {
		return err
	}
	d := r.findDelivery(j.key)
	if d == nil {
		d = &delivery{Status: StatusRemoved}
	}
	before := *d
	if err := edit(d); err != nil || *d == before && refusals == nil {
		return err
	}
	return j.save(r, refusals...)
}

// stillWanted keeps a load that has been taken back, and has yet to hear of it, from beginning.
func stillWanted(d *delivery) error {
	if d.Status != StatusDelivering {
		return context.Canceled
	}
	return nil
}

func (j journal) Begin() error {
	return j.change(func(d *delivery) error {
		if address := j.route.address; !d.Begun {
			d.Begun, d.URL, d.Database, d.Password = true, address.String(), address.Database(), address.HasPassword()
		}
		return stillWanted(d)
	})
}

func (j journal) Rewind(after int64) error {
	found := false
	if err := j.store.EachRefusal(j.key, after+1, func(state.Refusal) bool { found = true; return false }); err != nil || !found {
		return err
	}
	return j.change(stillWanted, state.RefusalChange{Delivery: j.key, ForgetFrom: after + 1})
}

func (j journal) SetAside(rows []sinks.Refusal) error {
	change := state.RefusalChange{Delivery: j.key}
	for _, r := range rows {
		change.Rows = append(change.Rows, state.Refusal(r))
	}
	return j.change(stillWanted, change)
}
