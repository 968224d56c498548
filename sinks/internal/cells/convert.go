package cells

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"sluice/sinks/internal/target"
)

const secondsPerDay = 24 * 60 * 60

// A Converter makes a cell fit its column, or says why the column cannot hold that value.
type Converter func(*target.Cell) error

// Convert returns the converter from a type to a column, or an error if no value could fit. zone is
// the time zone of times that have none, and may be nil.
func Convert(from target.Type, to target.Column, zone *time.Location) (Converter, error) {
	change, err := changeKind(from, to.Type, zone)
	if err != nil {
		return nil, err
	}
	return func(c *target.Cell) (err error) {
		if change != nil && !c.Null {
			if *c, err = change(*c); err != nil {
				return err
			}
		}
		switch {
		case c.Null && to.Required:
			return errors.New("it is empty, and the column is NOT NULL")
		case c.Null:
			return nil
		}
		if err = checkBounds(c, &to.Type); err == nil && to.Check != nil {
			err = to.Check(*c)
		}
		return err
	}, nil
}

func isNumber(k target.Kind) bool { return k >= target.Decimal && k <= target.Float }
func isTime(k target.Kind) bool   { return k >= target.Date }

// ErrNoZone is in the error for a column or a value that cannot be converted without a time zone.
var ErrNoZone = errors.New("set timezone to say which is meant")

// changeKind returns nil if cells need no change. Otherwise the returned function converts through text, which loses nothing.
func changeKind(from, to target.Type, zone *time.Location) (func(target.Cell) (target.Cell, error), error) {
	switch {
	case to.Kind == target.Unsupported:
		return nil, errors.New("sluice cannot write that type")
	case from.Kind == to.Kind && (to.Kind != target.Float || from.Bits <= to.Bits):
		return nil, nil
	case from.Kind <= target.Binary && to.Kind <= target.Binary:
		return nil, nil
	case from.Kind == target.Decimal && from.Scale > 0 && to.Kind == target.Float:
		return nil, errors.New("a decimal would be rounded there: use a decimal or text column")
	case isTime(from.Kind) && isTime(to.Kind) && (from.Kind == target.Instant) != (to.Kind == target.Instant) && zone == nil:
		return nil, fmt.Errorf("only one of them has a time zone: %w", ErrNoZone)
	case from.Kind == target.Boolean && isNumber(to.Kind):
		from.Kind = target.Integer
	case from.Kind <= target.Binary && isNumber(to.Kind):
		return func(c target.Cell) (target.Cell, error) {
			if isCode(c.Text) {
				return c, errLeadingZero
			}
			return parse(c.Text, to, zone)
		}, nil
	case from.Kind <= target.Binary, to.Kind == target.Text, isNumber(from.Kind) && isNumber(to.Kind), isTime(from.Kind) && isTime(to.Kind):
	default:
		return nil, errors.New("they are not the same kind of value")
	}
	return func(c target.Cell) (target.Cell, error) { return parse(Format(c, from), to, zone) }, nil
}

var errLeadingZero = errors.New("a number column would lose its leading zero: make the column text")

// isCode reports whether text is a whole number whose leading zero may mean something, as in a phone number or an area code.
// Two digits, such as the month 06, are too few for that.
func isCode(text string) bool {
	text = strings.TrimSpace(text)
	if len(text) < 3 || text[0] != '0' {
		return false
	}
	whole, fraction, _ := strings.Cut(text, ".")
	return len(whole) >= 3 && strings.Trim(whole, "0") != "" && strings.Trim(whole, "0123456789") == "" && strings.Trim(fraction, "0") == ""
}

// checkBounds refuses a value that the database would round or truncate, with or without an error.
func checkBounds(c *target.Cell, t *target.Type) error {
	switch t.Kind {
	case target.Text:
		if !utf8.ValidString(c.Text) {
			return errors.New("it is not valid UTF-8")
		}
		if t.MaxChars > 0 && len(c.Text) > t.MaxChars && utf8.RuneCountInString(c.Text) > t.MaxChars {
			return fmt.Errorf("it is too long: the column holds %d characters", t.MaxChars)
		}
	case target.Integer:
		if spare := 64 - t.Bits; c.Int<<spare>>spare != c.Int {
			return fmt.Errorf("it is too large for an integer of %d bits", t.Bits)
		}
	case target.Decimal:
		if whole, fraction := Digits(c.Text); t.Precision > 0 && (len(whole) > t.Precision-t.Scale || len(fraction) > t.Scale) {
			return fmt.Errorf("it has more digits than the column holds: %d, with %d after the point", t.Precision, t.Scale)
		}
	case target.Date, target.Timestamp, target.Instant:
		return checkTime(c, t)
	}
	return nil
}

func checkTime(c *target.Cell, t *target.Type) error {
	const year1, year10000 = -62135596800, 253402300800
	switch {
	case c.Int < year1 || c.Int >= year10000:
		return errors.New("its year is not from 1 to 9999")
	case t.Kind == target.Date && c.Int%secondsPerDay != 0:
		return errors.New("it has a time of day, and the column holds dates")
	case c.Nanos != 0 && c.Nanos%int32(math.Pow10(9-t.Scale)) != 0:
		return fmt.Errorf("it is more precise than the column, which holds %d digits of a second", t.Scale)
	}
	return nil
}
