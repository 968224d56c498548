package lists

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/state"
	"sluice/stream/internal/fault"
)

// planSync plans an import that is its source's whole list. numbers are those of c's opt-outs.
// It stores only what differs from the source's listings in force, so an unchanged list stores no number.
func (s *Service) planSync(c *dndChange, numbers []uint64) (*dndPlan, error) {
	earlier, err := s.Repo.Store.NumbersWithListing(func(l state.Listing) bool { return l.Source == c.Source })
	if err != nil {
		return nil, err
	}
	imports, err := s.Repo.Store.DNDImports()
	if err != nil {
		return nil, err
	}
	// An entry that could not be read may be one of the numbers that the file seems to lack.
	mayEnd := c.Confirm || !c.mayLackNumbers
	p, all, rest, today := newPlan(), union(earlier, numbers), c.optOuts, s.Config.Today()
	blocking, ending := 0, 0
	err = s.Repo.Store.EachListingHistory(all, func(position int, history []state.Listing) {
		o := optOut{number: all[position], until: state.NotListed}
		if len(rest) > 0 && rest[0].number == o.number {
			o, rest = rest[0], rest[1:]
		}
		own, fixed := lastDays(p.resolve(history), c.Source)
		if own >= today {
			blocking++
		}
		ends := own >= today && o.until < own
		if ends {
			ending++
		}
		if own == o.until || own == state.NotListed && fixed >= o.until || ends && !mayEnd {
			return
		}
		changed := p.add(o.number, history, state.Listing{Kind: state.ListingSynced, Source: c.Source, Until: o.until}, c.reasonOf(o))
		if ends && !changed {
			p.counts.Kept++
		}
	})
	if err != nil {
		return nil, err
	}
	// The last file may have had more numbers than are stored for the source, since those that were fixed already are not.
	size := max(blocking, lastSync(imports, c.Source).Numbers)
	tooMany := 5*ending > size && !c.Confirm
	if tooMany && !c.DryRun {
		return nil, fault.Usagef("the file would end or shorten %d of the %d opt-outs of source %s, which is over a fifth, so nothing was recorded: "+
			"if it is the whole list, pass --confirm; otherwise leave out --sync", ending, size, c.Source)
	}
	p.counts.NeedsConfirm = tooMany || ending > 0 && !mayEnd
	if mayEnd {
		p.counts.Ended = ending
	} else {
		p.counts.NotEnded = ending
	}
	return p, nil
}

// lastDays returns the latest day among a source's listings, and among those that no sync or undo can end.
func lastDays(inForce []state.Listing, source string) (own, fixed arrow.Date32) {
	for _, l := range inForce {
		if l.Source == source {
			own = max(own, l.Until)
		} else if l.Source == "" && !l.CanUndo() {
			fixed = max(fixed, l.Until)
		}
	}
	return own, fixed
}

// lastSync returns a source's latest sync that has not been undone, or the zero value.
func lastSync(imports []state.DNDImport, source string) state.DNDImport {
	for _, i := range slices.Backward(imports) {
		if i.Sync && !i.Undone && i.Source == source {
			return i
		}
	}
	return state.DNDImport{}
}

// union merges two lists of ascending numbers.
func union(a, b []uint64) []uint64 {
	all := make([]uint64, 0, max(len(a), len(b)))
	for len(a) > 0 && len(b) > 0 {
		least := min(a[0], b[0])
		all = append(all, least)
		if a[0] == least {
			a = a[1:]
		}
		if b[0] == least {
			b = b[1:]
		}
	}
	return append(append(all, a...), b...)
}
