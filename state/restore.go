package state

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/vfs"
)

// The errors of a restore that a retry will not fix.
var (
	ErrBadBackup = errors.New("it is not a whole backup")
	ErrNotEmpty  = errors.New("the state folder is not empty")
)

// A Backup is a backup file that is open for reading.
type Backup struct {
	Manifest
	commits uint64
	member  bool
	files   []*zip.File
}

// OpenBackup reads a backup's manifest.
func OpenBackup(file io.ReaderAt, size int64) (*Backup, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrBadBackup, err)
	}
	b := &Backup{files: slices.DeleteFunc(slices.Clone(archive.File), func(f *zip.File) bool { return f.Name == manifestFile })}
	manifest, err := archive.Open(manifestFile)
	if err == nil {
		defer manifest.Close()
		var stored storedManifest
		err = json.NewDecoder(io.LimitReader(manifest, 1<<20)).Decode(&stored)
		b.Manifest, b.commits, b.member = stored.Manifest, stored.Commits, stored.Member
	}
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrBadBackup, err)
	} else if b.Format > formatVersion {
		return nil, fmt.Errorf("%w of a format that this sluice knows (it has %d, and needs a newer sluice)", ErrBadBackup, b.Format)
	}
	for _, f := range b.files {
		if dir, name, _ := strings.Cut(f.Name, "/"); !slices.Contains(backedUp(), dir) || !filepath.IsLocal(name) || name != filepath.Base(name) {
			return nil, fmt.Errorf("%w (it has the stray file %q)", ErrBadBackup, f.Name)
		}
	}
	return b, nil
}

// CheckRestorable returns nil if the folder is absent, is empty, or holds only an interrupted restore.
func CheckRestorable(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	line, _ := os.ReadFile(filepath.Join(path, formatFile))
	foreign := func(e fs.DirEntry) bool {
		return !slices.Contains([]string{lockFile, spoolFolder, "lost+found"}, e.Name())
	}
	if spooled, _ := os.ReadDir(filepath.Join(path, spoolFolder)); string(line) != restoringLine && !(folder{vfs.Default, path}).isRestoring() && (slices.ContainsFunc(entries, foreign) || len(spooled) > 1) {
		return ErrNotEmpty
	}
	return nil
}

// Restore unpacks the backup into a folder. Until it has ended, [Open] refuses that folder.
func (b *Backup) Restore(ctx context.Context, path string) error {
	return b.RestoreWith(ctx, path, nil)
}

// RestoreWith is [Backup.Restore] with one more step, unless finish is nil: finish changes the restored state before anyone else can open it.
func (b *Backup) RestoreWith(ctx context.Context, path string, finish func(*Store) error) error {
	if err := CheckRestorable(path); err != nil {
		return err
	}
	owner, err := lockFolder(path)
	if err != nil {
		return err
	}
	defer owner.Close()
	f := folder{vfs.Default, path}
	removeFolder := func(dir string) error { return f.fs.RemoveAll(f.join(dir)) }
	return untilError(
		func() error { return CheckRestorable(path) }, // again, now that we hold the lock
		func() error { return f.create(spoolFolder) },
		func() error { return f.writeFormat(restoringLine) },
		func() error { return each(backedUp(), removeFolder) },
		func() error { return f.create(backedUp()...) },
		func() error { return each(b.files, func(packed *zip.File) error { return f.unpack(ctx, packed) }) },
		func() error { return each(backedUp(), func(dir string) error { return f.syncFolder(f.join(dir)) }) },
		func() error { return f.createWitness(b.commits) },
		func() error { return f.replaceFile(restoringFile, nil) },
		func() error { return f.writeFormat(fmt.Sprintf(formatLine, b.Format)) },
		func() error { return f.finishRestore(b.member, finish) },
		func() error { return f.fs.Remove(f.join(restoringFile)) },
		func() error { return f.syncFolder(f.path) },
	)
}

// finishRestore makes the backup of a cluster a state that stands alone. It needs the folder's lock to be held already.
func (f folder) finishRestore(member bool, finish func(*Store) error) error {
	if finish == nil && !member {
		return nil
	}
	store, err := Open(f.path, Options{FS: f.fs, restoring: true})
	if err != nil {
		return err
	}
	if member {
		err = store.setMembership(Membership{})
	}
	if err == nil && finish != nil {
		err = finish(store)
	}
	return errors.Join(err, store.Close())
}

var errRestoreCutShort = errors.New("a restore into it was cut short: run sluice restore again")

func (f folder) isRestoring() bool {
	_, err := f.fs.Stat(f.join(restoringFile))
	return err == nil
}

func (f folder) unpack(ctx context.Context, packed *zip.File) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	content, err := packed.Open()
	if err != nil {
		return fmt.Errorf("%w (%s: %w)", ErrBadBackup, packed.Name, err)
	}
	defer content.Close()
	file, err := f.fs.Create(f.join(packed.Name))
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); errors.Is(err, zip.ErrChecksum) || errors.Is(err, zip.ErrFormat) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w (%s: %w)", ErrBadBackup, packed.Name, err)
	}
	return errors.Join(err, file.Sync(), file.Close())
}
