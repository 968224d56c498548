package state

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/sstable"
)

// A number is a phone number, which has up to 50 bits, or the hash of a person, which is above those.
const (
	numberBits = 54
	maxNumber  = 1<<numberBits - 1
)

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
				return errors.New("the numbers of a delta must be phone numbers or persons, in strictly ascending order")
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
		return c.from.mergeSegments(segments, func(all run) error {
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

func (c catalog) inOrder() []*segment {
	return slices.SortedFunc(maps.Values(c.segments), func(a, b *segment) int { return cmp.Compare(a.table, b.table) })
}

func (c catalog) segmentsOf(lists ...list) []*segment {
	return slices.DeleteFunc(c.inOrder(), func(g *segment) bool { return !slices.Contains(lists, g.list) })
}

func (c catalog) dndSegments() []*segment { return c.segmentsOf(dndList) }

func (c catalog) dndAndListingSegments() []*segment { return c.segmentsOf(dndList, listingList) }

func (c catalog) contactSegments() []*segment {
	return slices.DeleteFunc(c.inOrder(), func(g *segment) bool { return g.list == dndList || g.list == listingList })
}
