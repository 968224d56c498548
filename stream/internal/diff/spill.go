package diff

import (
	"io"
	"slices"
)

// A Scratch is a temporary file.
type Scratch interface {
	io.Writer
	io.ReaderAt
	Discard()
}

// A spill is one worker's part of each bucket. It gathers a block for each, and then writes that to its file.
type spill struct {
	create  func() (Scratch, error)
	file    Scratch // nil until it is needed
	size    int64
	pending [][]byte
	blocks  [][]block // by bucket
	staged  []byte    // blocks on their way to the file
}

type block struct {
	offset int64
	size   int
}

const (
	pendingBytes = 8 << 20
	stagedBytes  = 512 << 10
)

func newSpill(create func() (Scratch, error), buckets int) *spill {
	return &spill{create: create, pending: make([][]byte, buckets), blocks: make([][]block, buckets)}
}

func (s *spill) add(bucket int, r []byte) error {
	if pending := s.pending[bucket]; len(pending)+len(r) > cap(pending) {
		if pending == nil {
			pending = make([]byte, 0, min(pendingBytes/len(s.pending), 64<<10))
		}
		if err := s.write(bucket, pending); err != nil {
			return err
		}
		s.pending[bucket] = pending[:0]
		if len(r) > cap(pending) {
			return s.write(bucket, r)
		}
	}
	s.pending[bucket] = append(s.pending[bucket], r...)
	return nil
}

// prefetch prepares for adding so many bytes to a bucket.
func (s *spill) prefetch(bucket, size int) {
	prefetchBytes(s.pending[bucket], len(s.pending[bucket]), size)
}

func (s *spill) write(bucket int, records []byte) error {
	if len(records) == 0 {
		return nil
	}
	s.blocks[bucket] = append(s.blocks[bucket], block{s.size, len(records)})
	s.size, s.staged = s.size+int64(len(records)), append(s.staged, records...)
	// Whole and aligned writes let the system cache the file in large pages.
	return s.writeStaged(len(s.staged) / stagedBytes * stagedBytes)
}

func (s *spill) writeStaged(size int) error {
	if size == 0 {
		return nil
	} else if s.file == nil {
		file, err := s.create()
		if err != nil {
			return err
		}
		s.file = file
	}
	_, err := s.file.Write(s.staged[:size])
	s.staged = s.staged[:copy(s.staged, s.staged[size:])]
	return err
}

// flush writes all pending blocks, and frees their memory.
func (s *spill) flush() error {
	for bucket, pending := range s.pending {
		if err := s.write(bucket, pending); err != nil {
			return err
		}
	}
	s.pending = nil
	return s.writeStaged(len(s.staged))
}

// appendBlock reads a block back, and appends it to records.
func (s *spill) appendBlock(records []byte, b block) ([]byte, error) {
	records = slices.Grow(records, b.size)[:len(records)+b.size]
	_, err := s.file.ReadAt(records[len(records)-b.size:], b.offset)
	return records, err
}

func eachBlock(spills []*spill, bucket int, read func(*spill, block) error) error {
	for _, s := range spills {
		for _, b := range s.blocks[bucket] {
			if err := read(s, b); err != nil {
				return err
			}
		}
	}
	return nil
}
