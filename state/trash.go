package state

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"log/slog"

	"github.com/cockroachdb/pebble"
)

// emptyTrash holds up no commit, and leaves the work to whoever is at it already. It only logs a failure:
// the commit has succeeded, and the list stays for the next attempt.
func (s *Store) emptyTrash() {
	if !s.emptying.TryLock() {
		return
	}
	defer s.emptying.Unlock()
	if err := s.removeTrash(); err != nil {
		slog.Warn("old data in the state folder could not be removed yet", "error", err)
	}
}

// removeTrash continues until it finds none, so it also removes what commits add meanwhile. The caller must hold s.emptying.
func (s *Store) removeTrash() error {
	defer s.background.skipPauses()()
	dropTable := func(table uint64) error { return s.dropTables(table, table+1) }
	for {
		files, fileErr := s.removeListed(trashFileKey, s.folder.removeStored)
		tables, tableErr := s.removeListed(trashTableKey, dropTable)
		if err := errors.Join(fileErr, tableErr); err != nil || files+tables == 0 {
			return err
		}
	}
}

func (s *Store) removeListed(kind keyKind, remove func(id uint64) error) (listed int, _ error) {
	var ids []uint64
	s.mu.RLock() // without it, we could see a commit that is not yet durable
	err := scanRecords(s.db, kind, func(name, _ []byte) error {
		ids = append(ids, binary.BigEndian.Uint64(name))
		return nil
	})
	s.mu.RUnlock()
	if err != nil {
		return 0, err
	}
	return len(ids), each(ids, func(id uint64) error {
		if err := remove(id); err != nil {
			return err
		}
		return s.db.Delete(kind.numbered(id), pebble.NoSync)
	})
}

func (f folder) removeStored(file uint64) error {
	if err := f.fs.Remove(f.storedPath(file)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return f.syncFolder(f.join(filesFolder))
}
