package state

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"
)

// CountContacts returns, for each filter and each of the ascending numbers, how many contacts pass the filter, up to 255. A
// filter is called once for each release. Segments in which no release passes are not read. Only contacts whose [Outcome.Counts] do.
func (s *Store) CountContacts(numbers []uint64, filters ...func(Contact) bool) ([][]uint8, error) {
	counts := make([][]uint8, len(filters))
	for i := range counts {
		counts[i] = make([]uint8, len(numbers))
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	var searches []search
	for _, g := range s.catalog.contactSegments() {
		countedIn, wanted := make([][][]uint8, len(g.groups)), false
		for i, c := range g.groups {
			for f, passes := range filters {
				if c.entries > 0 && c.Outcome.Counts() && passes(c.Contact) {
					countedIn[i], wanted = append(countedIn[i], counts[f]), true
				}
			}
		}
		if wanted {
			searches = append(searches, search{g, func(position, group int) {
				for _, count := range countedIn[group] {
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

// EachContact visits the contacts of the ascending numbers, one at a time and in any order. It reads
// only those for which wanted is true. visit must not use the store.
func (s *Store) EachContact(numbers []uint64, wanted func(Contact) bool, visit func(position int, c Contact)) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var visiting sync.Mutex
	var searches []search
	for _, g := range s.catalog.contactSegments() {
		passes := make([]bool, len(g.groups))
		for i, c := range g.groups {
			passes[i] = c.entries > 0 && wanted(c.Contact)
		}
		if slices.Contains(passes, true) {
			searches = append(searches, search{g, func(position, group int) {
				if passes[group] {
					visiting.Lock()
					defer visiting.Unlock()
					visit(position, g.groups[group].Contact)
				}
			}})
		}
	}
	return s.lookUp(numbers, searches)
}

// Contacts returns all contacts of one number, by day.
func (s *Store) Contacts(number uint64) (contacts []Contact, _ error) {
	err := s.EachContact([]uint64{number}, func(Contact) bool { return true }, func(_ int, c Contact) { contacts = append(contacts, c) })
	slices.SortFunc(contacts, func(a, b Contact) int { return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Version, b.Version)) })
	return contacts, err
}

// Cohorts returns each distinct contact, with the count of phone numbers that have it.
func (s *Store) Cohorts() map[Contact]int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	sizes := map[Contact]int{}
	for _, g := range s.catalog.contactSegments() {
		for _, c := range g.groups {
			if c.entries > 0 {
				sizes[c.Contact] += c.entries
			}
		}
	}
	return sizes
}

// LastPurged returns the latest day of any contact that [Delta.PurgeBefore] has removed, or zero.
func (s *Store) LastPurged() arrow.Date32 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.catalog.LastPurged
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

// free removes contacts without rewriting a table. It only sets their entry groups' counts to zero.
func (c *change) free(versions []uint64, purgeBefore arrow.Date32) error {
	freed := func(co entryGroup) bool {
		return co.entries > 0 && (co.Day < purgeBefore || slices.Contains(versions, co.Version))
	}
	for _, g := range c.next.contactSegments() {
		if !slices.ContainsFunc(g.groups, freed) {
			continue
		}
		changed := &segment{g.table, g.list, slices.Clone(g.groups)}
		for i, co := range changed.groups {
			if !freed(co) {
				continue
			}
			changed.groups[i].entries = 0
			if co.Day < purgeBefore {
				c.next.LastPurged = max(c.next.LastPurged, co.Day)
			}
		}
		if err := c.putSegment(changed); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) forget(f Forget) error { return c.forgetIn(c.next.contactSegments(), f) }

// forgetIn rewrites the segments that hold the entries, so that no file keeps them.
func (c *change) forgetIn(segments []*segment, f Forget) error {
	meant := func(contact *Contact) bool { return f.Version == 0 || contact.Version == f.Version }
	for _, g := range segments {
		if !slices.ContainsFunc(g.groups, func(co entryGroup) bool { return meant(&co.Contact) }) {
			continue
		}
		var holds atomic.Bool
		err := c.store.lookUp(f.Numbers, []search{{g, func(_, group int) {
			if meant(&g.groups[group].Contact) {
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
