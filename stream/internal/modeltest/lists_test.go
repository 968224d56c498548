package modeltest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/state"
	"sluice/stream"
	"sluice/stream/internal/batch"
)

func asList(header string, lines []string) stream.List {
	return stream.List{Name: "list.csv", Content: strings.NewReader(header + "\n" + strings.Join(lines, "\n"))}
}

// dndDays has each person's last day on the state's DND list. The model asks for it to learn what a call without an answer did.
type dndDays [population]int

func (e *episode) readDND() (days dndDays) {
	var numbers []uint64
	for p := range everyone.all() {
		numbers = append(numbers, p.number())
	}
	for p, until := range must(e.store.DNDUntil(numbers)) {
		switch until {
		case state.Forever:
			days[p] = forGood
		case state.NotListed:
			days[p] = -forGood
		default:
			days[p] = int(until) - int(firstDay.Unix()/(24*60*60))
		}
	}
	return days
}

func (d dndDays) listed(day int) (listed people) {
	for p := range everyone.all() {
		if d[p] >= day {
			listed |= only(p)
		}
	}
	return listed
}

// noteOptOuts records, for every version, who is on the DND list now.
func (e *episode) noteOptOuts() {
	listed := e.readDND().listed(e.today())
	for i := range e.versions {
		v := &e.versions[i]
		v.optedOut |= listed
		if v.purged {
			v.unreachable |= listed
		}
	}
}

// changeDND makes a call that may change the DND list, and waits for the targets as a user would.
func (e *episode) changeDND(do func(context.Context) (*stream.Tally, error)) (tally *stream.Tally, _ outcome) {
	result := e.call(func(ctx context.Context) (err error) {
		ctx, cancel := e.impatient(ctx)
		defer cancel()
		tally, err = do(ctx)
		return err
	})
	e.noteOptOuts()
	if result == acknowledged {
		e.logf("    %s withdrawn %d, pending %v, unreachable %q", tally.Import, tally.Withdrawn, tally.Pending, tally.Unreachable)
	}
	return tally, result
}

// optOut makes a call that lists people, and checks its answer.
func (e *episode) optOut(l listing, do func(context.Context) (*stream.Tally, error)) (*stream.Tally, outcome) {
	isNew := l.people &^ e.readDND().listed(l.until)
	tally, result := e.changeDND(do)
	added := isNew & e.readDND().listed(l.until)
	if added != 0 && (added != isNew || result == refused) {
		e.failf("the call has listed %v of %v", added, isNew)
	}
	if result == acknowledged {
		l.id = tally.Import
	}
	if result == acknowledged || added != 0 {
		e.listings = append(e.listings, l)
	}
	if result == acknowledged {
		e.checkWithdrawn(l.people, tally.Pending, tally.Unreachable)
	}
	return tally, result
}

// someListing chooses a few people, and often some more from one batch.
func (e *episode) someListing(most int) (listing, stream.DNDOptions) {
	chosen := e.somePeople(most)
	if len(e.versions) > 0 {
		chosen |= oneOf(e, e.versions...).ok & e.somePeople(population)
	}
	if e.chance(40) {
		return listing{people: chosen, until: forGood}, stream.DNDOptions{}
	}
	until := e.today() + e.random.IntN(2*cooldown)
	return listing{people: chosen, until: until}, stream.DNDOptions{Until: date(until)}
}

func (e *episode) addDND() bool {
	l, options := e.someListing(2)
	e.logf("dnd add %v, until %q", l.people, options.Until)
	_, result := e.optOut(l, func(ctx context.Context) (*stream.Tally, error) { return e.engine.AddDND(ctx, l.phones(), options) })
	return result == acknowledged
}

func (e *episode) importDND() bool {
	l, options := e.someListing(3)
	options.Source = oneOf(e, "", registry)
	_, result := e.importList(l, options)
	return result == acknowledged
}

const registry = "registry"

func (e *episode) importList(l listing, options stream.DNDOptions) (*stream.Tally, outcome) {
	l.source = options.Source
	e.logf("dnd import %v, until %q, source %q, sync %v", l.people, options.Until, options.Source, options.Sync)
	return e.optOut(l, func(ctx context.Context) (*stream.Tally, error) {
		return e.engine.ImportDND(ctx, asList("phone", l.phones()), options)
	})
}

func (e *episode) syncDND() bool {
	l, options := e.someListing(3)
	options.Source, options.Sync, options.Confirm = registry, true, true
	earlier, id := len(e.listings), "an import without an answer"
	tally, result := e.importList(l, options)
	if result == acknowledged {
		id = tally.Import
	}
	for i, old := range e.listings[:earlier] {
		if result != refused && old.source == registry && old.endedBy == "" {
			e.listings[i].endedBy = id
		}
	}
	return result == acknowledged
}

func (e *episode) undoDND() bool {
	imports := slices.DeleteFunc(slices.Clone(e.listings), func(l listing) bool { return l.id == "" })
	if len(imports) == 0 {
		return false
	}
	id := oneOf(e, imports[max(len(imports)-2, 0):]...).id
	e.logf("dnd undo %s", id)
	tally, result := e.changeDND(func(ctx context.Context) (*stream.Tally, error) {
		return e.engine.UndoDND(ctx, id, stream.DNDOptions{})
	})
	if result == refused {
		return false
	}
	e.listings = slices.DeleteFunc(e.listings, func(l listing) bool { return l.id == id })
	if result == unknown {
		return false
	}
	before := e.listed(e.today())
	for i, l := range e.listings {
		if l.endedBy == id {
			e.listings[i].endedBy = ""
		}
	}
	e.checkWithdrawn(e.listed(e.today())&^before, tally.Pending, tally.Unreachable)
	if tally.Restored > 0 {
		e.counts.add("seen", "rows that a dnd undo made ok again")
	}
	return true
}

func (e *episode) removeDND() bool {
	chosen := e.manyPeople() & e.listed(e.today())
	if e.chance(70) {
		chosen &^= e.erased // one who was erased lately would have the whole call refused
	}
	if chosen == 0 {
		return false
	}
	e.logf("dnd remove %v", chosen)
	_, result := e.changeDND(func(ctx context.Context) (*stream.Tally, error) {
		return e.engine.RemoveDND(ctx, chosen.phones(), stream.DNDOptions{})
	})
	if result == acknowledged || result == unknown && chosen&e.readDND().listed(e.today()) == 0 {
		for i := range e.listings {
			e.listings[i].people &^= chosen
		}
		e.erased &^= chosen
	}
	return result == acknowledged
}

func (e *episode) erase() bool {
	p := person(e.random.IntN(population))
	e.logf("erase %d", p)
	erasures := func() (seq uint64) {
		if history := must(e.store.DNDHistory(p.number())); len(history) > 0 && history[0].Reason == batch.ErasedReason {
			seq = history[0].Seq
		}
		return seq
	}
	before := erasures()
	tally, result := e.changeDND(func(ctx context.Context) (*stream.Tally, error) {
		done, err := e.engine.Erase(ctx, p.phone())
		if err != nil {
			return nil, err
		}
		return &stream.Tally{Pending: done.Pending, Unreachable: slices.DeleteFunc(done.Unreachable, func(place string) bool { return !strings.HasPrefix(place, "table ") })}, nil
	})
	if result != acknowledged && erasures() == before {
		return false
	}
	e.listings, e.erased = append(e.listings, listing{people: only(p), until: forGood}), e.erased|only(p)
	for i := range e.versions {
		e.versions[i].erasing |= only(p)
		if result == acknowledged {
			e.versions[i].erased |= only(p)
		}
	}
	if result == acknowledged {
		e.checkWithdrawn(only(p), tally.Pending, tally.Unreachable)
		e.checkErased(p, tally.Pending, tally.Unreachable)
	}
	return result == acknowledged
}

func (e *episode) importHistory() bool {
	members, day := e.somePeople(4), e.today()-e.random.IntN(cooldown)
	options := stream.HistoryOptions{BatchOptions: stream.BatchOptions{Batch: fmt.Sprint("history-", len(e.steps)), Date: date(day)}}
	e.logf("history import %v, of day %d", members, day)
	result := e.call(func(ctx context.Context) error {
		_, err := e.engine.ImportHistory(ctx, asList("phone", members.phones()), options)
		return err
	})
	if _, err := e.engine.Receipt(options.Batch); result == acknowledged || err == nil {
		at := e.release(version{batch: options.Batch}, members, day)
		e.versions[at].barred, e.versions[at].rivals, e.called[at] = 0, nil, members // those calls were made, whatever the rules say
	}
	return result == acknowledged
}

func (e *episode) importResults() bool {
	id := e.someBatch(e.isInForce)
	if id == "" {
		return false
	}
	v, byOutcome := e.inForce(id), map[string]people{}
	var lines []string
	var reported []person
	for p := range (v.ok & e.manyPeople()).all() {
		outcome := oneOf(e, stream.OutcomeFree, stream.OutcomeContacted, stream.OutcomeDND)
		byOutcome[outcome] |= only(p)
		lines, reported = append(lines, p.phone()+","+outcome), append(reported, p)
	}
	if len(lines) == 0 {
		return false
	}
	e.logf("results of %s: %v", id, byOutcome)
	tally, result := e.optOut(listing{people: byOutcome[stream.OutcomeDND], until: forGood}, func(ctx context.Context) (*stream.Tally, error) {
		return e.engine.ImportResults(ctx, asList("phone,result", lines), stream.ResultsOptions{Batch: id, OutcomeColumn: "result"})
	})
	for i, p := range reported {
		switch {
		case result == refused:
		case result == unknown, slices.ContainsFunc(tally.Problems, func(problem stream.Problem) bool { return problem.Row == i+2 }):
			v.contacts, v.reached = v.contacts&^only(p), v.reached|only(p) // its day is no longer known
		case byOutcome[stream.OutcomeFree].has(p):
			v.contacts &^= only(p) &^ v.reached
		case !v.reached.has(p):
			v.contacts, v.reached, v.days[p] = v.contacts|only(p), v.reached|only(p), e.today()
		}
	}
	return result == acknowledged
}
