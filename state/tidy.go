package state

import (
	"math/bits"
	"slices"
)

// Segments are merged eight at a time, with others of about their size. So a
// look-up meets a few dozen however many batches there are, and a contact is
// rewritten at most four times.
const (
	mergeBits  = 3
	mergeWidth = 1 << mergeBits
	smallBits  = 12      // all segments below this size are alike
	fullSize   = 1 << 24 // moving or erasing a contact rewrites its segment, which must not hold up commits for long
)

// Tidy merges small segments, which keeps look-ups quick. It changes no answer. Call it after [Store.Apply]. It usually has nothing to do.
//
// Other calls continue during a merge, and wait only for its commit. If another Tidy is at work, or the disk is full, it returns at once.
func (s *Store) Tidy() error {
	if !s.merging.TryLock() {
		return nil
	}
	defer s.merging.Unlock()
	for s.isMergeDue() {
		if err := s.mergeDue(); err != nil {
			return err
		}
		s.emptyTrash()
	}
	return nil
}

func (s *Store) isMergeDue() bool {
	s.mu.RLock()
	c := s.catalog
	s.mu.RUnlock()
	return c.dueMerge() != nil && s.background.flushFailure() == nil && s.reserve.checkBulk() == nil
}

// mergeDue writes the merged table from a view, without a lock. It drops that table if a commit has changed one of the segments meanwhile.
func (s *Store) mergeDue() error {
	v, err := s.newView()
	if err != nil {
		return err
	}
	segments, table := v.catalog.dueMerge(), v.catalog.MergeTable
	c := &change{store: s, from: v.reader, next: v.catalog.clone(), write: s.db.NewBatch()}
	defer v.close() // last, so that Scrub waits until the table has left the spool
	defer c.close()
	if segments == nil {
		return nil
	}
	c.next.NextTable = table
	if err := c.rewrite(segments, nil); err != nil {
		return err
	}
	if err := s.reserve.checkBulk(); err != nil {
		return err
	}
	merged := c.next.segments[table]

	s.writing.Lock()
	defer s.writing.Unlock()
	if slices.ContainsFunc(segments, func(g *segment) bool { return s.catalog.segments[g.table] != g }) {
		return nil
	}
	c.next = s.catalog.clone()
	for _, g := range segments {
		delete(c.next.segments, g.table)
	}
	c.next.segments[table] = merged
	c.next.reserveMergeTable()
	return c.commit()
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
