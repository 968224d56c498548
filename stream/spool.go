package stream

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"

	"sluice/stream/internal/parquet"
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
	return Arrival{Name: "stdin", Parts: []Part{{Name: "stdin", SectionReader: io.NewSectionReader(file, 0, size)}}}, file.Discard, nil
}

// asParquet returns a source as that, by way of a scratch file in the folder if need be.
func (s *source) asParquet(ctx context.Context, folder string) (_ *parquet.File, discard func(), _ error) {
	if s.isParquet() {
		file, _, err := s.Parquet()
		return file, func() {}, err
	}
	stored, err := newScratch(folder)
	if err != nil {
		return nil, func() {}, err
	}
	buffer := bufio.NewWriterSize(stored, bufferSize)
	w, _, err := s.Store(ctx, buffer, func([]string) error { return nil })
	if err := cmp.Or(err, buffer.Flush()); err != nil {
		return nil, stored.Discard, err
	}
	file, err := w.Written(stored)
	return file, stored.Discard, err
}
