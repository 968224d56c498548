package state

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// A snapshot is a backup of the database alone. A cluster has its stored files and parcels in the shared files.

// Snapshot checks the database, and writes a copy of it while commits continue. It returns the copy's offset and Seq.
func (s *Store) Snapshot(out io.Writer, now time.Time) (offset int64, seq uint64, _ error) {
	err := s.withCopy(false, func(frozen *Store) error {
		if err := frozen.verifyDatabase(); err != nil {
			return err
		}
		offset, seq = frozen.catalog.Member.Offset, frozen.catalog.Seq
		return frozen.writeArchive(out, nil, []string{dbFolder}, now)
	})
	return offset, seq, err
}

const rebuildingLine = "sluice state, being rebuilt\n"

var errRebuildCutShort = errors.New("it was being rebuilt from its cluster: start sluice serve with the cluster section")

// Rebuild replaces the whole state with a snapshot, and discards the draft. No other call may be in progress.
// If the snapshot is bad, nothing changes. After a crash, the folder opens as an empty one, but only with [Options.Node].
func (s *Store) Rebuild(ctx context.Context, snapshot *Draft) error {
	defer snapshot.Discard()
	backup, err := OpenBackup(snapshot, snapshot.Size())
	if err != nil {
		return err
	}
	unpacked := folder{s.folder.fs, s.spoolPath()}
	defer unpacked.fs.RemoveAll(unpacked.path) //nolint:errcheck // or else the next Open does
	if err := unpacked.unpackDatabase(ctx, backup); err != nil {
		return err
	}
	snapshot.Discard()

	f := s.folder
	if err := f.writeFormat(rebuildingLine); err != nil {
		return err
	}
	err = untilError(
		s.closeDB,
		f.wipe,
		func() error { return f.fs.Rename(unpacked.join(dbFolder), f.join(dbFolder)) },
		func() error { return f.createWitness(backup.commits) },
		func() error { return f.writeFormat(fmt.Sprintf(formatLine, backup.Format)) },
	)
	if reopenErr := s.open(); reopenErr != nil {
		pebbleLogger{s.options.Fatal}.Fatalf("%v", errors.Join(err, reopenErr))
	}
	return err
}

func (f folder) unpackDatabase(ctx context.Context, b *Backup) error {
	unpack := func(packed *zip.File) error {
		if !strings.HasPrefix(packed.Name, dbFolder+"/") {
			return fmt.Errorf("%w (it has the stray file %q)", ErrBadBackup, packed.Name)
		}
		return f.unpack(ctx, packed)
	}
	err := untilError(
		func() error { return f.create(dbFolder) },
		func() error { return each(b.files, unpack) },
		func() error { return f.syncFolder(f.join(dbFolder)) },
	)
	if err != nil {
		return err
	}
	checked, err := openChecked(f, b.commits)
	if err != nil {
		return err
	}
	return checked.Close()
}

// wipe removes all that a rebuild replaces.
func (f folder) wipe() error {
	return each(append(backedUp(), witnessFile), func(name string) error { return f.fs.RemoveAll(f.join(name)) })
}

// forgetRebuild empties a folder whose rebuild was cut short.
func (f folder) forgetRebuild() error {
	if line, _ := f.readFile(formatFile); string(line) != rebuildingLine {
		return nil
	}
	return untilError(
		f.wipe,
		func() error {
			return each([]string{spoolFolder, cacheFolder}, func(name string) error { return f.fs.RemoveAll(f.join(name)) })
		},
		func() error { return f.syncFolder(f.path) },
		func() error { return f.fs.Remove(f.join(formatFile)) },
	)
}
