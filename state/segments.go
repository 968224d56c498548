package state

import (
	"cmp"
	"errors"
	"maps"
	"math/bits"
	"slices"

	"github.com/cockroachdb/pebble/sstable"
)

const maxNumber = 1<<50 - 1 // above any of 15 digits

// addSegment writes a new segment with an entry group for each of contacts. source must give the entries in ascending order.
func (c *change) addSegment(in list, contacts []Contact, source func(add func(run) error) error) error {
	g := &segment{list: in, groups: make([]entryGroup, len(contacts))}
	for i, contact := range contacts {
		g.groups[i].Contact = contact
	}
	var err error
	g.table, err = c.addTable(func(table uint64, out *sstable.Writer) error {
		writer := blockWriter{table: table, out: out, groupBits: g.groupBits()}
		err := source(func(entries run) error {
			for _, group := range entries.groups {
				g.groups[group].entries++
			}
			return writer.add(entries)
		})
		return errors.Join(err, writer.finish())
	})
	if err != nil {
		return err
	}
	return c.putSegment(g)
}

func (c *change) addReleases(in list, releases []Release) error {
	if len(releases) > maxCursors {
		return errors.Join(c.addReleases(in, releases[:maxCursors]), c.addReleases(in, releases[maxCursors:]))
	}
	var contacts []Contact
	var cursors []*cursor
	for _, r := range releases {
		for i, number := range r.Numbers {
			if number > maxNumber || i > 0 && number <= r.Numbers[i-1] {
				return errors.New("the numbers of a delta must be phone numbers, in strictly ascending order")
			}
		}
		if len(r.Numbers) > 0 {
			cursors = append(cursors, &cursor{numbers: r.Numbers, firstGroup: int32(len(contacts))})
			contacts = append(contacts, r.Contact)
		}
	}
	if len(contacts) == 0 {
		return nil
	}
	return c.addSegment(in, contacts, func(add func(run) error) error {
		if len(cursors) > 1 {
			return merge(cursors, add)
		}
		firstGroup := make([]int32, runSize)
		for numbers := range slices.Chunk(cursors[0].numbers, runSize) {
			if err := add(run{numbers, firstGroup[:len(numbers)]}); err != nil {
				return err
			}
		}
		return nil
	})
}

// rewrite replaces segments of one list with a single segment. It leaves out removed entries and, if omit is not nil, those it is true for.
func (c *change) rewrite(segments []*segment, omit func(number uint64, contact *Contact) bool) error {
	var contacts []Contact
	var renumbered []int32
	for _, g := range segments {
		for _, old := range g.groups {
			if old.entries == 0 {
				renumbered = append(renumbered, -1)
				continue
			}
			renumbered, contacts = append(renumbered, int32(len(contacts))), append(contacts, old.Contact)
		}
		if err := c.dropSegment(g); err != nil {
			return err
		}
	}
	return c.addSegment(segments[0].list, contacts, func(add func(run) error) error {
		return c.store.mergeSegments(segments, func(all run) error {
			kept := 0
			for i, number := range all.numbers {
				if group := renumbered[all.groups[i]]; group >= 0 && (omit == nil || !omit(number, &contacts[group])) {
					all.numbers[kept], all.groups[kept] = number, group
					kept++
				}
			}
			return add(run{all.numbers[:kept], all.groups[:kept]})
		})
	})
}

// Segments are merged eight at a time, with others of about their size. So a
// look-up meets a few dozen however many batches there are, and a contact is
// rewritten at most four times.
const (
	mergeBits  = 3
	mergeWidth = 1 << mergeBits
	smallBits  = 12      // all segments below this size are alike
	fullSize   = 1 << 24 // a merge of larger ones would hold up commits for too long
)

// Tidy merges small segments, which keeps look-ups quick. It changes no answer. Call it after [Store.Apply]. It usually has nothing to do.
func (s *Store) Tidy() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	for segments := s.catalog.dueMerge(); segments != nil; segments = s.catalog.dueMerge() {
		c := s.newChange()
		err := c.rewrite(segments, nil)
		if err == nil {
			err = c.commit()
		}
		c.close()
		if err != nil {
			return err
		}
	}
	return nil
}

func (c catalog) dueMerge() []*segment {
	type tier struct {
		list list
		size int
	}
	tiers := map[tier][]*segment{}
	for _, g := range c.inOrder() {
		if entries := g.entries(); entries < fullSize {
			t := tier{g.list, (bits.Len(uint(entries)>>smallBits) + mergeBits - 1) / mergeBits}
			tiers[t] = append(tiers[t], g)
			if len(tiers[t]) == mergeWidth {
				return tiers[t]
			}
		}
	}
	return nil
}

func (c catalog) inOrder() []*segment {
	return slices.SortedFunc(maps.Values(c.segments), func(a, b *segment) int { return cmp.Compare(a.table, b.table) })
}

func (c catalog) dndSegments() []*segment {
	return slices.DeleteFunc(c.inOrder(), func(g *segment) bool { return g.list != dndList })
}

func (c catalog) contactSegments() []*segment {
	return slices.DeleteFunc(c.inOrder(), func(g *segment) bool { return g.list == dndList })
}
