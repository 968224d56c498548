package state

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"sync/atomic"

	"github.com/cockroachdb/pebble/vfs"
)

// A Draft is a temporary file in the spool. [Store.Apply] makes it a batch's stored file. [Draft.Discard] or a crash removes it.
type Draft struct {
	fs      vfs.FS
	path    string
	file    vfs.File
	written *checksums

	// These are set by [Store.Upload].
	uploadedIn *Term
	sharedName string
}

// NewDraft creates an empty file in the spool.
func (s *Store) NewDraft() (*Draft, error) {
	path := s.spoolPath()
	file, err := s.folder.fs.Create(path)
	if err != nil {
		return nil, err
	}
	return &Draft{fs: s.folder.fs, path: path, file: file, written: new(checksums)}, nil
}

func (s *Store) spoolPath() string {
	return s.folder.join(spoolFolder, strconv.FormatUint(s.spooled.Add(1), 10))
}

// Write appends to the file. Like Pebble's files, it may change p.
func (d *Draft) Write(p []byte) (int, error) {
	_, _ = d.written.Write(p)
	return d.file.Write(p)
}

// ReadAt reads what has been written.
func (d *Draft) ReadAt(p []byte, offset int64) (int, error) { return d.file.ReadAt(p, offset) }

// Fd returns the file's descriptor, for hints to the system. It is [vfs.InvalidFd] if there is none.
func (d *Draft) Fd() uintptr { return d.file.Fd() }

// Size returns how much has been written.
func (d *Draft) Size() int64 { return d.written.size }

// Checksum returns the CRC-32C of what has been written.
func (d *Draft) Checksum() uint32 { return d.written.whole() }

// Sync makes the written data durable, so that the commit has less to wait for.
func (d *Draft) Sync() error { return d.file.SyncData() }

// Discard removes the file, unless it has been stored.
func (d *Draft) Discard() {
	if d.uploadedIn != nil {
		d.uploadedIn.release(d.sharedName)
	}
	_ = d.close()
	_ = d.fs.Remove(d.path) // or else the next Open does
}

func (d *Draft) close() error {
	file := d.file
	d.file = nil
	if file == nil {
		return nil
	}
	return file.Close()
}

const storedSuffix = ".parquet"

func storedName(file uint64) string { return fmt.Sprintf("%010d%s", file, storedSuffix) }

func (f folder) storedPath(file uint64) string { return f.join(filesFolder, storedName(file)) }

func (f folder) store(d *Draft, file uint64) error {
	if err := errors.Join(d.Sync(), d.close()); err != nil {
		return err
	}
	if err := f.fs.Rename(d.path, f.storedPath(file)); err != nil {
		return err
	}
	return f.syncFolder(f.join(filesFolder))
}

// A File is a batch's stored file, open for reading. A read of any part that has changed on the disk fails.
type File struct {
	*io.SectionReader
	io.Closer
}

// OpenFile opens a batch's stored file. The batch must have one.
func (s *Store) OpenFile(batch Batch) (File, error) {
	file, err := s.openStored(batch)
	if err != nil {
		return File{}, err
	}
	return File{io.NewSectionReader(file, 0, file.want.size), file}, nil
}

func (s *Store) openStored(batch Batch) (*checkedFile, error) {
	if err := s.Fetch(batch); err != nil {
		return nil, err
	}
	file, size, err := s.folder.open(s.folder.storedPath(batch.File))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the stored file %s is missing: restore it from a backup", storedName(batch.File))
	} else if err != nil {
		return nil, fmt.Errorf("cannot open the stored file of batch %s: %w", batch.ID, err)
	}
	var want checksums
	found, err := get(s.db, checksumsKey.numbered(batch.File), want.unmarshal)
	if err == nil && !found { // the upgrade could not read this file
		want, err = computeChecksums(batch, file, size)
	}
	if err == nil && size != want.size {
		err = s.damagedCopy(batch)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &checkedFile{s, batch, file, want, make([]atomic.Bool, len(want.sums))}, nil
}
