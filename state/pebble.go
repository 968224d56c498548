package state

import (
	"fmt"
	"log/slog"
	"math"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"
)

// The names of Pebble's files.
const (
	pebbleLockFile = "LOCK"
	tableSuffix    = ".sst"
	logSuffix      = ".log"
)

func pebbleOptions(fs vfs.FS, fatal func(error)) *pebble.Options {
	return &pebble.Options{
		FS:                 fs,
		FormatMajorVersion: pebble.FormatPrePebblev1MarkedCompacted,
		// Numbers are ingested as tables, so only short records pass through the log.
		MemTableSize: 1 << 20,
		// A stalled write would wait for as long as a flush or a compaction fails. Commits are synced one at a time, which is limit enough.
		MemTableStopWritesThreshold: math.MaxInt16,
		L0StopWritesThreshold:       math.MaxInt16,
		Logger:                      pebbleLogger{fatal},
		Cleaner:                     deleteOnlyCleaner{},
	}
}

// openForWriting recovers from a crash, which replaces the logs and the manifest. So check the folder first.
func (s *Store) openForWriting(fatal func(error)) error {
	guard := &compactionGuard{FS: s.reserved.fs, db: s.folder.join(dbFolder)}
	options := pebbleOptions(guard, fatal)
	options.ErrorIfNotExists = !s.created
	if s.options.CacheBytes > 0 {
		options.Cache = pebble.NewCache(s.options.CacheBytes)
		defer options.Cache.Unref() // the database keeps its own reference
	}
	options.EventListener = &pebble.EventListener{
		CompactionBegin: guard.onBegin,
		CompactionEnd:   guard.onEnd,
		TableCreated:    guard.onTableCreated,
		FlushEnd:        s.background.onFlushEnd,
		BackgroundError: s.background.onError,
		WALCreated: func(info pebble.WALCreateInfo) {
			if info.Err != nil { // Pebble would panic with its locks held, and an HTTP server would recover from that
				options.Logger.Fatalf("%v", info.Err)
			}
		},
	}
	return s.openDB(options)
}

func (s *Store) openDB(options *pebble.Options) (err error) {
	s.db, err = pebble.Open(s.folder.join(dbFolder), options)
	s.keys = s.db
	return err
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

// A deleteOnlyCleaner deletes Pebble's old files, and stops Pebble from recycling logs, which would leave old records in them. Pebble
// turns recycling off only for an archiving cleaner. So one is embedded a level deeper, where DeleteCleaner hides its Clean method.
type deleteOnlyCleaner struct {
	pebble.DeleteCleaner
	archiver
}

type archiver struct{ pebble.ArchiveCleaner }
