package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
)

// folder is a backend on a file system that every node mounts.
type folder struct {
	root string
	seen atomic.Pointer[fs.FileInfo] // the root when it was last known to be mounted
}

func openFolder(root string) (*folder, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, fmt.Errorf("cannot open the store: %s. Mount the folder, or create it", err.Error())
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("the store %s is a file: give a folder", root)
	}
	f := &folder{root: root}
	f.seen.Store(&info)
	return f, nil
}

func (f *folder) path(name string) string { return filepath.Join(f.root, filepath.FromSlash(name)) }

// checkMounted fails if the root is gone, or is now another, empty folder, as a bare mount point is.
// Another folder with files in it passes, since mounting again may change a folder's identity.
func (f *folder) checkMounted() error {
	info, err := os.Stat(f.root)
	if err != nil {
		return fmt.Errorf("%w. Check that the folder is mounted", err)
	}
	if os.SameFile(info, *f.seen.Load()) {
		return nil
	}
	entries, err := os.ReadDir(f.root)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return errors.New("an empty folder has taken the store's place. Check that it is mounted")
	}
	f.seen.Store(&info)
	return nil
}

func (f *folder) put(_ context.Context, name string, content *io.SectionReader) error {
	part, err := f.createPart(name)
	if err != nil {
		return err
	}
	err = copyAll(part, content)
	if err == nil {
		err = part.Sync()
	}
	if err = errors.Join(err, part.Close()); err == nil {
		err = os.Rename(part.Name(), f.path(name))
	}
	if err != nil {
		os.Remove(part.Name())
		return err
	}
	// Any of the folders may be new, and whoever made it may not have synced it yet.
	for name != "." {
		name = path.Dir(name)
		if err := syncFolder(f.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// createPart tries again if a removal takes away the empty folder that it has just made.
func (f *folder) createPart(name string) (part *os.File, err error) {
	for range 100 {
		if err := f.checkMounted(); err != nil {
			return nil, err
		}
		err = os.MkdirAll(f.path(path.Dir(name)), 0o770)
		if err == nil {
			part, err = os.OpenFile(f.path(partName(name)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o660)
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return part, err
}

// get needs no offset, since no error of a folder is tried again.
func (f *folder) get(_ context.Context, name string, _ int64) (object, error) {
	file, err := os.Open(f.path(name))
	if missing(err) {
		if err := f.checkMounted(); err != nil {
			return object{}, err
		}
		return object{}, errAbsent
	}
	if err != nil {
		return object{}, err
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = errAbsent
	}
	if err != nil {
		file.Close()
		return object{}, err
	}
	return object{ReadCloser: file}, nil
}

func (f *folder) list(ctx context.Context, below string) ([]string, error) {
	var names []string
	start := path.Clean(below)
	err := fs.WalkDir(os.DirFS(f.root), start, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case missing(err):
		case name == "lost+found": // the file system's own, which only root may read
			return fs.SkipDir
		case err != nil:
			return err
		case !entry.IsDir() && name != start:
			names = append(names, name)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return names, f.checkMounted()
}

func (f *folder) remove(_ context.Context, name string) error {
	info, err := os.Lstat(f.path(name))
	if err == nil && !info.IsDir() {
		err = os.Remove(f.path(name))
	}
	if err != nil && !missing(err) {
		return err
	}
	// Folders that are now empty go too. The first one that stays is synced, so that a crash brings nothing back.
	for parent := path.Dir(name); ; parent = path.Dir(parent) {
		if parent != "." && syscall.Rmdir(f.path(parent)) == nil {
			continue
		}
		err := syncFolder(f.path(parent))
		if err == nil || parent == "." {
			return errors.Join(f.checkMounted(), err)
		}
		if !missing(err) {
			return err
		}
	}
}

func (f *folder) close() error { return nil }

// explain makes every error final: a network file system does its own waiting.
func (f *folder) explain(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w. Every node's user must be able to read and write the folder", err)
	}
	return final(err)
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" { // it cannot sync a folder
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
