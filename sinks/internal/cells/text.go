package cells

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"sluice/sinks/internal/target"
)

const clockLayout = "2006-01-02 15:04:05.999999999"

// Format returns the text of a cell that is not null. It loses nothing.
func Format(c target.Cell, t target.Type) string {
	switch t.Kind {
	case target.Integer:
		return strconv.FormatInt(c.Int, 10)
	case target.Boolean:
		return strconv.FormatBool(c.Int != 0)
	case target.Float:
		return strconv.FormatFloat(c.Float(), 'f', -1, t.Bits)
	case target.Date:
		return c.Time().Format(time.DateOnly)
	case target.Timestamp:
		return c.Time().Format(clockLayout)
	case target.Instant:
		return c.Time().Format(clockLayout + "Z")
	}
	return c.Text
}

// Digits returns a decimal's digits before and after the point, without leading and trailing zeros.
func Digits(decimal string) (whole, fraction string) {
	whole, fraction, _ = strings.Cut(decimal, ".")
	return strings.TrimLeft(whole, "+-0"), strings.TrimRight(fraction, "0")
}

// Parse converts text to a cell. It fails unless the type holds the value exactly.
func Parse(text string, t target.Type) (target.Cell, error) {
	c, err := parse(text, t, nil)
	if err != nil || c.Null {
		return c, err
	}
	return c, checkBounds(&c, &t)
}

func parse(text string, t target.Type, zone *time.Location) (target.Cell, error) {
	if t.Kind == target.Text || t.Kind == target.Binary {
		return target.Cell{Text: text}, nil
	}
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return target.Cell{Null: true}, nil
	case t.Kind == target.Boolean:
		set, err := strconv.ParseBool(text)
		if err != nil {
			return target.Cell{}, errors.New("it is not true, false, 1 or 0")
		}
		return flag(set), nil
	case t.Kind == target.Float:
		return parseFloat(text, t.Bits)
	case isTime(t.Kind):
		return parseTime(text, t.Kind, zone)
	}
	decimal, err := parseDecimal(text)
	if err != nil || t.Kind == target.Decimal {
		return target.Cell{Text: decimal}, err
	}
	whole, err := strconv.ParseInt(decimal, 10, 64)
	if err != nil {
		return target.Cell{}, errors.New("it is not a whole number of up to 64 bits")
	}
	return target.Cell{Int: whole}, nil
}

func parseDecimal(text string) (string, error) {
	sign := ""
	switch text[0] {
	case '-':
		sign, text = "-", text[1:]
	case '+':
		text = text[1:]
	}
	if digits := strings.Replace(text, ".", "", 1); digits == "" || strings.Trim(digits, "0123456789") != "" {
		return "", errors.New("it is not a number in plain digits")
	}
	whole, fraction := Digits(text)
	return strings.TrimSuffix(sign+cmp.Or(whole, "0")+"."+fraction, "."), nil
}

// parseFloat fails unless the float keeps every digit of the text.
func parseFloat(text string, bits int) (target.Cell, error) {
	significant := func(text string) string {
		mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
		return strings.Trim(strings.Replace(mantissa, ".", "", 1), "+-0")
	}
	value, err := strconv.ParseFloat(text, bits)
	if err != nil {
		return target.Cell{}, errors.New("it is not a number that a float can hold")
	}
	digits := significant(text)
	if !math.IsNaN(value) && !math.IsInf(value, 0) && significant(strconv.FormatFloat(value, 'e', len(digits)-1, bits)) != digits {
		return target.Cell{}, errors.New("it has more digits than the column's floats hold")
	}
	return target.FloatCell(value), nil
}

// The year must come first, because day and month are ambiguous in 03/04/2026.
var (
	dateLayouts = []string{"2006-1-2", "2006/1/2", "20060102", "2006年1月2日", "2006.1.2"}
	timeLayouts = []string{" 15:04:05", "", " 15:04", " 15:04:05Z07:00", " 15:04:05Z07", " 15:04:05Z0700"}
)

func parseTime(text string, kind target.Kind, zone *time.Location) (target.Cell, error) {
	text = strings.Replace(text, "T", " ", 1)
	for _, date := range dateLayouts {
		for _, clock := range timeLayouts {
			if t, err := time.Parse(date+clock, text); err == nil {
				return inZone(t, strings.Contains(clock, "Z"), kind == target.Instant, zone)
			}
		}
	}
	return target.Cell{}, errors.New("it is not a date or time with the year first, such as 2026-06-30 09:30:00")
}

func inZone(t time.Time, hasZone, needsZone bool, zone *time.Location) (target.Cell, error) {
	relabel := func(t time.Time, zone *time.Location) time.Time {
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
	}
	switch {
	case hasZone == needsZone:
	case zone == nil:
		return target.Cell{}, fmt.Errorf("either the value or the column has a time zone, but not both: %w", ErrNoZone)
	case needsZone:
		t = relabel(t, zone)
	default:
		t = relabel(t.In(zone), time.UTC)
	}
	return target.TimeCell(t), nil
}
