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
	shaped     string // see [delivery]
}

// change records what edit does to the delivery, and any change of its refused rows.
func (j journal) change(edit func(*delivery) error, refusals ...state.RefusalChange) error {
	j.commitLock.Lock()
	defer j.commitLock.Unlock()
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
			d.Shaped = j.shaped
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
	j.commitLock.Lock()
	defer j.commitLock.Unlock()
	r, _, err := j.wanted()
	if err != nil {
		return err
	}
	var changed overlay
	if r.Receipt.Erased > 0 { // a reason may quote a row that has been erased since it was read
		if changed, err = j.overlayOf(r); err != nil {
			return err
		}
	}
	change := state.RefusalChange{Delivery: j.key}
	for _, row := range rows {
		if changed.isErased(row.Row) {
			row.Reason = erasedReason
		}
		change.Rows = append(change.Rows, state.Refusal(row))
	}
	return j.save(r, change)
}

// wanted fails once the delivery has been taken back. It needs the turn.
func (j journal) wanted() (*record, *delivery, error) {
	r, err := j.record(j.batch)
	if err != nil {
		return nil, nil, err
	}
	d := r.findDelivery(j.key)
	if d == nil || d.takenBack() {
		return nil, nil, context.Canceled
	}
	return r, d, nil
}

// open returns the batch as it is now, which may have another file than when the task began.
func (j journal) open() (*storedBatch, *delivery, error) {
	j.commitLock.Lock()
	defer j.commitLock.Unlock()
	r, d, err := j.wanted()
	if err != nil {
		return nil, nil, err
	}
	b, err := j.openRecord(r)
	return b, d, err
}
