package state

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// Scrub returns once no file in the folder holds removed or overwritten data.
func (s *Store) Scrub(ctx context.Context) error {
	defer s.background.skipPauses()()
	oldLogs, err := s.compactRecords()
	if err != nil {
		return err
	}
	// Pebble deletes files in the background, and only when their last reader has closed them.
	for start, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, time.Second) {
		time.Sleep(pause)
		switch stale, err := s.hasStaleFiles(oldLogs); {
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
		if err := s.flush(); err != nil {
			return err
		}
	}
}

// compactRecords returns the names of the logs that it has made obsolete.
func (s *Store) compactRecords() (oldLogs []string, _ error) {
	s.fetching.Lock() // the spool may have a copy of a file that has been dropped
	defer s.fetching.Unlock()
	s.emptying.Lock()
	defer s.emptying.Unlock()
	s.writing.Lock()
	defer s.writing.Unlock()
	names, err := s.folder.fs.List(s.folder.join(dbFolder))
	if err != nil {
		return nil, err
	}
	oldLogs = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, logSuffix) })
	compact := func() error { return asDamage(s.db.Compact([]byte{0}, []byte{byte(tableKey)}, false)) }
	return oldLogs, untilError(s.removeTrash, s.dropUncommittedTables, s.flush, compact)
}

// hasStaleFiles lists the folder, because Pebble's own count of obsolete tables can be wrong.
func (s *Store) hasStaleFiles(oldLogs []string) (bool, error) {
	names, err := s.folder.fs.List(s.folder.join(dbFolder))
	if err != nil {
		return false, err
	}
	levels, err := s.db.SSTables()
	if err != nil {
		return false, err
	}
	live := map[string]bool{}
	for _, table := range slices.Concat(levels...) {
		live[table.BackingSSTNum.String()+tableSuffix] = true
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.HasSuffix(name, tableSuffix) && !live[name] || slices.Contains(oldLogs, name)
	}), nil
}
