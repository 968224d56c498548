package state

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/vfs"
)

// withCopy links the state's files into the spool, and calls use with that copy, which is open for reading.
// The copy shares no cache with s, so it shows what the disk holds. Only one made withFiles has stored files and parcels.
func (s *Store) withCopy(withFiles bool, use func(frozen *Store) error) error {
	into := folder{s.reserved.fs, s.spoolPath()}
	defer s.reserve.refill()
	defer into.fs.RemoveAll(into.path) //nolint:errcheck // or else the next Open does
	_ = s.flush()                      // it replaces a log that was damaged since it was written. Without it, the copy has the logs
	link := func() error { return nil }
	if withFiles {
		// Stored files never change, so commits wait only for the links to the newest.
		seq := s.Seq()
		if err := s.linkStored(into, seq); err != nil {
			return err
		}
		link = func() error { return s.linkNewest(into, seq) }
	}
	commits, err := s.checkpoint(into, link)
	s.emptyTrash() // a commit may have left it to us
	if err != nil {
		return err
	}
	frozen, err := openChecked(into, commits)
	if err != nil {
		return err
	}
	frozen.shared = s.shared
	return errors.Join(use(frozen), frozen.Close())
}

// checkpoint copies the database, and calls link before the next commit. It returns the number of commits.
func (s *Store) checkpoint(into folder, link func() error) (uint64, error) {
	s.emptying.Lock() // or else the copy could have a table that its trash no longer lists
	defer s.emptying.Unlock()
	s.writing.Lock()
	defer s.writing.Unlock()
	defer s.background.skipPauses()()
	if err := s.db.Checkpoint(into.join(dbFolder)); err != nil {
		return 0, asDamage(err)
	}
	return s.catalog.Commits, link()
}

// linkStored links the stored files of the deltas up to seq.
func (s *Store) linkStored(into folder, seq uint64) error {
	if err := into.create(filesFolder, parcelsFolder, spoolFolder); err != nil {
		return err
	}
	return s.linkFolder(into, filesFolder, func(name string) bool {
		file, err := strconv.ParseUint(strings.TrimSuffix(name, storedSuffix), 10, 64)
		return err == nil && file <= seq
	})
}

// linkNewest links the stored files of the deltas after seq, and the parcels. The caller must hold s.writing.
func (s *Store) linkNewest(into folder, seq uint64) error {
	for file := seq + 1; file <= s.catalog.Seq; file++ {
		if err := s.linkFile(into, filesFolder, storedName(file)); err != nil {
			return err
		}
	}
	return s.linkFolder(into, parcelsFolder, func(string) bool { return true })
}

func (s *Store) linkFolder(into folder, dir string, wanted func(name string) bool) error {
	names, err := into.fs.List(s.folder.join(dir))
	if err != nil {
		return err
	}
	return each(names, func(name string) error {
		if !wanted(name) {
			return nil
		}
		return s.linkFile(into, dir, name)
	})
}

// linkFile skips a file that is gone. Only the copy's records can say whether it is needed.
func (s *Store) linkFile(into folder, dir, name string) error {
	if err := vfs.LinkOrCopy(into.fs, s.folder.join(dir, name), into.join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
