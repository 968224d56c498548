package state

import (
	"bytes"
	"errors"
	"slices"
)

// Verify reads the whole database from the disk. It compares the contacts and the DND list with their stored counts,
// and the indexes with the batches. It reads a copy, so commits continue. [VerifyFile] checks a stored file.
func (s *Store) Verify() error {
	version, err := s.folder.readFormat()
	if err == nil && version != formatVersion {
		return damagef("its file named %s is missing or has changed", formatFile)
	} else if err != nil {
		return err
	}
	if _, err := s.folder.readWitness(version); err != nil {
		return err
	}
	return s.withCopy(false, (*Store).verifyDatabase)
}

// verifyDatabase is for a store that does not change.
func (s *Store) verifyDatabase() error {
	return untilError(
		func() error { return scanKeys(s.db, nil, nil, func(_, _ []byte) error { return nil }) }, // Pebble checks each block
		func() error { return each(s.catalog.inOrder(), s.verifySegment) },
		s.verifyDND,
		s.verifyIndexes,
	)
}

func (s *Store) verifySegment(g *segment) error {
	found := make([]int, 1<<g.groupBits())
	err := s.walkSegments([]*segment{g}, func(_ uint64, group int32) error {
		found[group]++
		return nil
	})
	if err != nil {
		return err
	}
	for i, c := range g.groups {
		if c.entries > 0 && found[i] != c.entries {
			return damagef("commit %d has %d numbers, and should have %d", c.Version, found[i], c.entries)
		}
	}
	return nil
}

func (s *Store) verifyDND() error {
	listed := 0
	err := s.EachDNDEntry(func(DNDEntry) error {
		listed++
		return nil
	})
	if err == nil && listed != s.catalog.DNDEntries {
		return damagef("the DND list has %d entries, and should have %d", listed, s.catalog.DNDEntries)
	}
	return err
}

func (s *Store) verifyIndexes() error {
	batches, err := s.Batches()
	if err != nil {
		return err
	}
	open := slices.DeleteFunc(slices.Clone(batches), func(b Batch) bool { return !b.Open })
	return errors.Join(s.verifyIndex(orderKey, batches), s.verifyIndex(openKey, open))
}

func (s *Store) verifyIndex(index keyKind, batches []Batch) error {
	var want, found [][]byte
	for _, b := range batches {
		want = append(want, indexKey(index, b)[1:])
	}
	slices.SortFunc(want, bytes.Compare)
	err := scanRecords(s.db, index, func(name, _ []byte) error {
		found = append(found, slices.Clone(name))
		return nil
	})
	if err == nil && !slices.EqualFunc(want, found, bytes.Equal) {
		return damagef("an index does not match the batches")
	}
	return err
}

// VerifyFile checks all of a batch's stored file against its checksum.
func VerifyFile(batch Batch, file File) error {
	_, err := computeChecksums(batch, file, file.Size())
	return err
}
