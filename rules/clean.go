package rules

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"sluice/rules/cell"
)

const maxExtensionDigits = 6

var extensionMarks = [...]string{"转", "分机", "ext", "x", "#"}

// clean removes a number's formatting. It builds the result in scratch, so short cells need no allocation.
func clean(scratch, written []byte) []byte {
	if text, ok := cleanPlain(scratch[:0], written); ok {
		return text
	}
	text := appendFolded(scratch[:0], written)
	text = expandExponent(cell.Unguard(bytes.TrimPrefix(text, []byte("'"))))
	if whole, fraction, _ := bytes.Cut(text, []byte(".")); len(whole) >= 8 && len(bytes.Trim(fraction, "0")) == 0 && allDigits(whole) { // a decimal, as text
		text = whole
	}
	text = bytes.TrimSuffix(text, []byte(".0"))
	return cutExtension(dropPunctuation(text))
}

// expandExponent rewrites 1.3800138001e10 in place as its digits. It leaves a form that lacks some, such as
// Excel's 1.38001e+10: with zeros in their place it would be somebody else's number.
func expandExponent(text []byte) []byte {
	if len(text) < 2 || text[0]-'1' > 8 || text[1] != '.' && text[1] != ',' {
		return text
	}
	fraction, exponent, _ := bytes.Cut(text[2:], []byte("e"))
	if string(exponent) == "+07" || string(exponent) == "+08" { // a 32-bit float prints this many digits, and the last are not real
		return text
	}
	exponent = bytes.TrimPrefix(exponent, []byte("+"))
	if len(exponent) == 0 || len(exponent) > 3 || !allDigits(exponent) || !allDigits(fraction) {
		return text
	}
	places := int(digitsValue(exponent))
	if places > len(fraction) || len(bytes.Trim(fraction[places:], "0")) > 0 {
		return text
	}
	return append(text[:1], fraction[:places]...)
}

// cleanPlain is the fast path for cells with only digits, a plus, spaces, dashes and parentheses.
func cleanPlain(text, cell []byte) ([]byte, bool) {
	for _, c := range cell {
		if c-'0' <= 9 || c == '+' {
			text = append(text, c)
		} else if c != ' ' && c != '-' && c != '(' && c != ')' {
			return nil, false
		}
	}
	return text, true
}

// appendFolded appends cell in half-width lower case, without spaces or
// invisible marks, and with one kind of dash.
func appendFolded(text, cell []byte) []byte {
	for len(cell) > 0 {
		if c := cell[0]; c > ' ' && c < 'A' {
			text, cell = append(text, c), cell[1:]
			continue
		}
		r, size := utf8.DecodeRune(cell)
		cell = cell[size:]
		switch {
		case r >= '！' && r <= '～':
			text = append(text, byte(unicode.ToLower(r-'！'+'!')))
		case unicode.IsSpace(r), unicode.Is(unicode.Cf, r):
		case r == '−', unicode.Is(unicode.Pd, r):
			text = append(text, '-')
		default:
			text = utf8.AppendRune(text, unicode.ToLower(r))
		}
	}
	return text
}

func dropPunctuation(text []byte) []byte {
	kept := text[:0]
	for _, c := range text {
		if c != '-' && c != '.' && c != '(' && c != ')' {
			kept = append(kept, c)
		}
	}
	return kept
}

// cutExtension removes an extension. The mark must be followed by a digit: 0755-8612345x is a masked
// number, and without the x it would be somebody else's.
func cutExtension(text []byte) []byte {
	end := len(text)
	for end > 0 && text[end-1]-'0' <= 9 {
		end--
	}
	if digits := len(text) - end; digits == 0 || digits > maxExtensionDigits {
		return text
	}
	for _, mark := range extensionMarks {
		if start := end - len(mark); start >= 0 && string(text[start:end]) == mark {
			return text[:start]
		}
	}
	return text
}

// lastGroupSize returns the count of digits at the end of a cell, if only spaces, dashes or parentheses
// separate them from earlier digits. Otherwise it returns zero.
func lastGroupSize(cell []byte) (size int) {
	for separated := false; len(cell) > 0; {
		r, width := utf8.DecodeLastRune(cell)
		cell = cell[:len(cell)-width]
		switch c := foldRune(r); {
		case c-'0' <= 9 && separated:
			return size
		case c-'0' <= 9:
			size++
		case c == ' ', c == '-', c == '(', c == ')':
			separated = size > 0
		case c != invisible:
			return 0
		}
	}
	return 0
}

// What foldRune returns for characters that ASCII lacks.
const (
	invisible = 0
	nonASCII  = '?'
)

// foldRune returns the ASCII character that r stands for in a number.
func foldRune(r rune) byte {
	switch {
	case r > ' ' && r <= '~':
		return byte(r)
	case r >= '！' && r <= '～':
		return byte(r - '！' + '!')
	case unicode.IsSpace(r):
		return ' '
	case r == '、':
		return '/'
	case r == '−', unicode.Is(unicode.Pd, r):
		return '-'
	case unicode.Is(unicode.Cf, r):
		return invisible
	}
	return nonASCII
}

// dialled is a cleaned cell.
type dialled struct {
	cell          []byte // as it was written
	digits        []byte
	international bool   // digits start with a country code
	zeros         []byte // all digits, including the leading 00, if the cell starts with 00
}

// readDialled cleans a cell. It returns false if anything but digits remains.
func readDialled(scratch, cell []byte) (dialled, bool) {
	text := clean(scratch, cell)
	var d dialled
	switch {
	case len(text) > 1 && text[0] == '+':
		d = dialled{cell: cell, digits: text[1:], international: true}
	case len(text) > 2 && text[0] == '0' && text[1] == '0' && text[2] != '0':
		d = dialled{cell, text[2:], true, text}
	default:
		d = dialled{cell: cell, digits: text}
	}
	return d, allDigits(d.digits)
}
