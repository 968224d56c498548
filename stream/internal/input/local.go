package input

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sluice/stream/internal/blob"
	"sluice/stream/internal/fault"
)

// OpenFile opens a plain file that a user has named.
func OpenFile(path string) (*os.File, os.FileInfo, error) { return openPlain(noRoot{}, path) }

// An opener is an [os.Root] or [noRoot].
type opener interface {
	Open(name string) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
	Close() error
}

type noRoot struct{}

func (noRoot) Open(name string) (*os.File, error)    { return os.Open(name) }
func (noRoot) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }
func (noRoot) Close() error                          { return nil }

var errNotPlain = fault.BlameSender(fault.Usagef("it is not a plain file: name one, or pipe it in and name -"))

func openPlain(from opener, path string) (*os.File, os.FileInfo, error) {
	info, err := from.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, nil, errNotPlain
	}
	file, err := from.Open(path)
	if err != nil {
		return nil, nil, cannotOpenName(err)
	}
	if info, err = file.Stat(); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// maxOpen is how many of a folder's files stay open. The others are opened again when they are read.
const maxOpen = 16

// local is a [place] on a disk.
type local struct {
	from opener
	path string

	mu   sync.Mutex
	held []*localFile // those that are open, the longest unused first
}

func openLocal(root, path string) (*local, error) {
	if root == "" {
		return &local{from: noRoot{}, path: path}, nil
	}
	from, err := os.OpenRoot(root)
	if err != nil {
		return nil, cannotOpen(err)
	}
	return &local{from: from, path: path}, nil
}

func (l *local) list(context.Context) (files []blob.Info, err error) {
	if len(l.held) == 1 && l.held[0].info.Name == "" { // the file that is being read counts, even if another now has its name
		info, err := l.held[0].file.Stat()
		return []blob.Info{describe("", info)}, err
	}
	info, err := l.from.Stat(l.path)
	switch {
	case err != nil:
		return nil, cannotOpenName(err)
	case !info.IsDir():
		return []blob.Info{describe("", info)}, nil
	}
	files, err = l.walk(".", nil)
	slices.SortFunc(files, func(a, b blob.Info) int { return strings.Compare(a.Name, b.Name) })
	return files, err
}

func (l *local) stat(_ context.Context, name string) blob.Info {
	info, _ := l.from.Stat(filepath.Join(l.path, name))
	return describe(name, info)
}

func describe(name string, info fs.FileInfo) blob.Info {
	if info == nil {
		return blob.Info{Name: name}
	}
	return blob.Info{Name: name, Size: info.Size(), Modified: info.ModTime()}
}

// walk stops early in a tree that is far too large. Beside each part there may be a checksum and a marker, with its own checksum.
func (l *local) walk(folder string, files []blob.Info) ([]blob.Info, error) {
	open, err := l.from.Open(filepath.Join(l.path, folder))
	if err != nil {
		return nil, cannotOpen(err)
	}
	entries, err := open.ReadDir(-1)
	if err := errors.Join(err, open.Close()); err != nil {
		return nil, fault.Usagef("it cannot be listed (%v): check its permissions", err)
	}
	for _, entry := range entries {
		switch name := path.Join(folder, entry.Name()); {
		case len(files) > 5*MaxParts:
			return nil, errTooManyParts
		case !entry.IsDir():
			info, _ := l.from.Stat(filepath.Join(l.path, name)) // opening it reports a failure
			files = append(files, describe(name, info))
		case !isHidden(entry.Name()):
			if files, err = l.walk(name, files); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

func (l *local) open(_ context.Context, info blob.Info) (io.ReaderAt, error) {
	f := &localFile{place: l, info: info}
	if _, err := f.acquire(); err != nil {
		return nil, err
	}
	f.release()
	return f, nil
}

func (l *local) close() {
	for _, f := range l.held {
		_ = f.file.Close()
	}
	_ = l.from.Close()
}

type localFile struct {
	place *local
	info  blob.Info
	// place.mu guards these.
	file    *os.File
	readers int
}

func (f *localFile) ReadAt(p []byte, offset int64) (int, error) {
	file, err := f.acquire()
	if err != nil {
		return 0, err
	}
	defer f.release()
	return file.ReadAt(p, offset)
}

func (f *localFile) acquire() (*os.File, error) {
	l := f.place
	l.mu.Lock()
	defer l.mu.Unlock()
	if f.file == nil {
		file, info, err := openPlain(l.from, filepath.Join(l.path, f.info.Name))
		if err != nil {
			return nil, err
		} else if info.Size() != f.info.Size || !info.ModTime().Equal(f.info.Modified) {
			return nil, errors.Join(errChanged, file.Close())
		}
		f.file = file
	}
	f.readers++
	l.held = append(slices.DeleteFunc(l.held, func(other *localFile) bool { return other == f }), f)
	if idle := slices.IndexFunc(l.held, func(other *localFile) bool { return other.readers == 0 }); len(l.held) > maxOpen && idle >= 0 {
		_ = l.held[idle].file.Close()
		l.held[idle].file = nil
		l.held = slices.Delete(l.held, idle, idle+1)
	}
	return f.file, nil
}

func (f *localFile) release() {
	f.place.mu.Lock()
	defer f.place.mu.Unlock()
	f.readers--
}
