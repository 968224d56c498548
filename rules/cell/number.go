package cell

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// Conventions say how to read ambiguous cells. The zero value assumes only a decimal point.
type Conventions struct {
	DateOrder string // dmy, mdy or ymd
	Decimal   string // "." or ","
	// PointToo means that a number without a comma is read with a decimal point, whatever Decimal says.
	PointToo bool
	// Zone is the time zone that decides the day of a time with an offset. Nil means UTC.
	Zone *time.Location
}

// Validate reports a setting that is wrong.
func (c Conventions) Validate() error {
	switch {
	case c.DateOrder != "" && c.DateOrder != "dmy" && c.DateOrder != "mdy" && c.DateOrder != "ymd":
		return fmt.Errorf("the date order is %q: it must be dmy, mdy or ymd", c.DateOrder)
	case c.Decimal != "" && c.Decimal != "." && c.Decimal != ",":
		return fmt.Errorf(`the decimal mark is %q: it must be "." or ","`, c.Decimal)
	}
	return nil
}

// The reasons why a cell cannot be read as a number or a date. All but the first mean that it is ambiguous, and say what to do.
var (
	ErrUnreadable  = errors.New("it cannot be read")
	ErrDateOrder   = errors.New("day and month are never guessed: write the year first, or set --date-order or input.date_order to dmy or mdy")
	errEpoch       = errors.New(`milliseconds since 1970 have no time zone: export dates as text, in pandas with date_format="iso"`)
	ErrDecimalMark = errors.New(`it has the other decimal mark: set input.decimal to "," or ".", as the file has it`)
)

// Number reads a number, with or without thousands separators and a currency sign.
func (c Conventions) Number(text []byte) (float64, error) {
	var scratch [64]byte
	point, thousands := byte('.'), byte(',')
	text = fold(scratch[:], text)
	if c.Decimal == "," && (!c.PointToo || bytes.IndexByte(text, ',') >= 0) {
		point, thousands = thousands, point
	}
	if len(text) > 0 && (text[0] > '9' || text[0] == '$' || text[len(text)-1] > '9') {
		text = bytes.Trim(text, "¥￥$€£元 \u00a0")
	}
	if value, ok := readNumber(text, point, thousands); ok {
		return value, nil
	} else if _, ok := readNumber(text, thousands, point); ok {
		return 0, ErrDecimalMark
	}
	return 0, ErrUnreadable
}

func readNumber(text []byte, point, thousands byte) (float64, bool) {
	var scratch [32]byte
	start := len(text) - len(bytes.TrimLeft(text, "+-"))
	at := skipDigits(text, start)
	plain := append(scratch[:0], text[:at]...)
	if at > start && at-start <= 3 && text[start] != '0' {
		for ; at < len(text) && (text[at] == thousands || text[at] == ' ') && skipDigits(text, at+1) == at+4; at += 4 {
			plain = append(plain, text[at+1:at+4]...)
		}
	}
	if at < len(text) && text[at] == point {
		plain, at = append(plain, '.'), at+1
	}
	if len(bytes.TrimLeft(text[at:], "0123456789e+-")) > 0 {
		return 0, false
	}
	value, err := strconv.ParseFloat(string(append(plain, text[at:]...)), 64)
	return value, err == nil
}
