package stream

import (
	"cmp"
	"context"
	"io"
	"os"
)

// This file is for commands that have no state folder, and so no spool.

// A scratch is a temporary file. Where the system allows, it has no name, so even a kill leaves nothing.
type scratch struct{ *os.File }

func newScratch(folder string) (scratch, error) {
	file, err := os.CreateTemp(folder, ".sluice-")
	if err == nil {
		_ = os.Remove(file.Name())
	}
	return scratch{file}, err
}

func (s scratch) Discard() {
	_ = s.Close()
	_ = os.Remove(s.Name())
}

// StandardInput is the path that stands for it.
const StandardInput = "-"

// Spool reads all of a pipe, so that it can be read as a file until discard.
func Spool(ctx context.Context, pipe io.Reader, limits Limits) (_ Arrival, discard func(), _ error) {
	file, err := newScratch("")
	if err != nil {
		return Arrival{}, nil, err
	}
	var size int64
	copied := make(chan error, 1)
	go func() { // a read of a terminal would outwait ctx
		var err error
		size, err = io.Copy(file, io.LimitReader(pipe, limits.Bytes+1))
		copied <- cmp.Or(err, limits.CheckSize(0, size))
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		file.Discard()
		return Arrival{}, nil, err
	}
	return arrivalOf("stdin", file, size), file.Discard, nil
}
