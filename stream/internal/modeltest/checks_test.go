package modeltest

import (
	"slices"
	"strings"

	"sluice/stream"
)

// The kinds of check. Each is counted when it had something to assert.
const (
	checkNothingPending = "all targets, with nothing pending"
	checkSomePending    = "all targets, apart from what is pending"
	checkConverged      = "convergence"
	checkSaidDone       = "an answer of done"
	checkSaidUndone     = "an answer of undone or replaced"
	checkSaidWithdrawn  = "an answer of withdrawn"
	checkSaidErased     = "an answer of erased"
)

var checks = []string{checkNothingPending, checkSomePending, checkConverged, checkSaidDone, checkSaidUndone, checkSaidWithdrawn, checkSaidErased}

// A sight has who is callable, by target and load. It lacks a topic that could not be read to its end.
type sight map[*target]map[string]people

// look reads the targets as a dialler would. It checks what must hold at every moment, whatever is pending.
func (e *episode) look(patient bool) sight {
	all := sight{}
	for _, t := range e.targets {
		rows, read := t.callable(patient)
		if !read && patient {
			e.failf("%v cannot be read to its end", t)
		} else if !read {
			e.counts.add("seen", "a topic that could not be read to its end in time")
			continue
		}
		all[t] = map[string]people{}
		byVersion := map[int]people{}
		for _, r := range rows {
			at, found := e.loads[r.load]
			if !found {
				e.failf("%v has the load %s, which no receipt has named", t, r.load)
			} else if byVersion[at].has(r.person) {
				e.failf("%v has %d twice from batch %s", t, r.person, e.versions[at].batch)
			}
			all[t][r.load] |= only(r.person)
			byVersion[at] |= only(r.person)
			e.called[at] |= only(r.person)
		}
	}
	for i, v := range e.versions {
		if barred := e.called[i] & v.barred; barred != 0 {
			e.failf("batch %s has released %v, who were on the DND list", v.batch, barred)
		}
		for earlier, cooling := range v.rivals {
			if twice := cooling & e.called[i] & e.called[earlier]; twice != 0 {
				e.failf("batch %s has released %v within the cool-down from batch %s", v.batch, twice, e.versions[earlier].batch)
			}
		}
	}
	return all
}

func (e *episode) versionOf(load string) *version { return &e.versions[e.loads[load]] }

func isPending(pending []stream.PendingChange, t *target, v *version) bool {
	return slices.ContainsFunc(pending, func(c stream.PendingChange) bool { return c.Sink == t.sink && c.Table == t.table && c.Batch == v.batch })
}

func mentions(places []string, text string) bool {
	return slices.ContainsFunc(places, func(place string) bool { return strings.Contains(place, text) })
}

// checkTargets wants every opt-out, erasure and undo to hold wherever the engine lists nothing as pending.
func (e *episode) checkTargets(settled bool) {
	pending := must(e.engine.PendingChanges()) // first, since what is not pending now must hold from now on
	seen := e.look(settled)
	if e.recovering { // until then, the engine promises only to release nobody
		return
	}
	listed := e.listed(e.today())
	for t, loads := range seen {
		for load, callable := range loads {
			v := e.versionOf(load)
			if t.topic != nil {
				callable &^= v.unreachable
			}
			switch {
			case isPending(pending, t, v), t.topic != nil && v.lost:
			case v.gone:
				e.failf("%v still has the load %s of batch %s, which was taken back, and nothing is pending", t, load, v.batch)
			case callable&listed != 0:
				e.failf("%v are on the DND list and callable in %v, from batch %s, and nothing is pending", callable&listed, t, v.batch)
			}
		}
	}
	e.eachStored(func(t *target, v *version, p person) {
		if (v.erased.has(p) || settled && v.erasing.has(p)) && !isPending(pending, t, v) {
			e.failf("%d was erased and is still in %v, from batch %s, and nothing is pending", p, t, v.batch)
		}
	})
	if settled {
		for id := range e.batches {
			e.checkReceipt(must(e.engine.Receipt(id)), seen)
		}
	}
	if len(pending) == 0 {
		e.counts.add("check", checkNothingPending)
	} else {
		e.counts.add("check", checkSomePending)
	}
}

// eachStored visits the rows of all tables, in the view or not, if anyone has been erased.
func (e *episode) eachStored(visit func(*target, *version, person)) {
	if !slices.ContainsFunc(e.versions, func(v version) bool { return v.erased|v.erasing != 0 }) {
		return
	}
	for _, t := range e.targets {
		if t.db != nil {
			for _, r := range t.stored() {
				visit(t, e.versionOf(r.load), r.person)
			}
		}
	}
}

// checkWithdrawn wants an answer to name every place where the people are still callable.
func (e *episode) checkWithdrawn(who people, pending []stream.PendingChange, unreachable []string) {
	for t, loads := range e.look(false) {
		for load, callable := range loads {
			switch v := e.versionOf(load); {
			case callable&who == 0, isPending(pending, t, v):
			case t.topic != nil && (v.lost || v.purged && mentions(unreachable, t.table)):
			case e.recovering && v.lost && mentions(unreachable, "after the backup"):
			default:
				e.failf("%v are still callable in %v, from batch %s, and the answer does not say so", callable&who, t, v.batch)
			}
		}
	}
	if len(pending) == 0 && who != 0 {
		e.counts.add("check", checkSaidWithdrawn)
	}
}

// checkErased wants an answer to name every table that still has the person.
func (e *episode) checkErased(erased person, pending []stream.PendingChange, unreachable []string) {
	e.eachStored(func(t *target, v *version, p person) {
		if p == erased && !isPending(pending, t, v) && !mentions(unreachable, "until batch "+v.batch) {
			e.failf("%d is still in %v, from batch %s, and the answer does not say so", p, t, v.batch)
		}
	})
	if len(pending) == 0 {
		e.counts.add("check", checkSaidErased)
	}
}

// checkReceipt wants each delivery that is done to be whole, and each version that is taken back to be gone or pending.
func (e *episode) checkReceipt(r stream.Receipt, seen sight) {
	if e.recovering || r.Status == stream.StatusHeld || r.Replacement {
		return
	}
	for t, loads := range seen {
		for load := range loads {
			if v := e.versionOf(load); v.batch == r.Batch && v.gone && !isPending(r.Pending, t, v) {
				e.failf("%v still has the load %s of batch %s, and the receipt does not say so", t, load, r.Batch)
			}
		}
		for _, d := range r.Deliveries {
			if d.Sink != t.sink || d.Table != t.table || d.Status != stream.StatusDone {
				continue
			}
			v := e.versionOf(d.Load)
			if absent := v.ok &^ v.optedOut &^ v.missing &^ loads[d.Load]; absent != 0 {
				e.failf("batch %s is said to be done, and %v lacks %v", r.Batch, t, absent)
			}
			e.counts.add("check", checkSaidDone)
		}
	}
	if r.Pending != nil && len(r.Pending) == 0 {
		e.counts.add("check", checkSaidUndone)
	}
}

// checkRecorded wants the state to have what an answer said, even if the engine has been killed since.
func (e *episode) checkRecorded(answer, now stream.Receipt, wasHeld bool) {
	if answer.Replacement && now.HeldReplacement != nil {
		now = *now.HeldReplacement
	} else if wasHeld && answer.Status == stream.StatusUndone && now.Status != stream.StatusHeld && now.HeldReplacement == nil {
		return // it was discarded
	}
	sameStatus := func(status string) bool { return (answer.Status == status) == (now.Status == status) }
	if answer.SHA256 != now.SHA256 || !sameStatus(stream.StatusHeld) || !sameStatus(stream.StatusUndone) {
		e.failf("the answer was %+v, and the state has %+v", answer, now)
	}
}

// checkState wants the state to have lost nothing that was acknowledged.
func (e *episode) checkState() {
	if lacking := e.listed(e.today()) &^ e.readDND().listed(e.today()); lacking != 0 {
		e.failf("the DND list has lost %v", lacking)
	}
	for id := range e.batches {
		if e.follow(must(e.engine.Receipt(id)), stream.ContactsKeep) {
			e.failf("batch %s has changed by itself", id)
		}
	}
}
