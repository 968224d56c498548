package lists

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

// contactMoves collects the contacts of one batch that results change.
type contactMoves struct {
	record     *batch.Record
	defaultDay arrow.Date32
	to         map[state.Contact][]uint64
	numbers    []uint64
}

// apply calls moved for each result that changes its number's contact, and missing for each that has none. results must ascend.
func (m *contactMoves) apply(store *state.Store, results []result, moved func(entry result, from, to state.Outcome), missing func(result)) error {
	numbers, contacts := make([]uint64, len(results)), make([]*state.Contact, len(results))
	for i, entry := range results {
		numbers[i] = entry.number
	}
	shared := map[state.Contact]*state.Contact{} // a million contacts have only a few different values
	err := store.EachContact(numbers, func(c state.Contact) bool { return c.Version == m.record.Stored.Version }, func(position int, c state.Contact) {
		if shared[c] == nil {
			shared[c] = new(c)
		}
		contacts[position] = shared[c]
	})
	for i, entry := range results {
		if contacts[i] == nil {
			missing(entry)
		} else if to := entry.applyTo(*contacts[i], m.defaultDay); to != *contacts[i] {
			m.to[to], m.numbers = append(m.to[to], entry.number), append(m.numbers, entry.number)
			moved(entry, contacts[i].Outcome, to.Outcome)
		}
	}
	return err
}

func (m *contactMoves) addTo(tx *repo.Tx) {
	inOrder := func(a, b state.Contact) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(m.to[a][0], m.to[b][0]))
	}
	for _, to := range slices.SortedFunc(maps.Keys(m.to), inOrder) {
		tx.Releases = append(tx.Releases, state.Release{Contact: to, Numbers: m.to[to]})
	}
	tx.Forget = &state.Forget{Version: m.record.Stored.Version, Numbers: m.numbers}
}

// moveContacts adds a batch's results to the change: its contacts, those of its persons, and its counts.
func (im *resultsImport) moveContacts(tx *repo.Tx, part *batchPart) error {
	r, err := tx.FindVersion(part.record.Stored.ID, part.record.Stored.Version)
	if err != nil {
		return err
	} else if r == nil {
		return fmt.Errorf("batch %s was replaced meanwhile: see whether these are still its results, and run the command again", part.record.ID())
	}
	moves := &contactMoves{record: r, defaultDay: max(im.Config.Today(), r.Day()), to: map[state.Contact][]uint64{}}
	counts, changes := BatchResults{Batch: r.ID()}, repo.OutcomeChanges{}
	err = moves.apply(im.Repo.Store, part.results, func(entry result, from, to state.Outcome) {
		counts.add(to)
		changes.Add(part.releases[entry.number].Group, from, -1)
		changes.Add(part.releases[entry.number].Group, to, 1)
	}, func(entry result) { im.tally.report(int(entry.row), rules.E164(entry.number), FaultNotInBatch) })
	if err != nil || moves.numbers == nil {
		return err
	}
	if err := moves.apply(im.Repo.Store, part.personResults(), func(result, state.Outcome, state.Outcome) {}, func(result) {}); err != nil {
		return err
	}
	moves.addTo(tx)
	for _, change := range changes {
		r.Receipt.Contacts -= change.GivenBack()
	}
	im.tally.addResults(counts)
	if part.unread != nil {
		im.tally.Warnings = append(im.tally.Warnings, fmt.Sprintf("the results of batch %s free no places and no persons, and are reported as %s: %s", r.ID(), rules.Other, fault.Message(part.unread)))
	} else if r.Profile.Person != "" && len(part.releases) == 0 {
		im.tally.Warnings = append(im.tally.Warnings, fmt.Sprintf("the rows of batch %s are no longer stored, so its results change the cool-downs of its numbers, and not those of its persons", r.ID()))
	}
	if im.note != "" {
		_ = tx.SetNote(im.note, im.newest) // a number cannot fail
	}
	return tx.CountOutcomes(r, changes)
}

func (c *BatchResults) add(to state.Outcome) {
	switch to {
	case state.Unreached:
		c.Freed++
	case state.Invalid:
		c.Invalid++
	default:
		c.Contacted++
	}
}

// personResults returns the results with the hashes of their persons in place of the numbers.
// If same_person only warns, another of a person's numbers may still be called, so nobody is freed.
func (p *batchPart) personResults() (results []result) {
	mayFree := !slices.Contains(p.record.Profile.Warn, rules.TagSamePerson)
	for _, entry := range p.results {
		entry.number = p.releases[entry.number].Person
		if entry.kind == outcomeInvalid {
			entry.kind = outcomeFree
		}
		if entry.number != 0 && (mayFree || !entry.kind.frees()) {
			results = append(results, entry)
		}
	}
	return strongest(results)
}

// applyTo returns the contact after this result. It never frees someone who was reached, nor moves their contact back.
func (r result) applyTo(c state.Contact, defaultDay arrow.Date32) state.Contact {
	switch {
	case r.kind.frees() && (c.Outcome.WasReached() || c.Outcome == state.Invalid || r.doubtful):
	case r.kind == outcomeFree:
		c.Outcome = state.Unreached
	case r.kind == outcomeInvalid:
		c.Outcome, c.Day = state.Invalid, cmp.Or(r.called, defaultDay)
	case c.Outcome.WasReached():
		c.Day = max(c.Day, r.called)
	case r.doubtful:
		c.Outcome = state.Reached
	default:
		c.Outcome, c.Day = state.Reached, cmp.Or(r.called, defaultDay)
	}
	if r.kind == outcomeDND {
		c.Outcome = state.OptedOut
	}
	return c
}
