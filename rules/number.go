package rules

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
)

// A phone number is the uint64 of its E.164 digits. No real number is near zero, so the smallest
// values say why a cell holds no number. They are equal to the first four tags.
const (
	noNumber  = uint64(tagMissing)
	badDigits = uint64(tagDigits)
	badLength = uint64(tagLength)
	badPrefix = uint64(tagPrefix)
)

// maxDigits is the longest E.164 number, including the country code.
const maxDigits = 15

var pow10 = [maxDigits + 1]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

func usable(number uint64) bool { return number > badPrefix }

// Fault returns the tag that says why a value from a [ListReader] is not a
// number, or "" if it is one.
func Fault(number uint64) string {
	if usable(number) {
		return ""
	}
	return tag(number).String()
}

// E164 returns a number as text, such as +8613800138000.
func E164(number uint64) string { return string(appendE164(nil, number)) }

func appendE164(text []byte, number uint64) []byte {
	return appendDigits(append(text, '+'), number)
}

// appendDigits is strconv.AppendUint for a phone number, eight digits at a time.
func appendDigits(text []byte, number uint64) []byte {
	if number < 1e8 {
		return strconv.AppendUint(text, number, 10)
	}
	front := spreadDigits(number / 1e8)
	zeros := bits.TrailingZeros64(front) / 8
	text = slices.Grow(text, 16)
	room := (*[16]byte)(text[len(text) : len(text)+16])
	binary.LittleEndian.PutUint64(room[:], (front|asciiZeros)>>(8*zeros&63))
	binary.LittleEndian.PutUint64(room[8-zeros&7:], spreadDigits(number%1e8)|asciiZeros)
	return text[:len(text)+16-zeros]
}

const asciiZeros = 0x3030303030303030

// spreadDigits returns eight digits, a byte each, the first in the lowest. It
// halves the lanes three times, and divides in all of them by multiplying.
func spreadDigits(n uint64) uint64 {
	n = n/1e4 | n%1e4<<32
	hundreds := n * 10486 >> 20 & 0x0000007f0000007f
	n = hundreds | (n-100*hundreds)<<16
	tens := n * 103 >> 10 & 0x000f000f000f000f
	return tens | (n-10*tens)<<8
}

// digitsValue returns the value of at most 19 ASCII digits.
func digitsValue(digits []byte) (value uint64) {
	for _, digit := range digits {
		value = value*10 + uint64(digit-'0')
	}
	return value
}

func allDigits(text []byte) bool {
	for _, c := range text {
		if c-'0' > 9 {
			return false
		}
	}
	return true
}
