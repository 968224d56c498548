package xlsx

import (
	"io"

	"sluice/stream/internal/table"
)

// A readAhead unpacks a part on another core, while its reader parses what came before.
type readAhead struct {
	filled, free chan []byte
	stop         chan struct{}
	block, rest  []byte
	err          error // set before filled is closed
}

func newReadAhead(part io.ReadCloser) *readAhead {
	const blocks = 4
	r := &readAhead{filled: make(chan []byte, blocks), free: make(chan []byte, blocks), stop: make(chan struct{})}
	for range blocks {
		r.free <- make([]byte, table.BufferSize)
	}
	go func() {
		defer close(r.filled)
		defer part.Close()
		for r.err == nil {
			select {
			case block := <-r.free:
				size := 0
				for n := 0; size < len(block) && r.err == nil; size += n {
					n, r.err = part.Read(block[size:])
				}
				r.filled <- block[:size]
			case <-r.stop:
				return
			}
		}
	}()
	return r
}

func (r *readAhead) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		if r.block != nil {
			r.free <- r.block
		}
		var open bool
		r.block, open = <-r.filled
		if !open {
			return 0, r.err
		}
		r.rest = r.block
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// Close returns once the part is no longer read.
func (r *readAhead) Close() {
	close(r.stop)
	for range r.filled { // until the goroutine has ended
	}
}
