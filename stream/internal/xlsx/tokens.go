package xlsx

import (
	"encoding/xml"
	"errors"
	"io"

	"sluice/stream/internal/table"
)

// tokens reads a large part, in bounded memory.
type tokens struct {
	io.Closer
	limits  table.Limits
	bounded io.LimitedReader
	decoder *xml.Decoder
}

func (w *workbook) tokens(name string) (*tokens, error) {
	part, err := w.open(name)
	t := &tokens{Closer: part, limits: w.limits, bounded: io.LimitedReader{R: part}}
	t.decoder = xml.NewDecoder(&t.bounded)
	return t, err
}

func (t *tokens) next() (xml.Token, error) {
	t.bounded.N = 10*t.limits.CellBytes + 1<<16 // a character can take ten bytes to write
	token, err := t.decoder.RawToken()
	if t.bounded.N <= 0 {
		return nil, t.limits.CheckCell(int(t.limits.CellBytes) + 1)
	} else if errors.Is(err, io.EOF) {
		err = errors.New("a part ends too early")
	}
	return token, err
}

// nextStart returns the next start tag, or nil at the end of the enclosing element.
func (t *tokens) nextStart(around string) (*xml.StartElement, error) {
	for {
		token, err := t.next()
		if start, ok := token.(xml.StartElement); ok {
			return &start, nil
		} else if end, ok := token.(xml.EndElement); err != nil || ok && end.Name.Local == around {
			return nil, err
		}
	}
}

// drain reads to the end, where the checksum is.
func (t *tokens) drain() error {
	_, err := io.Copy(io.Discard, t.bounded.R)
	return err
}

// appendText reads a cell or a shared string, without its phonetic hints.
func (t *tokens) appendText(text []byte, element string) (_ []byte, hasFormula bool, _ error) {
	start, inText, inHint := len(text), false, false
	for {
		token, err := t.next()
		switch token := token.(type) {
		case xml.StartElement:
			name := token.Name.Local
			inText, inHint, hasFormula = name == "t" || name == "v", inHint || name == "rPh", hasFormula || name == "f"
		case xml.EndElement:
			inText, inHint = false, inHint && token.Name.Local != "rPh"
			if token.Name.Local == element {
				return append(text[:start], unescape(text[start:])...), hasFormula, nil
			}
		case xml.CharData:
			if inText && !inHint {
				text = append(text, token...)
				err = t.limits.CheckCell(len(text) - start)
			}
		}
		if err != nil {
			return nil, false, err
		}
	}
}

func attribute(element *xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
