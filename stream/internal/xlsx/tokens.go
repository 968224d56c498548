package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"sluice/stream/internal/table"
)

// tokens reads a large part, in bounded memory. A sheet has tens of millions of tags, and encoding/xml takes half a
// microsecond for each. So it gets only what is rare: comments, declarations, CDATA and text that needs decoding.
type tokens struct {
	part   *readAhead
	limits table.Limits
	buffer []byte
	rest   []byte // of buffer

	// The latest token. Its slices are valid until the next.
	kind                   tokenKind
	text                   []byte // what came before the tag, not yet decoded
	name                   []byte // without a prefix
	reference, style, cell []byte // the attributes r, s and t
	closes                 bool   // a start tag that is its own end tag
}

type tokenKind byte

const (
	startTag tokenKind = iota
	endTag
	charData // CDATA, whose content is in name
	otherMarkup
)

var (
	errIncomplete = errors.New("a part ends too early")
	errBadTag     = errors.New("a tag is not valid XML")
)

func (w *workbook) tokens(name string) (*tokens, error) {
	part, err := w.open(name)
	if err != nil {
		return nil, err
	}
	return &tokens{part: newReadAhead(part), limits: w.limits}, nil
}

func (t *tokens) Close() { t.part.Close() }

func (t *tokens) next() error {
	if t.closes {
		t.kind, t.text, t.closes = endTag, nil, false
		return nil
	}
	for {
		size, err := t.parse(t.rest)
		if err == nil {
			t.rest = t.rest[size:]
			return nil
		} else if !errors.Is(err, errIncomplete) {
			return err
		}
		if err := t.refill(); err != nil {
			return err
		}
	}
}

// refill at least doubles what there is of an incomplete token, so that parsing it again takes linear time.
func (t *tokens) refill() error {
	const least = 64 << 10
	kept := len(t.rest)
	if int64(kept) > 10*t.limits.CellBytes+least { // a character can take ten bytes to write
		return t.limits.CheckCell(int(t.limits.CellBytes) + 1)
	}
	t.buffer = slices.Grow(append(t.buffer[:0], t.rest...), max(kept, least))
	n, err := io.ReadFull(t.part, t.buffer[kept:kept+max(kept, least)])
	t.rest = t.buffer[:kept+n]
	switch {
	case n > 0:
		return nil // an error comes again
	case errors.Is(err, io.EOF):
		return errIncomplete
	}
	return err
}

// endsName has the bytes that end the name of an element or an attribute.
var endsName = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '/': true, '>': true, '=': true, '<': true}

// parse reads the token that data starts with, and returns its size.
func (t *tokens) parse(data []byte) (at int, _ error) {
	if len(data) == 0 || data[0] != '<' {
		at = bytes.IndexByte(data, '<')
	}
	if at < 0 || at+1 >= len(data) {
		return 0, errIncomplete
	}
	t.text, t.kind = data[:at], startTag
	switch data[at+1] {
	case '!', '?':
		size, err := t.parseMarkup(data[at:])
		return at + size, err
	case '/':
		t.kind = endTag
		at++
	}
	t.name, at = localName(data, at+1)
	t.reference, t.style, t.cell = nil, nil, nil
	for at < len(data) {
		switch c := data[at]; {
		case len(t.name) == 0:
			return 0, errBadTag
		case c == '>':
			return at + 1, nil
		case c <= ' ':
			at++
		case at+1 == len(data):
			return 0, errIncomplete
		case t.kind == endTag:
			return 0, errBadTag
		case c == '/' && data[at+1] == '>':
			t.closes = true
			return at + 2, nil
		default:
			var err error
			if at, err = t.parseAttribute(data, at); err != nil {
				return 0, err
			}
		}
	}
	return 0, errIncomplete
}

// localName returns the name that starts at an offset, without its prefix, and where it ends.
func localName(data []byte, start int) (_ []byte, end int) {
	for end = start; end < len(data) && !endsName[data[end]]; end++ {
		if data[end] == ':' {
			start = end + 1
		}
	}
	return data[start:end], end
}

func (t *tokens) parseAttribute(data []byte, at int) (end int, _ error) {
	_, end = localName(data, at)
	name, equals := data[at:end], 0 // with its prefix, as xmlns:r is not r
	at = end
	for ; at < len(data) && (data[at] == '=' || data[at] <= ' '); at++ {
		if data[at] == '=' {
			equals++
		}
	}
	if at == len(data) {
		return 0, errIncomplete
	} else if len(name) == 0 || equals != 1 || data[at] != '"' && data[at] != '\'' {
		return 0, errBadTag
	}
	for end = at + 1; end < len(data) && data[end] != data[at]; end++ {
		if data[end] == '<' {
			return 0, errBadTag
		}
	}
	switch value := data[at+1 : end]; {
	case end == len(data):
		return 0, errIncomplete
	case len(name) > 1:
	case name[0] == 'r':
		t.reference = value
	case name[0] == 's':
		t.style = value
	case name[0] == 't':
		t.cell = value
	}
	return end + 1, nil
}

func (t *tokens) parseMarkup(data []byte) (size int, _ error) {
	unread := bytes.NewReader(data)
	decoder := xml.NewDecoder(unread)
	token, err := decoder.RawToken()
	if err != nil && unread.Len() == 0 {
		return 0, errIncomplete
	}
	t.kind = otherMarkup
	if text, ok := token.(xml.CharData); ok {
		t.kind, t.name = charData, text
	}
	return int(decoder.InputOffset()), err
}

// nextStart moves to the next start tag. It returns false at the end of the enclosing element.
func (t *tokens) nextStart(around string) (bool, error) {
	for {
		if err := t.next(); err != nil || t.kind == endTag && string(t.name) == around {
			return false, err
		} else if t.kind == startTag {
			return true, nil
		}
	}
}

// drain reads to the end, where the checksum is.
func (t *tokens) drain() error {
	_, err := io.Copy(io.Discard, t.part)
	return err
}

// appendText reads a cell or a shared string, without its phonetic hints.
func (t *tokens) appendText(text []byte, element string) (_ []byte, hasFormula bool, err error) {
	start, inText, inHint := len(text), false, false
	for {
		if err := t.next(); err != nil {
			return nil, false, err
		}
		if inText && !inHint {
			if text, err = appendDecoded(text, t.text); err != nil {
				return nil, false, err
			}
			if t.kind == charData {
				text = append(text, t.name...)
			}
			if size := len(text) - start; int64(size) > t.limits.CellBytes {
				return nil, false, t.limits.CheckCell(size)
			}
		}
		switch name := t.name; {
		case t.kind == startTag:
			inText, inHint, hasFormula = string(name) == "t" || string(name) == "v", inHint || string(name) == "rPh", hasFormula || string(name) == "f"
		case t.kind == endTag && string(name) == element:
			return append(text[:start], unescape(text[start:])...), hasFormula, nil
		case t.kind == endTag:
			inText, inHint = false, inHint && string(name) != "rPh"
		}
	}
}

// needsDecoding has the bytes that start an entity, a line end to be changed, or something that XML may forbid.
var needsDecoding = func() (set [256]bool) {
	for c := range byte(' ') {
		set[c] = c != '\t' && c != '\n'
	}
	set['&'], set['>'], set[0xef] = true, true, true
	return set
}()

func appendDecoded(text, raw []byte) ([]byte, error) {
	var all byte
	plain := true
	for _, c := range raw {
		all, plain = all|c, plain && !needsDecoding[c]
	}
	if plain && (all < utf8.RuneSelf || utf8.Valid(raw)) {
		return append(text, raw...), nil
	}
	token, err := xml.NewDecoder(bytes.NewReader(raw)).RawToken()
	decoded, _ := token.(xml.CharData)
	return append(text, decoded...), err
}
