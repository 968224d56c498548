package state

import (
	"errors"
	"sync"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/sstable"
	"github.com/cockroachdb/pebble/vfs"
)

// A compactionGuard is a file system that fails a compaction whose inputs are damaged.
//
// If the first block of an input fails its checksum, Pebble v1.1.5 skips that block (sstable.compactionIterator.First).
// The output then lacks those records, and has valid checksums. No listener can stop a compaction, so the guard
// reads the inputs when the first output is created, and fails the writes to that output.
type compactionGuard struct {
	vfs.FS
	db string // the folder

	inputs  sync.Map // by job, until they are checked: []pebble.LevelInfo
	refused sync.Map // by an output's path, until it is closed: error
}

func (g *compactionGuard) onBegin(info pebble.CompactionInfo) { g.inputs.Store(info.JobID, info.Input) }

func (g *compactionGuard) onEnd(info pebble.CompactionInfo) { g.inputs.Delete(info.JobID) }

func (g *compactionGuard) onTableCreated(info pebble.TableCreateInfo) {
	levels, found := g.inputs.LoadAndDelete(info.JobID)
	if !found {
		return
	}
	err := each(levels.([]pebble.LevelInfo), func(level pebble.LevelInfo) error { return each(level.Tables, g.checkInput) })
	if err != nil {
		g.refused.Store(info.Path, err)
	}
}

func (g *compactionGuard) checkInput(table pebble.TableInfo) error {
	file, err := g.Open(g.PathJoin(g.db, table.FileNum.String()+tableSuffix))
	if err != nil {
		return err
	}
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	blocks, err := sstable.NewReader(readable, sstable.ReaderOptions{})
	if err != nil {
		return err // it has closed the file
	}
	return errors.Join(blocks.ValidateBlockChecksums(), blocks.Close())
}

func (g *compactionGuard) Create(path string) (vfs.File, error) {
	file, err := g.FS.Create(path)
	if err != nil {
		return nil, err
	}
	return guardedFile{file, g, path}, nil
}

type guardedFile struct {
	vfs.File
	guard *compactionGuard
	path  string
}

func (f guardedFile) Write(p []byte) (int, error) {
	if err, found := f.guard.refused.Load(f.path); found {
		return 0, err.(error)
	}
	return f.File.Write(p)
}

func (f guardedFile) Close() error {
	f.guard.refused.Delete(f.path)
	return f.File.Close()
}
