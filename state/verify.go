package state

import (
	"fmt"
	"hash/crc32"
	"io"
)

// Verify reads every contact and DND change, and compares them with the state's stored counts.
func (s *Store) Verify() error {
	s.mu.RLock()
	segments := s.catalog.inOrder()
	s.mu.RUnlock()
	if err := each(segments, s.verifySegment); err != nil {
		return err
	}
	listed, counted := 0, 0
	err := s.EachDNDEntry(func(DNDEntry) error {
		listed, counted = listed+1, s.catalog.DNDEntries
		return nil
	})
	if err == nil && listed != counted {
		return fmt.Errorf("the DND list has %d entries, and should have %d: %w", listed, counted, errDamaged)
	}
	return err
}

// verifySegment locks for one segment only, so commits can run in between. It skips a segment that has been merged since.
func (s *Store) verifySegment(g *segment) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	g = s.catalog.segments[g.table]
	if g == nil {
		return nil
	}
	found := make([]int, 1<<g.groupBits())
	err := s.walkSegments([]*segment{g}, func(_ uint64, group int32) error {
		found[group]++
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w: %w", err, errDamaged)
	}
	for i, c := range g.groups {
		if c.entries > 0 && found[i] != c.entries {
			return fmt.Errorf("commit %d has %d numbers, and should have %d: %w", c.Version, found[i], c.entries, errDamaged)
		}
	}
	return nil
}

// VerifyFile checks a batch's stored file against its checksum.
func VerifyFile(batch Batch, file File) error {
	sum := crc32.New(castagnoli())
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(file, 0, file.Size()), make([]byte, 256<<10)); err != nil {
		return err
	} else if sum.Sum32() != batch.Checksum {
		return fmt.Errorf("the stored file %s has changed since it was written", storedName(batch.File))
	}
	return nil
}
