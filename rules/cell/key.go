package cell

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// changesInFolding marks the first bytes of the characters that folding may change. No Chinese character starts with one.
var changesInFolding = func() (table [256]bool) {
	for b := range table {
		table[b] = b >= 'A' && b <= 'Z' || b >= 0xc0 && (b <= 0xe3 || b >= 0xef)
	}
	return table
}()

// Unguard returns the text inside ="0571", which is how exports keep Excel from reading a cell as a number.
// It returns any other text as it is.
func Unguard(text []byte) []byte {
	if len(text) < 3 || text[0] != '=' || text[1] != '"' || bytes.IndexByte(text[2:], '"') != len(text)-3 {
		return text
	}
	return bytes.TrimSpace(text[2 : len(text)-1])
}

// fold returns text in half-width lower case, without invisible marks, or spaces or Excel's guard around it. It may use scratch.
func fold(scratch, text []byte) []byte {
	for i, b := range text {
		if changesInFolding[b] {
			return Unguard(bytes.TrimSpace(appendFolded(append(scratch[:0], text[:i]...), text[i:])))
		}
	}
	return Unguard(bytes.TrimSpace(text))
}

func appendFolded(folded, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r >= '！' && r <= '～' {
			r += '!' - '！'
		}
		if r < utf8.RuneSelf || !unicode.Is(unicode.Cf, r) {
			folded = utf8.AppendRune(folded, unicode.ToLower(r))
		}
		text = text[size:]
	}
	return folded
}

// Key is the same for texts that differ only in letter case, width, invisible marks, or spaces or Excel's guard around
// them, and for 7, 7.0 and 7.00. NaN is empty. The result may be part of text, or of scratch.
func Key(scratch, text []byte) []byte {
	if string(text) == "NaN" {
		return nil
	}
	key := fold(scratch, text)
	if len(key) < 3 || key[len(key)-1] != '0' {
		return key
	}
	sign := len(key) - len(bytes.TrimPrefix(key, []byte("-")))
	if point := skipDigits(key, sign); point > sign && point < len(key) && key[point] == '.' && skipDigits(key, point+1) == len(key) {
		return bytes.TrimSuffix(bytes.TrimRight(key, "0"), []byte("."))
	}
	return key
}

func skipDigits(text []byte, at int) int {
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return at
}
