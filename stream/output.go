package stream

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"sluice/stream/internal/fault"
)

const (
	partialMark   = ".partial"
	partialRandom = 8
	flushEvery    = 8 << 20 // the disk works while the rest is made, which leaves little for the last sync
)

// An Output is a file that appears whole or not at all. Until then it has a
// hidden name beside its own.
type Output struct {
	path          string
	file          *os.File
	size, flushed int64
}

// CreateOutput starts the file at path, and removes what a crash left of earlier tries.
func CreateOutput(path string) (*Output, error) { return createOutput(path, 0o666) }

// CreatePrivateOutput is [CreateOutput] for a file that only its owner may read.
func CreatePrivateOutput(path string) (*Output, error) { return createOutput(path, 0o600) }

func createOutput(path string, mode fs.FileMode) (*Output, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() || path == StandardInput {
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

// named puts the file's own name in place of the hidden one.
func (o *Output) named(err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot write %s: %w", o.path, err)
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

func (o *Output) sync() error { return o.named(o.file.Sync()) }

// Publish makes the file durable, and gives it its name.
func (o *Output) Publish() error {
	if err := errors.Join(o.sync(), o.named(o.file.Close())); err != nil {
		return err
	}
	if err := os.Rename(o.file.Name(), o.path); err != nil || runtime.GOOS == "windows" {
		return o.named(err)
	}
	dir, err := os.Open(filepath.Dir(o.path))
	if err != nil {
		return o.named(err)
	}
	defer dir.Close()
	return o.named(dir.Sync())
}

// Discard removes the file, unless it has been published.
func (o *Output) Discard() {
	_ = o.file.Close()
	_ = os.Remove(o.file.Name())
}

type teeOutput struct{ *Output }

func (o teeOutput) Fd() uintptr { return o.file.Fd() }
