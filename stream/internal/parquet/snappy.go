package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
)

// packSnappy only frames a large page if its middle hardly shrinks. Random ids cost the most, and gain the least.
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
	longLiteral      = 63 << 2 // four bytes of length follow
	maxShortLiteral  = 60
	minCopy, maxCopy = 4, 11 // the sizes of a near copy
)

// packAlike is packSnappy for a page of plain text, from valuesAt on, whose
// values start alike. It looks for a match only at the start of the value
// before. For phone numbers that is nearly all there is to find, and the
// general search for it would be the costliest step of writing a batch.
func packAlike(buffer, body []byte, valuesAt int) []byte {
	body = slices.Grow(body, padding)
	out := binary.AppendUvarint(resize(buffer, 2*len(body))[:0], uint64(len(body)))
	out = appendLiteral(out, body[:valuesAt])
	previous := 0 // the size of the entry before, with its length
	for at := valuesAt; at < len(body); at += previous {
		size := 4 + int(binary.LittleEndian.Uint32(body[at:]))
		if size != previous || size <= maxCopy || size > 20 {
			out, previous = appendLiteral(out, body[at:at+size]), size
			continue
		}
		entry, room := (*[32]byte)(body[at:at+32]), (*[19]byte)(out[len(out):len(out)+19])
		differing := binary.LittleEndian.Uint64(entry[4:]) ^ binary.LittleEndian.Uint64(body[at-size+4:])
		shared := 4 + bits.TrailingZeros64(differing|1<<56)/8 // up to maxCopy
		room[0], room[1], room[2] = byte(shared-minCopy)<<2|nearCopy, byte(size), byte(size-shared-1)<<2|literalTag
		*(*[16]byte)(room[3:]) = [16]byte(entry[shared:])
		out = out[:len(out)+3+size-shared]
	}
	return out
}

// appendLiteral needs out to have the room.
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
