package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/klauspost/compress/s2"
)

// packSnappy stores a large page as one literal if a sample from its middle hardly shrinks. Random ids cost the most, and gain the least.
func packSnappy(buffer, body []byte) []byte {
	const tried = 16 << 10
	buffer = resize(buffer, s2.MaxEncodedLen(len(body))+16)
	if len(body) > 8*tried && len(s2.EncodeSnappy(buffer, body[len(body)/2:][:tried])) > tried*5/6 {
		return appendLiteral(binary.AppendUvarint(buffer[:0], uint64(len(body))), body)
	}
	return s2.EncodeSnappy(buffer, body)
}

// The kinds of Snappy's elements, in the low bits of their first byte.
const (
	literalTag = iota
	nearCopy
	middleCopy
	farCopy
)

const (
	longLiteral     = 63 << 2 // four bytes of length follow
	maxShortLiteral = 60
	minCopy         = 4 // the least size of a near copy
)

// packAlike is packSnappy for a page of levels and plain text whose values have similar prefixes. It looks for a match only at the start of
// the previous value. For phone numbers that finds nearly every match, and a general search would be the costliest step of writing a batch.
func packAlike(buffer, levels []byte, present, offsets []int32, data []byte) (packed []byte, unpackedSize int) {
	unpackedSize = len(levels)
	for row, level := range present {
		unpackedSize += int(level * (4 + offsets[row+1] - offsets[row]))
	}
	out := appendLiteral(binary.AppendUvarint(resize(buffer, unpackedSize+6*len(present)+16)[:0], uint64(unpackedSize)), levels)
	var before []byte
	for row, level := range present {
		value := data[offsets[row]-offsets[0] : offsets[row+1]-offsets[0]]
		if level == 0 {
			continue
		}
		if len(value) == len(before) && len(value) >= 8 && len(value) <= 16 && cap(value) >= 24 {
			differing := binary.LittleEndian.Uint64(value) ^ binary.LittleEndian.Uint64(before)
			shared, room := bits.TrailingZeros64(differing|1<<56)/8, (*[19]byte)(out[len(out):len(out)+19])
			room[0], room[1], room[2] = byte(4+shared-minCopy)<<2|nearCopy, byte(4+len(value)), byte(len(value)-shared-1)<<2
			*(*[16]byte)(room[3:]) = [16]byte(value[shared : shared+16])
			out = out[:len(out)+3+len(value)-shared]
		} else {
			out = appendLiteral(binary.LittleEndian.AppendUint32(append(out, (4-1)<<2), uint32(len(value))), value)
		}
		before = value
	}
	return out, unpackedSize
}

// appendLiteral needs enough spare capacity in out.
func appendLiteral(out, literal []byte) []byte {
	switch size := len(literal); {
	case size == 0:
		return out
	case size <= maxShortLiteral:
		out = append(out, byte(size-1)<<2)
	default:
		out = binary.LittleEndian.AppendUint32(append(out, longLiteral), uint32(size-1))
	}
	move(out[len(out):len(out)+len(literal)], literal)
	return out[:len(out)+len(literal)]
}
