package rules

import (
	"bytes"
	"slices"
	"strings"
)

// Mentions is [ListReader.Numbers] for a cell that need not hold a number, such as a note or a customer's id. It leaves out
// what is more likely a code: a hexadecimal id, a Chinese landline without its leading 0, and a range that is not in use.
func (r *ListReader) Mentions(text []byte) []uint64 {
	if !mayHaveNumber(text) || isHexID(text) {
		return nil
	}
	digits := slices.DeleteFunc(foldText(nil, text), func(c byte) bool { return c-'0' > 9 })
	return slices.DeleteFunc(r.Numbers(text), func(number uint64) bool {
		full := appendDigits(nil, number)
		switch {
		case bytes.Contains(digits, full), isChineseMobile(number):
			return false
		case r.country.plan == nil:
			return !bytes.Contains(digits, appendChineseNational(nil, number))
		}
		return !usable(r.country.read(dialled{digits: full, international: true}, false))
	})
}

// mayHaveNumber is a quick test that most names, amounts and times fail.
func mayHaveNumber(text []byte) bool {
	digits := 0
	for _, c := range text[dateSize(text):] {
		switch {
		case c-'0' <= 9:
			digits++
		case c == 0xEF: // it starts a full-width character, which may be a digit
			digits++
		case c < 0x80 && !joinsDigits(c):
			digits = 0
		}
		if digits >= typoDigits {
			return true
		}
	}
	return false
}

func isHexID(text []byte) bool {
	const shortest = 16
	return len(text) >= shortest && bytes.ContainsAny(text, "abcdefABCDEF") &&
		!bytes.ContainsFunc(text, func(r rune) bool { return !strings.ContainsRune("0123456789abcdefABCDEF-", r) })
}
