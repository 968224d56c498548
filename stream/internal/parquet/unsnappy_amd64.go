//go:build !purego

package parquet

import (
	"encoding/binary"
	"errors"
)

var errSnappy = errors.New("a page is not valid Snappy")

// A snappyTag is what the first byte of an element says.
type snappyTag struct {
	size       uint16
	offsetMask uint16 // of the two bytes after it
	offsetHigh uint16
	// leastOffset leaves copies that overlap their source, long literals and far copies to unpackElement.
	leastOffset uint16
}

var snappyTags = func() (tags [256]snappyTag) {
	for tag := range uint16(len(tags)) {
		switch size, nearSize := tag>>2+1, tag>>2&7+minCopy; {
		case tag&3 == literalTag && size <= maxShortLiteral:
			tags[tag] = snappyTag{size: size}
		case tag&3 == nearCopy:
			tags[tag] = snappyTag{size: nearSize, offsetMask: 0xff, offsetHigh: tag >> 5 << 8, leastOffset: nearSize}
		case tag&3 == middleCopy:
			tags[tag] = snappyTag{size: size, offsetMask: 0xffff, leastOffset: size}
		default:
			tags[tag] = snappyTag{leastOffset: 1}
		}
	}
	return tags
}()

// unpackSnappy fills out exactly. Ids and phone numbers pack into short
// literals and copies in an order that no processor can predict, and a decoder
// that branches on their kind spends most of its time on wrong guesses.
func unpackSnappy(out, packed []byte) error {
	size, read := binary.Uvarint(packed)
	if read <= 0 || size != uint64(len(out)) {
		return errUnpackedSize
	}
	written := 0
	for read < len(packed) {
		read, written = unpackShortElements(out, packed, read, written)
		var valid bool
		read, written, valid = unpackElement(out, packed, read, written)
		if !valid {
			return errSnappy
		}
	}
	return sized(out, written, nil)
}

// unpackShortElements handles literals and copies in the same way, as one fixed-size move. It stops at
// the first element that needs more, and always before the last.
//
//go:noescape
func unpackShortElements(out, packed []byte, read, written int) (nextRead, nextWritten int)

// unpackElement unpacks one element of any kind.
func unpackElement(out, packed []byte, read, written int) (_, _ int, valid bool) {
	tag := packed[read]
	kind, size := tag&3, uint64(tag>>2)+1
	extra := [...]int{literalTag: max(int(size)-maxShortLiteral, 0), nearCopy: 1, middleCopy: 2, farCopy: 4}[kind]
	read += 1 + extra
	if read > len(packed) {
		return 0, 0, false
	}
	var number uint64
	for i, b := range packed[read-extra : read] {
		number |= uint64(b) << (8 * i)
	}
	if kind == nearCopy {
		size, number = uint64(snappyTags[tag].size), number|uint64(snappyTags[tag].offsetHigh)
	} else if kind == literalTag && extra > 0 {
		size = number + 1
	}
	if size > uint64(len(out)-written) {
		return 0, 0, false
	}
	end := written + int(size)
	if kind == literalTag {
		return read + int(size), end, copy(out[written:end], packed[read:]) == int(size)
	} else if number == 0 || number > uint64(written) {
		return 0, 0, false
	}
	for from := written - int(number); written < end; { // a copy may repeat what it writes
		written += copy(out[written:end], out[from:written])
	}
	return read, end, true
}
