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
}

type dndRecord struct {
	Time         time.Time `json:"time"`
	Reason       string    `json:"reason,omitempty"`
	ReasonsTable *uint64   `json:"reasons_table,omitempty"` // maps a number to its own reason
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
	var history []DNDEntry
	var searches []search
	for _, g := range s.catalog.dndSegments() {
		searches = append(searches, search{g, func(_, group int) {
			history = append(history, DNDEntry{Number: number, Until: g.groups[group].Day, Seq: g.groups[group].Version})
		}})
	}
	err := s.lookUp([]uint64{number}, searches)
	slices.SortFunc(history, func(a, b DNDEntry) int { return cmp.Compare(a.Seq, b.Seq) })
	records := map[uint64]dndRecord{}
	for i := range history {
		err = errors.Join(err, s.describe(&history[i], records))
	}
	return history, err
}

// EachDNDEntry visits the list in the order of its numbers. It shows the list as it was at the call, and holds up no commit.
func (s *Store) EachDNDEntry(visit func(DNDEntry) error) error {
	v, err := s.newView()
	if err != nil {
		return err
	}
	defer v.close()
	segments := v.catalog.dndSegments()
	var groups []entryGroup
	for _, g := range segments {
		groups = append(groups, g.groups...)
	}
	var latest DNDEntry
	records := map[uint64]dndRecord{}
	emit := func() error {
		if latest.Until == NotListed {
			return nil
		}
		if err := v.describe(&latest, records); err != nil {
			return err
		}
		return visit(latest)
	}
	err = v.walkSegments(segments, func(number uint64, group int32) (err error) {
		if number != latest.Number {
			err = emit()
			latest = DNDEntry{}
		}
		if c := groups[group]; c.Version > latest.Seq {
			latest = DNDEntry{Number: number, Until: c.Day, Seq: c.Version}
		}
		return err
	})
	if err != nil {
		return err
	}
	return emit()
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
	entry.Time, entry.Reason = record.Time, record.Reason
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
	releases := make([]Release, len(d.Groups))
	var listed, removed []uint64
	for i, g := range d.Groups {
		releases[i] = Release{Contact{Version: c.next.Seq, Day: g.Until}, g.Numbers}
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
	record := dndRecord{Time: at, Reason: d.Reason}
	if len(d.Reasons) > 0 {
		table, err := c.addReasons(d.Reasons)
		record.ReasonsTable = &table
		if err != nil {
			return err
		}
	}
	return setJSON(c.write, dndChangeKey.numbered(c.next.Seq), record)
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
