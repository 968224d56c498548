package state

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/cockroachdb/pebble/sstable"
	"github.com/parquet-go/bitpack"
)

// A segment's table maps the last number of each block to the block. All entries of one number are in
// one block. A block is a sequence of miniblocks, followed by padding. A miniblock is
//
//	8 bytes  its first number, little-endian, with its size in the top byte
//	1 byte   the width of a step
//	         each entry's step up from the one before, bit-packed
//	         each entry's group index, bit-packed
//
// A look-up jumps from header to header, and unpacks only the miniblocks that may hold one of its numbers.
const (
	miniblockSize   = 64
	miniblockHeader = 9
	sizeShift       = 56
	blockBytes      = 8 << 10
	blockPadding    = 16 // unpacking reads ahead
)

type blockWriter struct {
	table     uint64
	out       *sstable.Writer
	groupBits uint

	block         []byte
	first, last   uint64
	size          int
	steps, groups [miniblockSize]int32
}

func (w *blockWriter) add(entries run) error {
	size, last := w.size, w.last
	for i, number := range entries.numbers {
		if size == miniblockSize || size > 0 && number-last > math.MaxInt32 {
			w.size, w.last, size = size, last, 0
			w.endMiniblock()
			if len(w.block) >= blockBytes && number != last {
				if err := w.endBlock(); err != nil {
					return err
				}
			}
		}
		if size == 0 {
			w.first, last = number, number
		}
		w.steps[size], w.groups[size] = int32(number-last), entries.groups[i]
		size, last = size+1, number
	}
	w.size, w.last = size, last
	return nil
}

func (w *blockWriter) endMiniblock() {
	var all int32
	for _, step := range w.steps[:w.size] {
		all |= step
	}
	stepBits := uint(bits.Len32(uint32(all)))
	w.block = append(binary.LittleEndian.AppendUint64(w.block, w.first|uint64(w.size)<<sizeShift), byte(stepBits))
	w.block = appendPacked(w.block, w.steps[:w.size], stepBits)
	w.block = appendPacked(w.block, w.groups[:w.size], w.groupBits)
	w.size = 0
}

func appendPacked(block []byte, values []int32, width uint) []byte {
	if width == 0 {
		return block
	}
	start, size := len(block), packedSize(len(values), width)
	block = append(block, make([]byte, size+blockPadding)...)
	bitpack.Pack(block[start:], values, width)
	return block[:start+size]
}

func packedSize(count int, width uint) int { return bitpack.ByteCount(uint(count) * width) }

func (w *blockWriter) endBlock() error {
	err := w.out.Set(entryKey(w.table, w.last), append(w.block, make([]byte, blockPadding)...))
	w.block = w.block[:0]
	return err
}

func (w *blockWriter) finish() error {
	if w.size == 0 {
		return nil
	}
	w.endMiniblock()
	return w.endBlock()
}

// A miniblock is the rest of a block, starting at a miniblock's header.
type miniblock []byte

func (m miniblock) exists() bool   { return len(m) > blockPadding }
func (m miniblock) first() uint64  { return binary.LittleEndian.Uint64(m) & (1<<sizeShift - 1) }
func (m miniblock) size() int      { return int(m[sizeShift/8]) }
func (m miniblock) stepBits() uint { return uint(m[miniblockHeader-1]) }

func (m miniblock) packedGroups() []byte {
	return m[miniblockHeader+packedSize(m.size(), m.stepBits()):]
}

func (m miniblock) next(groupBits uint) miniblock {
	return m.packedGroups()[packedSize(m.size(), groupBits):]
}

func (m miniblock) steps(buffer *[miniblockSize]int32) []int32 {
	return unpack(buffer[:m.size()], m[miniblockHeader:], m.stepBits())
}

func unpack(values []int32, packed []byte, width uint) []int32 {
	if width == 0 {
		clear(values)
	} else {
		bitpack.Unpack(values, packed, width)
	}
	return values
}

func (m miniblock) group(entry int, groupBits uint) int {
	at := uint(entry) * groupBits
	return int(binary.LittleEndian.Uint64(m.packedGroups()[at/8:]) >> (at % 8) & (1<<groupBits - 1))
}
