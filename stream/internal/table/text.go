package table

import (
	"bytes"
	"cmp"
	"math/big"
	"regexp"
	"sync"
	"unicode/utf8"

	vectors "github.com/segmentio/asm/utf8"

	"sluice/stream/internal/fault"
)

// A TextCheck finds the bytes that were not valid in a file's encoding.
type TextCheck struct {
	// Encoding is the encoding that the text was decoded from, which turned invalid bytes into U+FFFD. It is empty for UTF-8.
	Encoding string
}

// Check refuses invalid text. line is the number of its first line. Unless final is true, the text may end inside a character.
func (c TextCheck) Check(text []byte, final bool, lineMark []byte, line int) error {
	for back := 1; !final && back < utf8.UTFMax && back <= len(text); back++ {
		if tail := text[len(text)-back:]; utf8.RuneStart(tail[0]) && !utf8.FullRune(tail) {
			text = text[:len(text)-back]
			break
		}
	}
	if vectors.Valid(text) && (c.Encoding == "" || !bytes.Contains(text, []byte("\ufffd"))) {
		return nil
	}
	at := 0
	for r, size := utf8.DecodeRune(text); r != utf8.RuneError || size > 1 && c.Encoding == ""; r, size = utf8.DecodeRune(text[at:]) {
		at += size
	}
	line, encoding := line+bytes.Count(text[:at], lineMark), cmp.Or(c.Encoding, "UTF-8")
	return fault.Code("wrong_encoding", "line", line, "encoding", encoding).
		Refusef("line %d is not valid %s: name its encoding, such as --encoding gb18030 for a file from Chinese Excel", line, encoding)
}

// CheckStart is Check for the start of a file. It also detects UTF-16 without a byte order mark.
func (c TextCheck) CheckStart(text []byte, final bool, lineMark []byte) error {
	if len(text) > 3 && (text[0] == 0) != (text[1] == 0) && (text[2] == 0) == (text[0] == 0) && (text[3] == 0) == (text[1] == 0) {
		return fault.Code("unmarked_utf16").Refusef("line 1 has a zero in every other byte, as UTF-16 without its mark does: pass --encoding utf-16le or utf-16be")
	}
	return c.Check(text, final, lineMark, 1)
}

var wholeWithExponent = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?\d{1,20}(\.\d{1,20})?[eE]\+?0?[01]?\d$`) })

// WithoutExponent writes out a whole number such as 1.3800138001E10, which is how Java writes a phone number in a double.
// rounded means that it is as long as a phone number and that its last digits were not written, as in Excel's 1.38001E+10.
func WithoutExponent(number []byte) (plain []byte, rounded bool) {
	const shortestPhone = 7
	mark := max(bytes.IndexByte(number, 'E'), bytes.IndexByte(number, 'e'))
	if mark < 0 || !wholeWithExponent().Match(number) {
		return number, false
	}
	value, ok := new(big.Rat).SetString(string(number))
	if !ok || !value.IsInt() {
		return number, false
	}
	plain = value.Num().Append(nil, 10)
	written := bytes.TrimLeft(bytes.Replace(number[:mark], []byte("."), nil, 1), "0")
	return plain, len(plain) >= shortestPhone && len(written) < len(plain)
}
