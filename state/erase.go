package state

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble"
)

// eraseDND drops a number's changes, and any reason that no other number shares.
func (c *change) eraseDND(number uint64) error {
	history, err := c.store.DNDHistory(number)
	if err == nil {
		err = c.forgetIn(c.next.dndSegments(), Forget{Numbers: []uint64{number}})
	}
	if err != nil {
		return err
	}
	others := map[uint64]int{}
	for _, g := range c.next.dndSegments() {
		for _, co := range g.groups {
			others[co.Version] += co.entries
		}
	}
	return each(history, func(entry DNDEntry) error { return c.eraseReason(entry, others[entry.Seq] > 0) })
}

func (c *change) eraseReason(entry DNDEntry, shared bool) error {
	var record dndRecord
	key := dndChangeKey.numbered(entry.Seq)
	if _, err := getJSON(c.store.db, key, &record); err != nil {
		return err
	}
	if record.ReasonsTable != nil {
		old, reasons := *record.ReasonsTable, map[uint64]string{}
		err := scanKeys(c.store.db, entryKey(old, 1), entryKey(old, maxNumber+1), func(key, reason []byte) error {
			reasons[entryNumber(key)] = string(reason)
			return nil
		})
		delete(reasons, entry.Number)
		if err == nil && shared {
			*record.ReasonsTable, err = c.addReasons(reasons)
		}
		if err := errors.Join(err, c.write.Set(trashTableKey.numbered(old), nil, nil)); err != nil {
			return err
		}
	}
	if !shared {
		return c.write.Delete(key, nil)
	}
	return setJSON(c.write, key, record)
}

// Scrub returns once no file in the folder holds removed or overwritten data.
func (s *Store) Scrub(ctx context.Context) error {
	if err := s.compactRecords(); err != nil {
		return err
	}
	// An open reader keeps its files from being deleted, so wait for them.
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		s.db.TestOnlyWaitForCleaning() // Pebble has no other way to wait for its deletions
		switch stale, err := s.hasStaleTables(); {
		case err != nil:
			return err
		case !stale:
			return s.folder.syncFolder(s.folder.join(dbFolder))
		case ctx.Err() != nil:
			return ctx.Err()
		case time.Since(start) > 5*time.Minute:
			return errors.New("old files of the state are still being read: try again")
		}
		// Without a flush, a file may stay after its last reader has closed it.
		if err := s.db.Flush(); err != nil {
			return err
		}
	}
}

func (s *Store) compactRecords() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return untilError(s.removeTrash, s.db.Flush, func() error { return s.db.Compact([]byte{0}, []byte{byte(tableKey)}, false) })
}

// hasStaleTables lists the folder, because Pebble's own count of obsolete tables can be wrong.
func (s *Store) hasStaleTables() (bool, error) {
	names, listErr := s.folder.fs.List(s.folder.join(dbFolder))
	levels, err := s.db.SSTables()
	if err := cmp.Or(listErr, err); err != nil {
		return false, err
	}
	live := map[string]bool{}
	for _, table := range slices.Concat(levels...) {
		live[table.BackingSSTNum.String()+".sst"] = true
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".sst") && !live[name] }), nil
}

// A deleteOnlyCleaner deletes Pebble's old files, and stops Pebble from recycling logs, which would leave old records in them. Pebble
// turns recycling off only for an archiving cleaner. So one is embedded a level deeper, where DeleteCleaner hides its Clean method.
type deleteOnlyCleaner struct {
	pebble.DeleteCleaner
	archiver
}

type archiver struct{ pebble.ArchiveCleaner }
