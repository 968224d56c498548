package diff

import "slices"

// A spill is one worker's part of each bucket. It gathers a block for each, and then writes that to its file.
type spill struct {
	file    Scratch
	size    int64
	side    int // of the records that are pending
	pending [][]byte
	blocks  [2][][]block // by side and bucket
	staged  []byte       // blocks on their way to the file
}

type block struct {
	offset int64
	size   int
}

const (
	pendingBytes = 16 << 20
	stagedBytes  = 512 << 10
)

func newSpill(file Scratch, buckets int) *spill {
	s := &spill{file: file, pending: make([][]byte, buckets), blocks: [2][][]block{make([][]block, buckets), make([][]block, buckets)}}
	room := min(pendingBytes/buckets, 64<<10)
	all := make([]byte, room*buckets)
	for i := range s.pending {
		s.pending[i] = all[i*room : i*room : (i+1)*room]
	}
	return s
}

func (s *spill) turnTo(side int) (err error) {
	if side != s.side {
		err, s.side = s.flush(), side
	}
	return err
}

func (s *spill) add(bucket int, record []byte) error {
	if pending := s.pending[bucket]; len(pending)+len(record) > cap(pending) {
		if err := s.write(bucket, pending); err != nil {
			return err
		} else if s.pending[bucket] = pending[:0]; len(record) > cap(pending) {
			return s.write(bucket, record)
		}
	}
	s.pending[bucket] = append(s.pending[bucket], record...)
	return nil
}

func (s *spill) write(bucket int, records []byte) error {
	if len(records) == 0 {
		return nil
	}
	s.blocks[s.side][bucket] = append(s.blocks[s.side][bucket], block{s.size, len(records)})
	if s.size, s.staged = s.size+int64(len(records)), append(s.staged, records...); len(s.staged) < stagedBytes {
		return nil
	}
	return s.writeStaged()
}

func (s *spill) writeStaged() error {
	_, err := s.file.Write(s.staged)
	s.staged = s.staged[:0]
	return err
}

func (s *spill) flush() error {
	for bucket, pending := range s.pending {
		if err := s.write(bucket, pending); err != nil {
			return err
		}
		s.pending[bucket] = pending[:0]
	}
	return s.writeStaged()
}

// appendBlock reads one back.
func (s *spill) appendBlock(records []byte, b block) ([]byte, error) {
	records = slices.Grow(records, b.size)[:len(records)+b.size]
	_, err := s.file.ReadAt(records[len(records)-b.size:], b.offset)
	return records, err
}
