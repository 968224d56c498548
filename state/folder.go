package state

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/gofrs/flock"
)

// What a state folder holds.
const (
	formatFile    = "format"
	witnessFile   = "witness"
	restoringFile = "restoring" // exists during the last steps of a restore, which need a real format file
	reserveFolder = "reserve"
	lockFile      = "owner.lock"
	dbFolder      = "db"
	filesFolder   = "batches"
	spoolFolder   = "spool"
	cacheFolder   = "cache"
	parcelsFolder = "parcels"
)

const (
	formatVersion = 2
	formatLine    = "sluice state %d\n"
	privateFolder = 0o700
)

// ErrBusy means that another process owns the state folder.
var ErrBusy = errors.New("another process owns the state folder")

// Exists reports whether a folder already holds a state, even a damaged one.
func Exists(path string) bool {
	return slices.ContainsFunc([]string{formatFile, witnessFile}, func(name string) bool {
		_, err := os.Stat(filepath.Join(path, name))
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// lockFolder takes a lock that the system releases when the process ends, even after a crash.
func lockFolder(path string) (io.Closer, error) {
	if err := os.MkdirAll(path, privateFolder); err != nil {
		return nil, fmt.Errorf("cannot create the state folder: %w", err)
	}
	// Restrict access only to an empty folder. One with other files may be shared.
	if entries, err := os.ReadDir(path); err == nil && len(entries) == 0 {
		_ = os.Chmod(path, privateFolder) // the folders inside are private in any case
	}
	lock := flock.New(filepath.Join(path, lockFile))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock the state folder: %w", err)
	case !locked:
		return nil, ErrBusy
	}
	return lock, nil
}

type folder struct {
	fs   vfs.FS
	path string
}

func (f folder) join(names ...string) string {
	return f.fs.PathJoin(append([]string{f.path}, names...)...)
}

// prepare empties the spool of what a crash left there, and creates the subfolders.
func (f folder) prepare() error {
	if err := f.fs.RemoveAll(f.join(spoolFolder)); err != nil {
		return err
	}
	return f.create(dbFolder, filesFolder, spoolFolder, cacheFolder, parcelsFolder)
}

// create makes the subfolders that do not exist yet.
func (f folder) create(names ...string) error {
	return each(names, func(name string) error { return f.fs.MkdirAll(f.join(name), privateFolder) })
}

func (f folder) readFormat() (version int, err error) {
	text, err := f.readFile(formatFile)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	if string(text) == restoringLine {
		return 0, errRestoreCutShort
	} else if string(text) == rebuildingLine {
		return 0, errRebuildCutShort
	}
	if _, err := fmt.Sscanf(string(text), formatLine, &version); err != nil || version < 1 {
		return 0, errors.New("its file named format is not sluice's: choose another folder, or restore this one from a backup")
	}
	if version > formatVersion {
		return 0, fmt.Errorf("it has state format %d, and this sluice knows formats up to %d: upgrade sluice, or restore a backup that this one wrote", version, formatVersion)
	}
	return version, nil
}

// checkUnused refuses a new state folder if the subfolders that sluice cleans hold files, which may be somebody else's.
func (f folder) checkUnused() error {
	for _, name := range []string{filesFolder, cacheFolder, parcelsFolder, spoolFolder} {
		entries, _ := f.fs.List(f.join(name))
		onlyOurDraft := name == spoolFolder && (slices.Equal(entries, []string{formatFile}) || slices.Equal(entries, []string{witnessFile}))
		if len(entries) > 0 && !onlyOurDraft {
			return fmt.Errorf("it has no file named format, yet its folder %s is in use: choose an empty folder, or restore this one from a backup", name)
		}
	}
	return nil
}

// writeFormat is the last step of creating a state. After it, a missing database is an error.
func (f folder) writeFormat(line string) error {
	if err := errors.Join(f.syncFolder(f.path), f.syncFolder(f.fs.PathDir(f.path))); err != nil {
		return err
	}
	return f.replaceFile(formatFile, []byte(line))
}

// replaceFile writes a small file of the folder, atomically and durably.
func (f folder) replaceFile(name string, content []byte) error {
	draft := f.join(spoolFolder, name)
	file, err := f.fs.Create(draft)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := f.fs.Rename(draft, f.join(name)); err != nil {
		return err
	}
	return f.syncFolder(f.path)
}

func (f folder) syncFolder(path string) error {
	dir, err := f.fs.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (f folder) readFile(names ...string) ([]byte, error) {
	file, size, err := f.open(f.join(names...))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, size)
	_, err = io.ReadFull(file, data)
	return data, err
}

func (f folder) open(path string) (vfs.File, int64, error) {
	file, err := f.fs.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}
