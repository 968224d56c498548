package oracle

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/sijms/go-ora/v2/converters"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// A charset is the database's character set. go-ora converts on the client, and silently replaces characters that the set lacks.
type charset struct {
	name      string
	converter converters.IStringConverter // nil for all of Unicode
}

const (
	allUnicode = "AL32UTF8"
	// oldUnicode stores a character beyond the first 65,536 in a form that go-ora does not write.
	oldUnicode = "UTF8"
)

func newCharset(name string, id int) charset {
	if name == allUnicode {
		return charset{name: name}
	}
	return charset{name, converters.NewStringConverter(id)}
}

// size returns how many bytes text takes in the database.
func (s charset) size(text string) (int, error) {
	if s.converter == nil || !strings.ContainsFunc(text, func(r rune) bool { return r > 0x7f }) {
		return len(text), nil
	}
	encoded := s.converter.Encode(text)
	if s.converter.Decode(encoded) != text || s.name == oldUnicode && strings.ContainsFunc(text, func(r rune) bool { return r > 0xffff }) {
		return 0, fmt.Errorf("it has a character that the database's %s lacks", s.name)
	}
	return len(encoded), nil
}

func nationalSize(text string) (size int, _ error) {
	for _, r := range text {
		size += 2 * utf16.RuneLen(r)
	}
	return size, nil
}

func binarySize(value string) (int, error) { return len(value), nil }

// sizeCheck refuses a value that is too long, which saves a search for its row.
func sizeCheck(room int, sizeOf func(string) (int, error), required bool) func(target.Cell) error {
	return func(c target.Cell) error {
		size, err := sizeOf(c.Text)
		switch {
		case size > room:
			return fmt.Errorf("it is too long: the column takes %d bytes", room)
		case c.Text == "" && required:
			return errors.New("it is empty, which in Oracle is null, and the column is NOT NULL")
		}
		return err
	}
}

func checkNumber(c target.Cell) error {
	whole, fraction := cells.Digits(c.Text)
	if len(strings.Trim(whole+fraction, "0")) > 38 || len(whole) > 125 || len(fraction) > 130 {
		return errors.New("it has more digits than a NUMBER holds")
	}
	return nil
}
