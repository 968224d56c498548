package state

import (
	"cmp"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
)

// A Listing says that one change asked for a number to be on the DND list, up to and including a day.
//
// A number's entry has the latest day of its listings in force. The entries are stored apart from the listings, so an audit
// reads one answer for each number however many have listed it. Only a change to the list reads the listings.
type Listing struct {
	Seq    uint64
	Kind   ListingKind
	Source string
	Until  arrow.Date32
}

// A ListingKind says what a listing replaces, and what can end it. Its values are stored.
type ListingKind uint8

const (
	// ListingSet is an entry that was set directly: by a removal, by an erasure, or in format 1. It replaces all earlier listings.
	ListingSet ListingKind = iota
	// ListingFixed cannot be undone.
	ListingFixed
	// ListingImported ends when its import is undone.
	ListingImported
	// ListingSynced replaces the earlier listings of its source, until its import is undone. [NotListed] ends them.
	ListingSynced

	listingUndone // it stays, so that an erasure can find its reason
	derivedEntry  // not a listing, but an entry that follows from the listings
)

// CanUndo reports whether the listing ends when its import is undone.
func (l Listing) CanUndo() bool { return l.Kind == ListingImported || l.Kind == ListingSynced }

// An entry group of the DND list keeps its kind in Outcome, and its source in Batch.
func listingOf(c Contact) Listing { return Listing{c.Version, ListingKind(c.Outcome), c.Batch, c.Day} }

// A ListingGroup is the listings of one change that have the same kind and day.
type ListingGroup struct {
	Kind    ListingKind  `json:"kind"`
	Until   arrow.Date32 `json:"until"`
	Numbers []uint64     `json:"numbers"`
}

// AppendInForce appends the listings of one number that nothing has replaced or ended. history must be in the order of its commits.
func AppendInForce(inForce, history []Listing) []Listing {
	start := len(inForce)
	for _, l := range history {
		switch l.Kind {
		case listingUndone, derivedEntry:
			continue
		case ListingSet:
			inForce = inForce[:start]
		case ListingSynced:
			kept := slices.DeleteFunc(inForce[start:], func(earlier Listing) bool { return earlier.Source == l.Source })
			inForce = inForce[:start+len(kept)]
		case ListingFixed, ListingImported:
		}
		if l.Until != NotListed {
			inForce = append(inForce, l)
		}
	}
	return inForce
}

// Longest returns the first of the listings with the latest day. If there is none, its Until is [NotListed].
func Longest(listings []Listing) (longest Listing) {
	for _, l := range listings {
		if l.Until > longest.Until {
			longest = l
		}
	}
	return longest
}

// EachListingHistory visits each of the ascending numbers in order, with the history that [AppendInForce] takes.
// visit may change the history, but must not keep it.
func (s *Store) EachListingHistory(numbers []uint64, visit func(position int, history []Listing)) error {
	s.mu.RLock()
	segments := s.catalog.dndAndListingSegments()
	ends, found, err := s.findGroups(numbers, segments)
	s.mu.RUnlock()
	if err != nil {
		return err
	}
	listings, start := listingsOf(segments), 0
	var history []Listing
	for position, end := range ends {
		history = history[:0]
		for _, group := range found[start:end] {
			history = append(history, listings[group])
		}
		slices.SortFunc(history, bySeq)
		visit(position, history)
		start = end
	}
	return nil
}

func bySeq(a, b Listing) int { return cmp.Compare(a.Seq, b.Seq) }

// listingsOf returns the segments' entry groups, concatenated.
func listingsOf(segments []*segment) (listings []Listing) {
	for _, g := range segments {
		for _, c := range g.groups {
			listings = append(listings, listingOf(c.Contact))
		}
	}
	return listings
}

// findGroups returns the entry groups of all numbers in one slice, as indexes into [listingsOf], and where each number's groups end.
// It looks the numbers up twice, to count and to fill, which is quicker than a slice for each number.
func (s *Store) findGroups(numbers []uint64, segments []*segment) (ends []int, found []int32, _ error) {
	lookUp := func(visit func(position, group int)) error {
		var searches []search
		groups := 0
		for _, g := range segments {
			first := groups
			searches, groups = append(searches, search{g, func(position, group int) { visit(position, first+group) }}), groups+len(g.groups)
		}
		return s.lookUp(numbers, searches)
	}
	ends = make([]int, len(numbers))
	if err := lookUp(func(position, _ int) { ends[position]++ }); err != nil {
		return nil, nil, err
	}
	total := 0
	for i, count := range ends {
		ends[i], total = total, total+count
	}
	found = make([]int32, total)
	return ends, found, lookUp(func(position, group int) {
		found[ends[position]] = int32(group)
		ends[position]++
	})
}

// NumbersWithListing returns the numbers that have ever had a wanted listing, in ascending order.
func (s *Store) NumbersWithListing(wanted func(Listing) bool) (numbers []uint64, _ error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	segments := slices.DeleteFunc(s.catalog.segmentsOf(listingList), func(g *segment) bool {
		return !slices.ContainsFunc(listingsOf([]*segment{g}), wanted)
	})
	listings := listingsOf(segments)
	err := s.walkSegments(segments, func(number uint64, group int32) error {
		if wanted(listings[group]) && (len(numbers) == 0 || numbers[len(numbers)-1] != number) {
			numbers = append(numbers, number)
		}
		return nil
	})
	return numbers, err
}

// DNDListings returns who keeps a number on the list: its listings in force, in the order of their commits.
func (s *Store) DNDListings(number uint64) ([]DNDEntry, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	history, err := s.historyIn(s.catalog.dndAndListingSegments(), number)
	if err != nil {
		return nil, err
	}
	return s.describeAll(number, AppendInForce(nil, history))
}

// historyIn returns what the segments have for one number, in the order of the commits. Hold s.mu or s.writing.
func (s *Store) historyIn(segments []*segment, number uint64) (history []Listing, _ error) {
	var searches []search
	for _, g := range segments {
		searches = append(searches, search{g, func(_, group int) { history = append(history, listingOf(g.groups[group].Contact)) }})
	}
	err := s.lookUp([]uint64{number}, searches)
	slices.SortFunc(history, bySeq)
	return history, err
}

func (c *change) addListings(source string, groups []ListingGroup) error {
	releases := make([]Release, len(groups))
	for i, g := range groups {
		releases[i] = Release{Contact{Batch: source, Version: c.next.Seq, Day: g.Until, Outcome: Outcome(g.Kind)}, g.Numbers}
	}
	return c.addReleases(listingList, releases)
}
