package state

import (
	"errors"
	"os"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/vfs"
)

// A reserveFS is a file system whose writes draw on the reserve when the disk is full. The database and its tables use it.
// Drafts, parcels and the cache do not.
type reserveFS struct {
	vfs.FS
	reserve *reserve
}

// retry repeats a write to path while the disk is full and the reserve has a piece for it.
func (f reserveFS) retry(path string, write func() error) error {
	keep := logPieces
	if f.PathDir(path) == f.reserve.folder.join(dbFolder) && !strings.HasSuffix(path, tableSuffix) {
		keep = 0
	}
	for {
		err := write()
		if full := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT); !full || !f.reserve.release(keep) {
			return err
		}
	}
}

func (f reserveFS) Create(path string) (vfs.File, error) {
	var file vfs.File
	err := f.retry(path, func() (err error) {
		file, err = f.FS.Create(path)
		return err
	})
	if err != nil {
		return nil, err
	}
	return reserveFile{file, f, path}, nil
}

func (f reserveFS) Link(from, to string) error {
	return f.retry(to, func() error { return f.FS.Link(from, to) })
}

func (f reserveFS) Rename(from, to string) error {
	return f.retry(to, func() error { return f.FS.Rename(from, to) })
}

func (f reserveFS) MkdirAll(path string, mode os.FileMode) error {
	return f.retry(path, func() error { return f.FS.MkdirAll(path, mode) })
}

type reserveFile struct {
	vfs.File
	fs   reserveFS
	path string
}

func (f reserveFile) Write(p []byte) (written int, _ error) {
	err := f.fs.retry(f.path, func() error {
		n, err := f.File.Write(p[written:])
		written += n
		return err
	})
	return written, err
}
