package tee

import (
	"cmp"
	"errors"
	"io"
	"sync"
)

const (
	blockSize = 1 << 20
	ringSize  = 4 * blockSize
)

var rings = sync.Pool{New: func() any { return newRing() }}

// A File is empty at first, and must not be read between a write and the next [Writer.Flush].
type File interface {
	io.Writer
	Fd() uintptr
}

// A Writer passes each block from one file to the next, so only the last may change its bytes.
type Writer struct {
	// Direct is how many of the leading files bypass the page cache for whole blocks, where the system allows it. Filling
	// the cache can take a fifth of an audit's CPU time, and helps only if the file is read soon afterwards.
	Direct int

	ring               *[ringSize]byte // holds each byte at its offset in the files, so both are aligned alike
	filled, sent, done int64
	first              chan<- piece
	last               <-chan piece
	err                error
}

type piece struct {
	data   []byte
	direct int // how many of the next files bypass the cache
	err    error
}

// NewWriter returns a Writer, which must be closed before the files are.
func NewWriter(files ...File) *Writer {
	const mostPieces = ringSize/blockSize + 1
	pieces := make(chan piece, mostPieces)
	w := &Writer{ring: rings.Get().(*[ringSize]byte), first: pieces}
	for _, file := range files {
		written := make(chan piece, mostPieces)
		go pass(file, pieces, written)
		pieces = written
	}
	w.last = pieces
	return w
}

func pass(file File, pieces <-chan piece, written chan<- piece) {
	defer close(written)
	var err error
	for p := range pieces {
		err = cmp.Or(err, p.err)
		if err == nil && p.direct > 0 && len(p.data) == blockSize {
			err = writeDirect(file, p.data)
		} else if err == nil {
			_, err = file.Write(p.data)
		}
		p.err, p.direct = err, p.direct-1
		written <- p
	}
}

// Write may report the error of an earlier call.
func (w *Writer) Write(p []byte) (written int, _ error) {
	for written < len(p) && w.err == nil {
		n := copy(w.room(), p[written:])
		w.advance(n)
		written += n
	}
	return written, w.err
}

// ReadFrom lets [io.Copy] work without a buffer of its own.
func (w *Writer) ReadFrom(source io.Reader) (written int64, _ error) {
	for w.err == nil {
		room := w.room()
		n, err := source.Read(room[:min(len(room), blockSize/4)]) // what a reader hashes is still in the cache
		w.advance(n)
		written += int64(n)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return written, err
		}
	}
	return written, w.err
}

// room returns the rest of the block that is being filled.
func (w *Writer) room() []byte {
	left := blockSize - w.filled%blockSize
	for w.filled+left-w.done > ringSize {
		w.await()
	}
	return w.ring[w.filled%ringSize:][:left]
}

func (w *Writer) advance(size int) {
	w.filled += int64(size)
	if w.filled%blockSize == 0 {
		w.send()
	}
}

func (w *Writer) send() {
	if size := w.filled - w.sent; size > 0 {
		w.first <- piece{data: w.ring[w.sent%ringSize:][:size], direct: w.Direct}
		w.sent = w.filled
	}
}

func (w *Writer) await() {
	p := <-w.last
	w.done, w.err = w.done+int64(len(p.data)), cmp.Or(w.err, p.err)
}

// Flush returns once all files have all bytes.
func (w *Writer) Flush() error {
	w.send()
	for w.done < w.sent {
		w.await()
	}
	return w.err
}

// Close waits for the writes that have begun, and drops the rest. It may be called again.
func (w *Writer) Close() {
	if w.ring == nil {
		return
	}
	close(w.first)
	for w.done < w.sent {
		w.await()
	}
	rings.Put(w.ring)
	w.ring = nil
}
