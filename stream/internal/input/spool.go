package input

import (
	"context"
	"errors"
	"io"
	"os"
	"path"

	"sluice/stream/internal/formats"
	"sluice/stream/internal/table"
)

// A TempFile is a [Scratch], or a draft in the state folder.
type TempFile interface {
	io.Writer
	io.ReaderAt
	Discard()
}

// A Scratch is a temporary file, for commands that have no state folder.
// Where the system allows, it has no name, so even a kill leaves nothing behind.
type Scratch struct{ *os.File }

// NewScratch creates one in folder, or in the system's temporary folder if that is empty.
func NewScratch(folder string) (Scratch, error) {
	file, err := os.CreateTemp(folder, ".sluice-")
	if err == nil {
		_ = os.Remove(file.Name())
	}
	return Scratch{file}, err
}

// Discard closes and removes the file.
func (s Scratch) Discard() {
	_ = s.Close()
	_ = os.Remove(s.Name())
}

// Fill calls write to fill file, and returns the content as an arrival. After an error, the file is discarded.
func Fill(file TempFile, name string, write func(io.Writer) error) (_ Arrival, discard func(), _ error) {
	out := &table.Meter{Writer: file}
	if err := write(out); err != nil {
		file.Discard()
		return Arrival{}, nil, err
	}
	return FromReader(name, file, out.Bytes), file.Discard, nil
}

// A NextPart returns the path and the content of each file of an upload in turn, and then [io.EOF].
type NextPart func() (path string, content io.Reader, _ error)

// FillParts is [Fill] for the part files of one list, which all go into the one file. Only the KEY=VALUE folders of their paths are kept.
func FillParts(file TempFile, next NextPart, limits table.Limits) (parts []formats.Part, discard func(), _ error) {
	for out := (&table.Meter{Writer: file}); ; {
		name, content, err := next()
		if errors.Is(err, io.EOF) {
			return parts, file.Discard, nil
		}
		start := out.Bytes
		if err == nil {
			err = CopyAtMost(out, content, limits.Bytes-start, limits)
		}
		if err != nil {
			file.Discard()
			return nil, nil, err
		}
		parts = append(parts, formats.Part{Name: path.Base(name), SectionReader: io.NewSectionReader(file, start, out.Bytes-start), Folder: partitionsOf(path.Dir(name))})
	}
}

// CopyAtMost refuses content that has more than room bytes, which is what is left of limits.Bytes.
func CopyAtMost(out io.Writer, content io.Reader, room int64, limits table.Limits) error {
	size, err := io.CopyBuffer(out, io.LimitReader(content, room+1), make([]byte, table.BufferSize))
	if err == nil && size > room {
		return limits.CheckSize(0, limits.Bytes+1)
	}
	return err
}

// Spool reads a whole pipe into a temporary file, which can be read until discard.
func Spool(ctx context.Context, pipe io.Reader, limits table.Limits) (_ Arrival, discard func(), _ error) {
	file, err := NewScratch("")
	if err != nil {
		return Arrival{}, nil, err
	}
	return Fill(file, "stdin", func(out io.Writer) error {
		// A read from a terminal cannot be cancelled, so it runs in the background.
		copied := make(chan error, 1)
		go func() { copied <- CopyAtMost(out, pipe, limits.Bytes, limits) }()
		select {
		case err := <-copied:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}
