package state

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/cockroachdb/pebble/sstable"
)

// The values of Until that are not days.
const (
	NotListed arrow.Date32 = 0
	Forever   arrow.Date32 = math.MaxInt32
)

// A DNDChange sets the DND entries of numbers. Every change is kept, and a number's latest change is its current entry.
type DNDChange struct {
	// Groups have no number in common.
	Groups []DNDGroup `json:"groups"`
	// Reason is for the numbers that have none in Reasons.
	Reason  string            `json:"reason,omitempty"`
	Reasons map[uint64]string `json:"reasons,omitempty"`
	// Erase is a number in Groups whose earlier changes and reasons are deleted, or zero for none.
	Erase uint64 `json:"erase,omitempty"`

	// Listings say who asked for which day. If the change has Listings or an Import, Groups must be the entries
	// that follow from the listings in force. Otherwise each entry replaces its number's listings.
	Listings []ListingGroup `json:"listings,omitempty"`
	// Import is the import that this change is. If it is Undone, the change ends that import's listings.
	Import *DNDImport `json:"import,omitempty"`
}

// A DNDGroup lists numbers up to and including a day. [NotListed] removes them.
type DNDGroup struct {
	Until   arrow.Date32 `json:"until"`
	Numbers []uint64     `json:"numbers"`
}

// A DNDEntry is what one change said about one number.
type DNDEntry struct {
	Number uint64
	Until  arrow.Date32
	Reason string
	Time   time.Time
	Seq    uint64
	DNDOrigin
}

// A DNDOrigin names the import that a change belongs to. It is zero for other changes.
type DNDOrigin struct {
	Import string `json:"import,omitempty"`
	Source string `json:"source,omitempty"`
	Undo   bool   `json:"undo,omitempty"` // the change took the import back
}

type dndRecord struct {
	Time         time.Time `json:"time"`
	Reason       string    `json:"reason,omitempty"`
	ReasonsTable *uint64   `json:"reasons_table,omitempty"` // maps a number to its own reason
	DNDOrigin
}

// DNDEntries returns how many numbers are on the list, expired entries included.
func (s *Store) DNDEntries() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.catalog.DNDEntries
}

// DNDUntil returns the Until of each of the ascending numbers.
func (s *Store) DNDUntil(numbers []uint64) ([]arrow.Date32, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.dndUntil(numbers)
}

func (s *Store) dndUntil(numbers []uint64) ([]arrow.Date32, error) {
	// found first holds indexes into changes, where a greater index is a later change. At the end they are replaced by days.
	segments, changes := s.catalog.dndSegments(), []Contact{{Day: NotListed}}
	for _, g := range segments {
		for _, c := range g.groups {
			changes = append(changes, c.Contact)
		}
	}
	inCommitOrder := func(a, b Contact) int { return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.Day, b.Day)) }
	slices.SortFunc(changes, inCommitOrder)
	found := make([]arrow.Date32, len(numbers))
	clear(found) // fresh memory that is read before it is written faults twice
	var searches []search
	for _, g := range segments {
		ranks := make([]arrow.Date32, len(g.groups))
		for i, c := range g.groups {
			rank, _ := slices.BinarySearchFunc(changes, c.Contact, inCommitOrder)
			ranks[i] = arrow.Date32(rank)
		}
		searches = append(searches, search{g, func(position, group int) { found[position] = max(found[position], ranks[group]) }})
	}
	err := s.lookUp(numbers, searches)
	for i, rank := range found {
		found[i] = changes[rank].Day
	}
	return found, err
}

// DNDHistory returns the changes of one number's entry, in the order of their commits.
func (s *Store) DNDHistory(number uint64) ([]DNDEntry, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	history, err := s.historyIn(s.catalog.dndSegments(), number)
	if err != nil {
		return nil, err
	}
	return s.describeAll(number, history)
}

func (s *Store) describeAll(number uint64, listings []Listing) (entries []DNDEntry, err error) {
	records := map[uint64]dndRecord{}
	for i, l := range listings {
		entries = append(entries, DNDEntry{Number: number, Until: l.Until, Seq: l.Seq})
		err = errors.Join(err, s.describe(&entries[i], records))
	}
	return entries, err
}

// EachDNDEntry visits the list in the order of its numbers. Each entry has the time and the reason of its
// [Longest] listing. It shows the list as it was at the call, and holds up no commit.
func (s *Store) EachDNDEntry(visit func(DNDEntry) error) error {
	v, err := s.newView()
	if err != nil {
		return err
	}
	defer v.close()
	segments := v.catalog.dndAndListingSegments()
	listings, records := listingsOf(segments), map[uint64]dndRecord{}
	var current uint64
	var history, inForce []Listing
	emit := func() error {
		slices.SortFunc(history, bySeq)
		inForce = AppendInForce(inForce[:0], history)
		longest := Longest(inForce)
		if longest.Until != latestEntry(history) {
			return damagef("an entry of the DND list differs from its listings")
		} else if longest.Until == NotListed {
			return nil
		}
		entry := DNDEntry{Number: current, Until: longest.Until, Seq: longest.Seq}
		if err := v.describe(&entry, records); err != nil {
			return err
		}
		return visit(entry)
	}
	err = v.walkSegments(segments, func(number uint64, group int32) (err error) {
		if number != current {
			err = emit()
			current, history = number, history[:0]
		}
		history = append(history, listings[group])
		return err
	})
	if err != nil {
		return err
	}
	return emit()
}

// latestEntry returns the day that an audit sees.
func latestEntry(history []Listing) arrow.Date32 {
	for _, l := range slices.Backward(history) {
		if l.Kind == ListingSet || l.Kind == derivedEntry {
			return l.Until
		}
	}
	return NotListed
}

// describe adds an entry's time and reason. records caches the changes that were already read.
func (r reader) describe(entry *DNDEntry, records map[uint64]dndRecord) error {
	record, known := records[entry.Seq]
	if !known {
		var read dndRecord
		if found, err := getJSON(r.keys, dndChangeKey.numbered(entry.Seq), &read); err != nil || !found {
			return cmp.Or(err, errDamaged)
		}
		record, records[entry.Seq] = read, read
	}
	entry.Time, entry.Reason, entry.DNDOrigin = record.Time, record.Reason, record.DNDOrigin
	if record.ReasonsTable == nil {
		return nil
	}
	_, err := get(r.keys, entryKey(*record.ReasonsTable, entry.Number), func(reason []byte) error {
		entry.Reason = string(reason)
		return nil
	})
	return err
}

func (c *change) changeDND(d DNDChange, at time.Time) error {
	if d.Erase != 0 {
		if err := c.eraseDND(d.Erase); err != nil {
			return err
		}
	}
	record, kind := dndRecord{Time: at, Reason: d.Reason}, ListingSet
	if d.Import != nil || len(d.Listings) > 0 {
		kind = derivedEntry
	}
	if d.Import != nil {
		record.DNDOrigin = DNDOrigin{d.Import.ID, d.Import.Source, d.Import.Undone}
		if err := c.putImport(*d.Import); err != nil {
			return err
		}
	}
	if len(d.Groups) == 0 && len(d.Listings) == 0 {
		return nil // no number leads to its reason, so no erasure could delete that
	}
	if err := c.addListings(record.Source, d.Listings); err != nil {
		return err
	}
	if err := c.addEntries(kind, d.Groups); err != nil {
		return err
	}
	if len(d.Reasons) > 0 {
		table, err := c.addReasons(d.Reasons)
		if err != nil {
			return err
		}
		record.ReasonsTable = &table
	}
	return setJSON(c.write, dndChangeKey.numbered(c.next.Seq), record)
}

func (c *change) addEntries(kind ListingKind, groups []DNDGroup) error {
	releases := make([]Release, len(groups))
	var listed, removed []uint64
	for i, g := range groups {
		releases[i] = Release{Contact{Version: c.next.Seq, Day: g.Until, Outcome: Outcome(kind)}, g.Numbers}
		if g.Until == NotListed {
			removed = append(removed, g.Numbers...)
		} else {
			listed = append(listed, g.Numbers...)
		}
	}
	if err := c.addReleases(dndList, releases); err != nil {
		return err
	}
	touched := slices.Concat(listed, removed)
	slices.Sort(touched)
	before, err := c.store.dndUntil(touched)
	if err != nil {
		return err
	}
	c.next.DNDEntries += len(listed)
	for _, until := range before {
		if until != NotListed {
			c.next.DNDEntries--
		}
	}
	return nil
}

func (c *change) addReasons(reasons map[uint64]string) (uint64, error) {
	return c.addTable(func(table uint64, out *sstable.Writer) error {
		for _, number := range slices.Sorted(maps.Keys(reasons)) {
			if err := out.Set(entryKey(table, number), []byte(reasons[number])); err != nil {
				return err
			}
		}
		return nil
	})
}
