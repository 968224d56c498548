package upkeep

import (
	"maps"
	"slices"

	"sluice/rules"
	"sluice/state"
)

// misreadLines has the landlines that format 1 listed with a digit of their extension, each with its longest entry.
// It read 0310-2345678-1 as +8631023456781. A batch's cell now gives +863102345678, which that entry would not block.
type misreadLines map[uint64]state.DNDEntry

func (m misreadLines) add(entry state.DNDEntry) {
	if line, ok := rules.OverlongLandline(entry.Number); ok && entry.Until > m[line].Until {
		m[line] = entry
	}
}

func (m misreadLines) numbers() []uint64 { return slices.Sorted(maps.Keys(m)) }

// change lists the lines, or returns nil if there are none.
func (m misreadLines) change(store *state.Store) (*state.DNDChange, error) {
	if len(m) == 0 {
		return nil, nil
	}
	lines := m.numbers()
	listedUntil, err := store.DNDUntil(lines)
	if err != nil {
		return nil, err
	}
	change := &state.DNDChange{Reasons: map[uint64]string{}}
	for i, line := range lines {
		until, numbers := m[line].Until, []uint64{line}
		change.Listings = append(change.Listings, state.ListingGroup{Kind: state.ListingFixed, Until: until, Numbers: numbers})
		change.Reasons[line] = m[line].Reason
		if until > listedUntil[i] {
			change.Groups = append(change.Groups, state.DNDGroup{Until: until, Numbers: numbers})
		}
	}
	return change, nil
}
