package table

import (
	"bufio"
	"context"
	"io"
)

// A Meter counts the bytes that are written through it.
type Meter struct {
	io.Writer
	Bytes int64
	// OnWrite, if set, gets the size of each write. An error from it fails the write.
	OnWrite func(bytes int) error
}

// NewProgressMeter returns a meter that calls progress for each write, and fails once ctx has ended.
func NewProgressMeter(ctx context.Context, to io.Writer, progress func(bytes int)) *Meter {
	return &Meter{Writer: to, OnWrite: func(bytes int) error {
		progress(bytes)
		return ctx.Err()
	}}
}

func (m *Meter) Write(p []byte) (int, error) {
	n, err := m.Writer.Write(p)
	m.Bytes += int64(n)
	if err == nil && m.OnWrite != nil {
		err = m.OnWrite(n)
	}
	return n, err
}

// Tap returns a reader that writes all it reads from source to the meter.
func (m *Meter) Tap(source io.Reader) io.Reader { return io.TeeReader(source, m) }

// BufferSize is the size of the buffer between a file and the code that reads or writes it in bulk.
const BufferSize = 256 << 10

// Buffered calls write with a buffer in front of out, and flushes the buffer if write succeeds.
func Buffered(out io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(out, BufferSize)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}
