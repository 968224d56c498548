package input

import (
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"syscall"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
)

func cannotOpen(err error) error {
	return fault.Usagef("it cannot be opened (%v): check its name and permissions", errors.Unwrap(err))
}

// cannotOpenName blames the sender if the name is wrong, and not if the system failed or denied access.
func cannotOpenName(err error) error {
	wrongName := []syscall.Errno{syscall.ENOENT, syscall.ENOTDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EINVAL}
	// A name that leads out of its root has no system error.
	if errno, ok := errors.AsType[syscall.Errno](err); ok && !slices.Contains(wrongName, errno) {
		return cannotOpen(err)
	}
	return fault.BlameSender(cannotOpen(err))
}

// WatchReads returns the same parts, and a function that returns the first error in reading them.
// A parser that gets an I/O error may report damaged content, which would blame the sender.
func WatchReads(parts []formats.Part) (watched []formats.Part, firstError func() error) {
	var first atomic.Pointer[error]
	watched = slices.Clone(parts)
	for i, p := range parts {
		watched[i].SectionReader = io.NewSectionReader(watchedReader{p.SectionReader, &first}, 0, p.Size())
	}
	return watched, func() error {
		if err := first.Load(); err != nil {
			return *err
		}
		return nil
	}
}

type watchedReader struct {
	content    io.ReaderAt
	firstError *atomic.Pointer[error]
}

func (r watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.content.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		r.firstError.CompareAndSwap(nil, new(err))
	}
	return n, err
}
