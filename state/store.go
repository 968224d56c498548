package state

import (
	"errors"
	"fmt"
	"io"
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
	// CacheBytes is how much of the DND list and the contacts stays in memory between look-ups. Zero means 8 MiB.
	CacheBytes int64
	// Node means that a cluster can fill the folder again. One whose rebuild was cut short then opens as an empty one.
	Node bool

	restoring bool // the caller is the restore that has not ended
}

// A Store is an open state folder. It is safe for concurrent use.
type Store struct {
	reader
	options  Options
	folder   folder
	reserved folder // the same, but its writes draw on the reserve
	owner    io.Closer
	db       *pebble.DB
	created  bool
	spooled  atomic.Uint64

	reserve    reserve
	background background

	// These are set only in a cluster, and term only on its leader.
	shared SharedFiles
	term   atomic.Pointer[Term]

	// The locks are taken in this order.
	fetching sync.Mutex // held while a stored file is fetched
	merging  sync.Mutex // held by the one Tidy that is at work
	emptying sync.Mutex // held while trash is removed
	writing  sync.Mutex // held while a delta is prepared, and for every commit
	// mu is held for a whole look-up, so no table is dropped under a reader.
	mu      sync.RWMutex
	catalog catalog
}

// Open takes ownership of the state folder at path, and creates it if needed.
// It returns [ErrBusy] if another process owns it. It refuses a folder that has lost a commit, and leaves that folder as it is.
func Open(path string, options Options) (_ *Store, err error) {
	s := &Store{options: options, folder: folder{options.FS, path}}
	if options.FS == nil {
		s.folder.fs = vfs.Default
		if s.owner, err = lockFolder(path); err != nil {
			return nil, err
		}
	}
	s.reserve.folder = s.folder
	s.reserved = folder{reserveFS{s.folder.fs, &s.reserve}, path}
	if err := s.open(); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("cannot open the state folder %s: %w", path, err)
	}
	return s, nil
}

func (s *Store) open() error {
	if !s.options.restoring && s.folder.isRestoring() {
		return errRestoreCutShort
	}
	if s.options.Node {
		if err := s.folder.forgetRebuild(); err != nil {
			return err
		}
	}
	defer s.background.skipPauses()()
	version, acknowledged, err := s.inspect()
	if err != nil {
		return err
	}
	s.created = version == 0
	s.reserve.refill()
	if err := s.reserved.prepare(); err != nil {
		return err
	}
	if err := s.openForWriting(s.options.Fatal); err != nil {
		return err
	}
	if s.catalog, err = loadCatalog(s.db); err != nil {
		return err
	}
	if s.created && s.catalog.Seq > 0 {
		return errNoFormat
	}
	if version < formatVersion {
		if err := s.upgrade(version); err != nil {
			return err
		}
	}
	if version < formatVersion || acknowledged < s.catalog.Commits { // answers will depend on the commit that a crash interrupted
		s.acknowledge()
	}
	if err := s.sweep(); err != nil {
		return err
	}
	_ = s.reserved.probe(s.spoolPath()) // on a full disk, this frees an inode for the owner's socket
	return nil
}

var errNoFormat = damagef("its file named %s is missing", formatFile)

// inspect checks the folder, and changes nothing. It returns the format's version, which is zero for a new folder, and the witness's count.
func (s *Store) inspect() (version int, acknowledged uint64, err error) {
	if version, err = s.folder.readFormat(); err != nil {
		return 0, 0, err
	}
	if acknowledged, err = s.folder.readWitness(version); err != nil {
		return 0, 0, err
	}
	if version == 0 && acknowledged > 0 {
		return 0, 0, errNoFormat
	} else if version == 0 {
		return 0, 0, s.folder.checkUnused()
	}
	checked, err := openChecked(s.folder, acknowledged)
	if err != nil {
		return 0, 0, err
	}
	return version, acknowledged, checked.Close()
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
	err := s.closeDB()
	if s.owner != nil {
		err = errors.Join(err, s.owner.Close())
	}
	return err
}

func (s *Store) closeDB() error {
	defer s.background.skipPauses()()
	if s.db == nil {
		return nil
	}
	return s.db.Close()
}
