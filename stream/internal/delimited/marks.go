package delimited

import "math/bits"

// marks are the bytes that end a cell or a line, or start a quoted cell. One may be repeated.
type marks [4]byte

// maskBytewise sets a bit in masks for each byte of text that is a mark. text has 64 bytes for each mask.
func maskBytewise(masks []uint64, text []byte, m marks) {
	var isMark [256]uint64
	for _, c := range m {
		isMark[c] = 1 << 63
	}
	for i := range masks {
		var mask uint64
		for _, c := range text[64*i:][:64] {
			mask = mask>>1 | isMark[c]
		}
		masks[i] = mask
	}
}

// find appends the positions of the marks in a window of text. positions must have room for one at each byte.
func (m marks) find(positions []int32, text []byte, from, to int) []int32 {
	var buffer [windowSize / 64]uint64
	masks := buffer[:(to-from)/64]
	mask(masks, text[from:to], m)
	at := int32(from)
	for _, mask := range masks {
		// Eight positions are written however many there are, because the end of a shorter loop would be mispredicted.
		end := len(positions) + bits.OnesCount64(mask)
		for size := len(positions); size < end; size += 8 {
			p := (*[8]int32)(positions[size : size+8])
			p[0], mask = at+int32(bits.TrailingZeros64(mask)), mask&(mask-1)
			p[1], mask = at+int32(bits.TrailingZeros64(mask)), mask&(mask-1)
			p[2], mask = at+int32(bits.TrailingZeros64(mask)), mask&(mask-1)
			p[3], mask = at+int32(bits.TrailingZeros64(mask)), mask&(mask-1)
			p[4], mask = at+int32(bits.TrailingZeros64(mask)), mask&(mask-1)
			p[5], mask = at+int32(bits.TrailingZeros64(mask)), mask&(mask-1)
			p[6], mask = at+int32(bits.TrailingZeros64(mask)), mask&(mask-1)
			p[7], mask = at+int32(bits.TrailingZeros64(mask)), mask&(mask-1)
		}
		positions, at = positions[:end], at+64
	}
	for ; int(at) < to; at++ {
		if c := text[at]; c == m[0] || c == m[1] || c == m[2] || c == m[3] {
			positions = append(positions, at)
		}
	}
	return positions
}
