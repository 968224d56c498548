package parquet

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/parquet-go/bitpack"
)

// padding is the spare capacity behind every buffer that is unpacked, as bitpack reads ahead.
const padding = 64

var (
	errShortPage  = errors.New("a page has fewer values than its header says")
	errOutOfRange = errors.New("a page has a level or an index that is out of range")
)

// resize returns a slice of size items. Their values are left over from earlier use.
func resize[T any](buffer []T, size int) []T { return slices.Grow(buffer[:0], size+padding)[:size] }

// move is copy, for a buffer from resize. It may overwrite the bytes that follow, because a fixed-size
// move is far quicker for a short value.
func move(into, value []byte) {
	if len(value) <= 16 && cap(value) >= 16 {
		*(*[16]byte)(into[:16]) = [16]byte(value[:16])
	} else {
		copy(into, value)
	}
}

func widthOf(largest int32) uint { return uint(bits.Len32(uint32(largest))) }

// decodeHybrid fills out from Parquet's mix of runs and bit-packed groups, and
// checks that no value is above largest.
func decodeHybrid(out []int32, data []byte, width uint, largest int32) error {
	if width == 0 {
		clear(out)
	}
	for rest := out; len(rest) > 0 && width > 0; {
		header, size := binary.Uvarint(data)
		if size <= 0 || width > 32 || header>>1 > 1<<31 {
			return errShortPage
		}
		data = data[size:]
		count, used := min(int(header>>1), len(rest)), bitpack.ByteCount(width)
		if header&1 == 1 {
			count = min(int(header>>1)*8, len(rest))
			used = bitpack.ByteCount(uint(count) * width)
		}
		if used > len(data) {
			return errShortPage
		}
		if header&1 == 1 && count > 0 {
			bitpack.Unpack(rest[:count], data[:used+bitpack.PaddingInt32], width)
		} else {
			var value [4]byte
			copy(value[:], data[:used])
			if uint64(binary.LittleEndian.Uint32(value[:]))>>width != 0 {
				return errOutOfRange
			}
			fill(rest[:count], int32(binary.LittleEndian.Uint32(value[:])))
		}
		rest, data = rest[count:], data[used:]
	}
	if width < 31 && 1<<width-1 <= largest { // no value of this width can be too large
		return nil
	}
	if len(out) > 0 && (largest < 0 || anyAbove(out, largest)) {
		return errOutOfRange
	}
	return nil
}

// anyAbove takes values as unsigned, and looks at two in each word: an addition carries one that is too large into its top bit.
func anyAbove(values []int32, largest int32) bool {
	const lanes, topBits = 1<<32 | 1, 1<<63 | 1<<31
	var seen uint64
	bytes, gap := arrow.Int32Traits.CastToBytes(values), uint64(math.MaxInt32-largest)*lanes
	for ; len(bytes) >= 32; bytes = bytes[32:] {
		a, b := binary.NativeEndian.Uint64(bytes), binary.NativeEndian.Uint64(bytes[8:])
		c, d := binary.NativeEndian.Uint64(bytes[16:]), binary.NativeEndian.Uint64(bytes[24:])
		seen |= a | b | c | d | (a + gap) | (b + gap) | (c + gap) | (d + gap)
	}
	return seen&topBits != 0 || slices.ContainsFunc(values[len(values)&^7:], func(value int32) bool { return uint32(value) > uint32(largest) })
}

func fill(out []int32, value int32) {
	eight := [8]int32{value, value, value, value, value, value, value, value}
	for ; len(out) >= 8; out = out[8:] {
		*(*[8]int32)(out) = eight
	}
	for i := range out {
		out[i] = value
	}
}

// isOneRun reports whether data is count times value. Most pages' levels are, and need no decoding.
func isOneRun(data []byte, count int, value int32) bool {
	header, size := binary.Uvarint(data)
	return size > 0 && header&1 == 0 && header>>1 >= uint64(count) && len(data) == size+1 && int32(data[size]) == value
}

// appendHybrid writes one run if it can, and else packs all values: the page is compressed anyway.
func appendHybrid(data []byte, values []int32, width uint) []byte {
	if len(values) == 0 {
		return data
	}
	if !slices.ContainsFunc(values, func(value int32) bool { return value != values[0] }) {
		data = binary.AppendUvarint(data, uint64(len(values))<<1)
		return binary.LittleEndian.AppendUint32(data, uint32(values[0]))[:len(data)+bitpack.ByteCount(width)]
	}
	groups := (len(values) + 7) / 8
	data = binary.AppendUvarint(data, uint64(groups)<<1|1)
	start, size := len(data), groups*int(width)
	data = append(data, make([]byte, size+padding)...)
	bitpack.Pack(data[start:], values, width)
	return data[:start+size]
}
