package stream

import (
	"slices"

	"sluice/stream/internal/fault"
)

// DeliverOptions may be empty.
type DeliverOptions struct {
	// Again removes the batch's rows from its targets, and loads them anew. No verdict and no contact changes.
	Again bool
}

// Deliver starts what is open of a batch's deliveries, those that failed too. It also has
// the tables marked again, in case one has come back from a backup. It does not wait.
func (e *Engine) Deliver(id string, o DeliverOptions) (Receipt, error) {
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	r, err := e.record(id)
	switch {
	case err != nil:
		return Receipt{}, err
	case r.Held != nil:
		return Receipt{}, fault.Usagef("batch %s is held, so it has nothing to deliver: sluice batch approve %[1]s releases it", id)
	case o.Again:
		err = e.renewDeliveries(r)
	default:
		err = e.repeatAmendments(r)
	}
	if err == nil {
		err = e.resume(r)
	}
	return e.receipt(r), err
}

func (e *Engine) repeatAmendments(r *record) error {
	x := e.newEdit()
	for _, d := range r.Deliveries {
		if route, err := e.routeOf(d); err == nil && route.address.IsDatabase() && !d.open() && !d.takenBack() && d.Due > 0 && r.stored.File != 0 {
			d.Amended = 0
			x.put(r)
		}
	}
	if x.records == nil {
		return nil
	}
	return x.commit(nil)
}

func (e *Engine) renewDeliveries(r *record) error {
	old := slices.DeleteFunc(slices.Clone(r.Deliveries), (*delivery).takenBack)
	if len(old) == 0 || r.stored.File == 0 {
		return fault.Usagef("batch %s has no target, or no stored rows any more: run its list again with --replace", r.Receipt.Batch)
	}
	routes, err := e.routesOf(old)
	if err != nil {
		return err
	}
	x := e.newEdit()
	x.Refusals = r.takeBack()
	r.Deliveries = append(r.leftovers(), newDeliveries(routes, func(i int) int { return old[i].Rows })...)
	x.log("deliver again", r.Receipt.Batch, "")
	return x.put(r).commit(nil)
}
