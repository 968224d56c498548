package state

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync/atomic"
)

// CountContacts returns, for each filter, how many contacts of each of the
// ascending numbers pass it, up to 255. A filter is asked once for each
// release, and segments in which none passes are not read.
func (s *Store) CountContacts(numbers []uint64, filters ...func(Contact) bool) ([][]uint8, error) {
	counts := make([][]uint8, len(filters))
	for i := range counts {
		counts[i] = make([]uint8, len(numbers))
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	var searches []search
	for _, g := range s.catalog.contactSegments() {
		countedIn, wanted := make([][][]uint8, len(g.cohorts)), false
		for i, c := range g.cohorts {
			for f, passes := range filters {
				if c.entries > 0 && passes(c.Contact) {
					countedIn[i], wanted = append(countedIn[i], counts[f]), true
				}
			}
		}
		if wanted {
			searches = append(searches, search{g, func(position, cohort int) {
				for _, count := range countedIn[cohort] {
					if count[position] < math.MaxUint8 {
						count[position]++
					}
				}
			}})
		}
	}
	err := s.lookUp(numbers, searches)
	return counts, err
}

// Contacts returns all contacts of one number, by day.
func (s *Store) Contacts(number uint64) ([]Contact, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var contacts []Contact
	var searches []search
	for _, g := range s.catalog.contactSegments() {
		searches = append(searches, search{g, func(_, cohort int) {
			if c := g.cohorts[cohort]; c.entries > 0 {
				contacts = append(contacts, c.Contact)
			}
		}})
	}
	err := s.lookUp([]uint64{number}, searches)
	slices.SortFunc(contacts, func(a, b Contact) int { return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Version, b.Version)) })
	return contacts, err
}

func (c *change) release(releases []Release) error {
	byList := map[list][]Release{}
	for _, r := range releases {
		byList[contactList(r.Day)] = append(byList[contactList(r.Day)], r)
	}
	for _, in := range slices.Sorted(maps.Keys(byList)) {
		if err := c.addReleases(in, byList[in]); err != nil {
			return err
		}
	}
	return nil
}

// free touches no table: it only empties cohorts.
func (c *change) free(versions []uint64) error {
	freed := func(co cohort) bool { return co.entries > 0 && slices.Contains(versions, co.Version) }
	for _, g := range c.next.contactSegments() {
		if !slices.ContainsFunc(g.cohorts, freed) {
			continue
		}
		changed := &segment{g.table, g.list, slices.Clone(g.cohorts)}
		for i, co := range changed.cohorts {
			if freed(co) {
				changed.cohorts[i].entries = 0
			}
		}
		if err := c.putSegment(changed); err != nil {
			return err
		}
	}
	return nil
}

// forget rewrites the segments that hold the contacts, so that no file keeps them.
func (c *change) forget(f Forget) error {
	meant := func(contact *Contact) bool { return f.Version == 0 || contact.Version == f.Version }
	for _, g := range c.next.contactSegments() {
		if !slices.ContainsFunc(g.cohorts, func(co cohort) bool { return meant(&co.Contact) }) {
			continue
		}
		var holds atomic.Bool
		err := c.store.lookUp(f.Numbers, []search{{g, func(_, cohort int) {
			if meant(&g.cohorts[cohort].Contact) {
				holds.Store(true)
			}
		}}})
		if rest := f.Numbers; err == nil && holds.Load() {
			err = c.rewrite([]*segment{g}, func(number uint64, contact *Contact) bool {
				for len(rest) > 0 && rest[0] < number {
					rest = rest[1:]
				}
				return len(rest) > 0 && rest[0] == number && meant(contact)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
