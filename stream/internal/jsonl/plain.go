package jsonl

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// Nearly every row has the same keys as the row before, in the same order, and values without escapes.
// This file splits those rows at half the cost of a parser. Any other row goes to the parser.

// splitPlain appends the row's values, with nil for null.
func splitPlain(row []byte, columns []*column, values [][]byte) (_ [][]byte, ok bool) {
	before := byte('{')
	for _, c := range columns {
		row = after(row, before)
		if c.plainKey == nil || !bytes.HasPrefix(row, c.plainKey) {
			return values, false
		}
		var value []byte
		row, before = after(row[len(c.plainKey):], ':'), ','
		switch {
		case len(row) > 0 && row[0] == '"':
			value, row = cutString(row[1:])
		case bytes.HasPrefix(row, []byte("null")):
			row = row[len("null"):]
		default:
			value, row = cutNumber(row)
		}
		values = append(values, value)
	}
	return values, len(columns) > 0 && string(row) == "}"
}

// after skips a mark and one optional space. Like cutString and cutNumber, it returns nil for unexpected text.
func after(text []byte, mark byte) []byte {
	switch {
	case len(text) < 2 || text[0] != mark:
		return nil
	case text[1] == ' ':
		return text[2:]
	}
	return text[1:]
}

// cutString starts after the opening quote, and looks at eight bytes at once.
func cutString(text []byte) (value, rest []byte) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var seen uint64
	end := 0
	for ; end+8 <= len(text); end += 8 {
		word := binary.LittleEndian.Uint64(text[end:])
		seen |= word
		// The lowest byte that borrows is a quote, a backslash or a control character.
		if stops := (((word ^ (ones * '"')) - ones) | ((word ^ (ones * '\\')) - ones) | (word - ones*' ')) &^ word & highs; stops != 0 {
			end += bits.TrailingZeros64(stops) / 8
			break
		}
	}
	for ; end < len(text) && text[end] != '"' && text[end] != '\\' && text[end] >= ' '; end++ {
		seen |= uint64(text[end])
	}
	if end == len(text) || text[end] != '"' || seen&highs != 0 && !utf8.Valid(text[:end]) {
		return nil, nil
	}
	return text[:end], text[end+1:]
}

// cutNumber accepts neither a sign nor an exponent.
func cutNumber(text []byte) (value, rest []byte) {
	end := skipDigits(text, 0)
	if end == 0 || end > 1 && text[0] == '0' {
		return nil, nil
	}
	if fractionEnd := skipDigits(text, end+1); fractionEnd > end+1 && text[end] == '.' {
		end = fractionEnd
	}
	return text[:end], text[end:]
}

func skipDigits(text []byte, at int) int {
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return at
}

// plainKey returns a key in its quotes, or nil if it needs an escape.
func plainKey(key []byte) []byte {
	quoted := []byte(`"` + string(key) + `"`)
	if _, rest := cutString(quoted[1:]); rest == nil || len(rest) > 0 {
		return nil
	}
	return quoted
}
