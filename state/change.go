package state

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"math"

	"github.com/cockroachdb/pebble"
)

// A change is a commit that is being prepared.
//
// Large data is written first, where nothing refers to it: the stored file under the next Seq, and new tables under
// ids from the head's NextTable on. Then one synced write of records advances the head, which makes all of that part
// of the state. So a crash before that write leaves only data beyond the head, and sweep can find it without a list.
//
// The same write lists the data that the commit makes obsolete as trash, which is removed afterwards.
// After a crash in between, sweep finishes that list.
type change struct {
	store  *Store
	next   catalog
	write  *pebble.Batch
	tables []string // in the spool, to be ingested
}

// newChange starts a change. The caller must hold s.writing.
func (s *Store) newChange() *change {
	next := s.catalog
	next.segments = maps.Clone(next.segments)
	return &change{store: s, next: next, write: s.db.NewBatch()}
}

func (c *change) commit() error {
	s := c.store
	if err := errors.Join(s.folder.checkRoom(), setJSON(c.write, headKey.named(""), c.next.head)); err != nil {
		return err
	}
	if len(c.tables) > 0 {
		// An earlier change that failed may have ingested tables under these ids.
		if err := s.dropUncommittedTables(); err != nil {
			return err
		}
		if err := s.db.Ingest(c.tables); err != nil {
			return err
		}
	}
	s.mu.Lock()
	err := c.write.Commit(pebble.Sync)
	if err == nil {
		s.catalog = c.next
	}
	s.mu.Unlock()
	if err == nil {
		s.emptyTrash()
	}
	return err
}

func (c *change) close() {
	_ = c.write.Close()
	for _, path := range c.tables {
		_ = c.store.folder.fs.Remove(path) // already gone if it was ingested
	}
}

// sweep removes what a crash left.
func (s *Store) sweep() error {
	s.emptyTrash()
	return errors.Join(s.removeStored(s.catalog.Seq+1), s.dropUncommittedTables())
}

// emptyTrash only logs a failure: the commit has succeeded, and the list stays for the next attempt.
func (s *Store) emptyTrash() {
	if err := s.removeTrash(); err != nil {
		slog.Warn("old data in the state folder could not be removed yet", "error", err)
	}
}

func (s *Store) removeTrash() error {
	empty := func(kind keyKind, remove func(uint64) error) error {
		return scanRecords(s.db, kind, func(name, _ []byte) error {
			id := binary.BigEndian.Uint64(name)
			if err := remove(id); err != nil {
				return err
			}
			return s.db.Delete(kind.numbered(id), pebble.NoSync)
		})
	}
	dropTable := func(table uint64) error { return s.dropTables(table, table+1) }
	return errors.Join(empty(trashFileKey, s.removeStored), empty(trashTableKey, dropTable))
}

func (s *Store) removeStored(file uint64) error {
	if err := s.folder.fs.Remove(s.folder.storedPath(file)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return s.folder.syncFolder(s.folder.join(filesFolder))
}

func (s *Store) dropUncommittedTables() error {
	return s.dropTables(s.catalog.NextTable, math.MaxUint64)
}
