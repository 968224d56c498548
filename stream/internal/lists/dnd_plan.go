package lists

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
)

// maxUndoable bounds the state when the same list is imported every day. Once this many imports
// keep a number listed, the next one lists it as dnd add would, and later ones store nothing for it.
const maxUndoable = 8

// A dndPlan collects what a change does to the numbers' listings and entries. Give it the numbers in ascending order.
type dndPlan struct {
	entries, listings numberGroups
	reasons           map[uint64]string
	counts            Tally
	laterDay          arrow.Date32    // the latest of the entries in counts.ListedLonger
	inForce           []state.Listing // scratch
}

func newPlan() *dndPlan { return &dndPlan{reasons: map[uint64]string{}} }

// numberGroups collects numbers by kind and day. Most changes have one group, so it looks at the last one first.
type numberGroups struct {
	groups    []state.ListingGroup
	positions map[[2]int32]int
	last      int
}

func (n *numberGroups) add(kind state.ListingKind, until arrow.Date32, number uint64) {
	if n.groups == nil || n.groups[n.last].Kind != kind || n.groups[n.last].Until != until {
		n.last = n.find(kind, until)
	}
	g := &n.groups[n.last]
	g.Numbers = append(withRoom(g.Numbers, 1), number)
}

// find returns the position of a group, which it adds if need be.
func (n *numberGroups) find(kind state.ListingKind, until arrow.Date32) int {
	if n.positions == nil {
		n.positions = map[[2]int32]int{}
	}
	key := [2]int32{int32(kind), int32(until)}
	if _, known := n.positions[key]; !known {
		n.positions[key] = len(n.groups)
		n.groups = append(n.groups, state.ListingGroup{Kind: kind, Until: until})
	}
	return n.positions[key]
}

// withRoom makes room for more items. It doubles a slice, since append would copy a long one many more times.
func withRoom[T any](items []T, more int) []T {
	if len(items)+more <= cap(items) {
		return items
	}
	return slices.Grow(items, max(len(items), more))
}

// resolve returns the listings in force. They are valid until the next call.
func (p *dndPlan) resolve(history []state.Listing) []state.Listing {
	p.inForce = state.AppendInForce(p.inForce[:0], history)
	return p.inForce
}

// lastDay returns the day of the entry that follows from a history.
func (p *dndPlan) lastDay(history []state.Listing) arrow.Date32 {
	return state.Longest(p.resolve(history)).Until
}

// add records a listing, and the entry that follows from it. It reports whether the entry changes.
func (p *dndPlan) add(number uint64, history []state.Listing, l state.Listing, reason string) bool {
	if l.Kind != state.ListingSet { // that is stored as its entry alone
		p.listings.add(l.Kind, l.Until, number)
	}
	if reason != "" {
		p.reasons[number] = reason
	}
	return p.changeEntry(number, p.lastDay(history), p.lastDay(append(history, l)))
}

// changeEntry records a number's new entry, and reports whether it differs from the old one.
func (p *dndPlan) changeEntry(number uint64, before, after arrow.Date32) bool {
	switch {
	case before == after:
		return false
	case after == state.NotListed:
		p.counts.Removed++
	case before == state.NotListed:
		p.counts.New++
	case after > before:
		p.counts.Extended++
	default:
		p.counts.Shortened++
	}
	p.entries.add(state.ListingSet, after, number)
	return true
}

// change returns the plan as a change of the state, or nil if there is nothing to store.
func (p *dndPlan) change(reason string, imported *state.DNDImport) *state.DNDChange {
	if imported == nil && p.entries.groups == nil && p.listings.groups == nil {
		return nil
	}
	change := &state.DNDChange{Reason: reason, Reasons: p.reasons, Listings: p.listings.groups, Import: imported}
	for _, g := range p.entries.groups {
		change.Groups = append(change.Groups, state.DNDGroup{Until: g.Until, Numbers: g.Numbers})
	}
	return change
}

// planOptOuts plans a change that adds or removes numbers. numbers are those of c's opt-outs.
func (s *Service) planOptOuts(c *dndChange, numbers []uint64) (*dndPlan, error) {
	p := newPlan()
	err := s.Repo.Store.EachListingHistory(numbers, func(position int, history []state.Listing) {
		o := c.optOuts[position]
		if last := p.lastDay(history); !c.isImport && o.until != state.NotListed && last > o.until {
			p.counts.ListedLonger, p.laterDay = p.counts.ListedLonger+1, max(p.laterDay, last)
		}
		l, needed := c.listing(o.until, p.resolve(history))
		if needed {
			p.add(o.number, history, l, c.reasonOf(o))
		}
	})
	return p, err
}

// listing returns the listing for one opt-out, and whether it must be stored. It must be, even if the
// number is on the list for as long already, unless a listing that cannot end before it does the same.
func (c *dndChange) listing(until arrow.Date32, inForce []state.Listing) (_ state.Listing, needed bool) {
	if until == state.NotListed {
		return state.Listing{Kind: state.ListingSet}, true
	}
	l, undoable := state.Listing{Kind: state.ListingFixed, Source: c.Source, Until: until}, 0
	for _, other := range inForce {
		switch {
		case other.Until < until:
		case other.CanUndo():
			undoable++
		case other.Source == "" || other.Source == c.Source:
			return l, false
		}
	}
	if c.isImport && undoable < maxUndoable {
		l.Kind = state.ListingImported
	}
	return l, true
}
