package hadoop

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// maxChunk bounds a chunk, which is held in memory. Hadoop's have 256 KiB unless its buffers are raised.
const maxChunk = 64 << 20

var errBadChunk = errors.New("a chunk does not fit its block")

// A Codec unpacks one chunk into out, and returns its size. It fails if out is too small.
type Codec func(packed, out []byte) (int, error)

// Snappy is the [Codec] of .snappy files.
func Snappy(packed, out []byte) (int, error) {
	if size, err := s2.DecodedLen(packed); err != nil || size > len(out) {
		return 0, errBadChunk
	}
	unpacked, err := s2.Decode(out, packed)
	return len(unpacked), err
}

// StartsWithBlock reports whether a file starts with the sizes of a usual block and of its first chunk. No text does, not even UTF-16.
func StartsWithBlock(start []byte) bool {
	const usual = 512 << 10
	isSize := func(at int) bool {
		size := binary.BigEndian.Uint32(start[at:])
		return size > 0 && size <= usual
	}
	return len(start) > 8 && isSize(0) && isSize(4)
}

// A blockReader reads a sequence of blocks. A block is its unpacked size, and then as many chunks as that takes, each after its packed size.
type blockReader struct {
	source io.Reader
	codec  Codec

	left                   int64 // of the block, unpacked
	packed, unpacked, rest []byte
}

// NewBlockReader returns a reader of the unpacked bytes.
func NewBlockReader(source io.Reader, codec Codec) io.Reader {
	return &blockReader{source: source, codec: codec}
}

func (r *blockReader) Read(p []byte) (int, error) {
	for r.left == 0 && len(r.rest) == 0 {
		size, err := r.readSize()
		if err != nil {
			return 0, err
		}
		r.left = size
	}
	if len(r.rest) == 0 {
		if err := r.readChunk(); errors.Is(err, io.EOF) {
			return 0, io.ErrUnexpectedEOF
		} else if err != nil {
			return 0, err
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (r *blockReader) readSize() (int64, error) {
	var size [4]byte
	_, err := io.ReadFull(r.source, size[:])
	return int64(binary.BigEndian.Uint32(size[:])), err
}

func (r *blockReader) readChunk() error {
	size, err := r.readSize()
	if err != nil {
		return err
	} else if size > maxChunk {
		return errBadChunk
	}
	r.packed = resize(r.packed, size)
	if _, err := io.ReadFull(r.source, r.packed); err != nil {
		return err
	}
	const bestRatio = 256 // of either codec
	r.unpacked = resize(r.unpacked, min(r.left, size*bestRatio, maxChunk))
	n, err := r.codec(r.packed, r.unpacked)
	if err != nil {
		return err
	} else if n == 0 {
		return errBadChunk
	}
	r.rest, r.left = r.unpacked[:n], r.left-int64(n)
	return nil
}

func resize(buffer []byte, size int64) []byte { return slices.Grow(buffer[:0], int(size))[:size] }
