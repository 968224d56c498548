package state

import (
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"math"

	"github.com/cockroachdb/pebble"
)

// A change is a commit that is being prepared.
//
// Large data is written first, where nothing refers to it: the stored file under the next Seq, and new tables under
// the head's MergeTable or under ids from its NextTable on. Then one synced write of records advances the head, which makes
// all of that part of the state. So a crash before that write leaves only data that sweep can find without a list.
// The witness then records the commit, and only after that is it acknowledged.
//
// The write of records also lists the data that the commit makes obsolete as trash, which is removed afterwards.
// After a crash in between, sweep finishes that list.
type change struct {
	store  *Store
	from   reader // for the segments that it rewrites
	next   catalog
	write  *pebble.Batch
	tables []string // in the spool, to be ingested
}

// newChange starts a change. The caller must hold s.writing.
func (s *Store) newChange() *change {
	return &change{store: s, from: s.reader, next: s.catalog.clone(), write: s.db.NewBatch()}
}

func (c catalog) clone() catalog { return catalog{c.head, maps.Clone(c.segments)} }

// commit needs s.writing to be held. Empty the trash after releasing that.
func (c *change) commit() error { return untilError(c.ingest, c.writeRecords) }

// ingest is the part of a commit that may fail for lack of space. It changes no answer.
func (c *change) ingest() error {
	const headSize = 512
	s := c.store
	if err := s.checkWritable(c.write.Len() + headSize); err != nil || len(c.tables) == 0 {
		return err
	}
	defer s.background.skipPauses()()
	// An earlier change that failed may have ingested tables under these ids.
	if err := s.dropUncommittedTables(); err != nil {
		return err
	}
	return asDamage(s.db.Ingest(c.tables))
}

func (c *change) writeRecords() error {
	s := c.store
	if err := writeHead(c.write, &c.next.head); err != nil {
		return err
	}
	defer s.background.skipPauses()()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := c.write.Commit(pebble.Sync); err != nil {
		return err
	}
	s.catalog = c.next
	s.acknowledge()
	return nil
}

// acknowledge only logs a failure, because the commit has taken effect. The next one writes the witness again.
func (s *Store) acknowledge() {
	if err := s.folder.writeWitness(s.catalog.Commits); err != nil {
		slog.Warn("the state's witness file could not be written", "error", err)
	}
}

func setJSON(write *pebble.Batch, key []byte, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return write.Set(key, data, nil)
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
	return errors.Join(s.folder.removeStored(s.catalog.Seq+1), s.dropUncommittedTables())
}

func (s *Store) dropUncommittedTables() error {
	return errors.Join(s.dropTables(s.catalog.MergeTable, s.catalog.MergeTable+1), s.dropTables(s.catalog.NextTable, math.MaxUint64))
}
