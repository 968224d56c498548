package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"
)

// Options adjust [Open]. The zero value is a state folder on disk.
type Options struct {
	// FS replaces the disk. The caller must then ensure that the folder has only one owner.
	FS vfs.FS
	// Fatal is called when a commit can be neither finished nor rolled back. It must end the process, and
	// the next Open recovers. The default is to panic.
	Fatal func(error)
}

// A Store is an open state folder. It is safe for concurrent use.
type Store struct {
	folder  folder
	owner   io.Closer
	db      *pebble.DB
	created bool
	spooled atomic.Uint64

	writing sync.Mutex // held while a change is prepared and committed
	// mu is held for a whole look-up, so no table is dropped under a reader.
	mu      sync.RWMutex
	catalog catalog
}

// Open takes ownership of the state folder at path, and creates it if needed.
// It returns [ErrBusy] if another process owns it.
func Open(path string, options Options) (_ *Store, err error) {
	s := &Store{folder: folder{options.FS, path}, owner: io.NopCloser(nil)}
	if options.FS == nil {
		s.folder.fs = vfs.Default
		if s.owner, err = lockFolder(path); err != nil {
			return nil, err
		}
	}
	defer func() {
		if err != nil {
			_ = s.Close()
			err = fmt.Errorf("cannot open the state folder %s: %w", path, err)
		}
	}()
	version, err := s.folder.prepare()
	if err != nil {
		return nil, err
	}
	s.created = version == 0
	if s.db, err = pebble.Open(s.folder.join(dbFolder), pebbleOptions(s.folder.fs, s.created, options.Fatal)); err != nil {
		return nil, err
	}
	if version < formatVersion {
		if err = s.upgrade(version); err != nil {
			return nil, err
		}
	}
	if s.catalog, err = loadCatalog(s.db); err != nil {
		return nil, err
	}
	return s, s.sweep()
}

func pebbleOptions(fs vfs.FS, create bool, fatal func(error)) *pebble.Options {
	return &pebble.Options{
		FS:                 fs,
		ErrorIfNotExists:   !create,
		FormatMajorVersion: pebble.FormatPrePebblev1MarkedCompacted,
		// Numbers are ingested as tables, so only short records pass through the log.
		MemTableSize: 1 << 20,
		Logger:       pebbleLogger{fatal},
		Cleaner:      deleteOnlyCleaner{},
	}
}

type pebbleLogger struct{ fatal func(error) }

func (pebbleLogger) Infof(format string, args ...any) { slog.Debug(fmt.Sprintf(format, args...)) }

func (l pebbleLogger) Fatalf(format string, args ...any) {
	err := fmt.Errorf("the state cannot be written (%s): check that its disk has free space, and try again", fmt.Sprintf(format, args...))
	if l.fatal != nil {
		l.fatal(err)
	}
	panic(err)
}

// Created reports whether Open made a new, empty state.
func (s *Store) Created() bool { return s.created }

// Seq returns the number of the last delta that was applied.
func (s *Store) Seq() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.catalog.Seq
}

// Close releases the folder. No other call may be in progress.
func (s *Store) Close() error {
	var err error
	if s.db != nil {
		err = s.db.Close()
	}
	return errors.Join(err, s.owner.Close())
}

func get(db pebble.Reader, key []byte, read func(value []byte) error) (found bool, err error) {
	value, closer, err := db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer closer.Close()
	return true, read(value)
}

func getJSON(db pebble.Reader, key []byte, into any) (found bool, err error) {
	return get(db, key, func(value []byte) error { return json.Unmarshal(value, into) })
}

func setJSON(write *pebble.Batch, key []byte, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return write.Set(key, data, nil)
}

// readRecords returns the records of one kind whose names start with prefix, by name.
func readRecords(db pebble.Reader, kind keyKind, prefix string) (map[string]json.RawMessage, error) {
	records := map[string]json.RawMessage{}
	err := scanKeys(db, kind.named(prefix), kind.named(prefix+"\xff"), func(key, value []byte) error {
		records[string(key[1:])] = append(json.RawMessage(nil), value...)
		return nil
	})
	return records, err
}

// scanRecords visits the records of one kind in the order of their keys.
func scanRecords(db pebble.Reader, kind keyKind, visit func(name, value []byte) error) error {
	return scanKeys(db, []byte{byte(kind)}, []byte{byte(kind) + 1}, func(key, value []byte) error { return visit(key[1:], value) })
}

func scanKeys(db pebble.Reader, from, before []byte, visit func(key, value []byte) error) error {
	records, err := db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: before})
	if err != nil {
		return err
	}
	for ok := records.First(); ok && err == nil; ok = records.Next() {
		err = visit(records.Key(), records.Value())
	}
	return errors.Join(err, records.Close())
}
