package output

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"sluice/stream/internal/blob"
	"sluice/stream/internal/fault"
)

const (
	partialMark   = ".partial"
	partialRandom = 8
	flushEvery    = 8 << 20 // early flushes leave little for the last sync to wait for
)

// An Output is a file that appears whole or not at all. Until it is published, it has a hidden name in the same folder.
type Output struct {
	path          string
	file          *os.File
	size, flushed int64
}

// Create starts the file at path, and removes the hidden files that a crash left of earlier tries.
func Create(path string) (*Output, error) { return create(path, 0o666) }

// CreatePrivate is [Create] for a file that only its owner may read.
func CreatePrivate(path string) (*Output, error) { return create(path, 0o600) }

// WriteFile creates the file at path, calls write, and publishes the file if write succeeds.
func WriteFile(path string, write func(io.Writer) error) error {
	out, err := Create(path)
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := write(out); err != nil {
		return err
	}
	return out.Publish()
}

func create(path string, mode fs.FileMode) (*Output, error) {
	if blob.IsURL(path) {
		return nil, fault.Usagef("sluice reads from S3 and HDFS, but writes %s only to a disk: name a local file, and upload that", filepath.Base(path))
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() || path == "-" {
		return nil, fault.Usagef("%s is not a plain file: choose another name for the output", path)
	}
	dir, prefix := filepath.Dir(path), fmt.Sprintf(".%.60s.", filepath.Base(path))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, prefix) && strings.HasSuffix(name, partialMark) && len(name) == len(prefix)+partialRandom+len(partialMark) {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
	file, err := os.OpenFile(filepath.Join(dir, prefix+rand.Text()[:partialRandom]+partialMark), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, fault.Usagef("cannot write %s (%v): choose a folder that exists and is yours to write in", path, errors.Unwrap(err))
	}
	o := &Output{path: path, file: file}
	return o, o.named(err)
}

// named rewrites err to show the file's own name in place of the hidden one.
func (o *Output) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", o.path, cmp.Or(errors.Unwrap(err), err))
}

func (o *Output) Write(p []byte) (int, error) {
	n, err := o.file.Write(p)
	o.size += int64(n)
	if o.size-o.flushed >= flushEvery {
		startFlush(o.file, o.flushed, o.size-o.flushed)
		o.flushed = o.size
	}
	return n, o.named(err)
}

// Publish makes the file durable, and gives it its name.
func (o *Output) Publish() error {
	if err := errors.Join(Sync(o), o.named(o.file.Close())); err != nil {
		return err
	}
	if err := os.Rename(o.file.Name(), o.path); err != nil {
		return o.named(err)
	}
	return o.named(SyncFolder(os.Open, filepath.Dir(o.path)))
}

// Discard removes the file, unless it has been published.
func (o *Output) Discard() {
	_ = o.file.Close()
	_ = os.Remove(o.file.Name())
}

// Sync makes durable what has been written to o, without publishing it.
func Sync(o *Output) error { return o.named(o.file.Sync()) }

// Clone makes an empty output a copy of an open file, by sharing its blocks. A later change to one leaves the other as it is.
// That needs both on one file system that can do it, such as XFS or Btrfs on Linux. If it cannot, the output stays empty.
func Clone(o *Output, source uintptr) (cloned bool, _ error) {
	if clone(o.file, source) == nil {
		return true, nil
	}
	return false, o.named(o.file.Truncate(0))
}

// SyncFolder makes the entries of a folder durable. Windows cannot do that, so there it does nothing.
func SyncFolder(open func(name string) (*os.File, error), name string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := open(name)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// A TeeFile is an output as a [tee.File].
type TeeFile struct{ *Output }

// Fd returns the file's descriptor.
func (t TeeFile) Fd() uintptr { return t.file.Fd() }
