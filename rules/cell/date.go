package cell

import (
	"cmp"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
)

// DayOf returns the date that a time has in its own zone.
func DayOf(t time.Time) arrow.Date32 {
	_, offset := t.Zone()
	const day = 86400
	seconds := t.Unix() + int64(offset)
	return arrow.Date32((seconds - (seconds%day+day)%day) / day)
}

// Excel counts days from 30 December 1899. Only the serials of 2000 to 2099 are accepted, as other numbers may not be dates.
const excelEpoch, firstSerial, lastSerial = -25569, 36526, 73050

// Day reads a date as people and their programs write it, with or without a time.
func (c Conventions) Day(text []byte) (arrow.Date32, error) {
	var scratch [64]byte
	s := dateScanner{text: Key(scratch[:], text)}
	var year, month, day dateField
	switch first := s.field(); {
	case first.digits == 5 && first.value >= firstSerial && first.value <= lastSerial && (len(s.rest()) == 0 || s.rest()[0] == '.' && skipDigits(s.rest(), 1) == len(s.rest())):
		return arrow.Date32(first.value + excelEpoch), nil
	case first.digits == 13 && first.value < 4e12 && len(s.rest()) == 0:
		return 0, errEpoch
	case first.digits == 14:
		first.value /= 1e6
		fallthrough
	case first.digits == 8:
		year, month, day = dateField{value: first.value / 1e4, digits: 4}, dateField{value: first.value / 100 % 100}, dateField{value: first.value % 100}
	default:
		second := s.nextField()
		third := s.nextField()
		switch order := c.DateOrder; {
		case first.digits == 4, first.unit == 'y':
			year, month, day = first, second, third
		case second.unit == 'm':
			day, month, year = first, second, third
		case first.unit == 'm':
			month, day, year = first, second, third
		case order == "dmy":
			day, month, year = first, second, third
		case order == "mdy":
			month, day, year = first, second, third
		case order == "ymd":
			year, month, day = first, second, third
		case min(first.digits, second.digits) > 0 && max(first.digits, second.digits) <= 2 && (third.digits == 2 || third.digits == 4):
			return 0, ErrDateOrder
		}
	}
	if year.digits == 2 { // as Oracle's RR does
		year.value = 1950 + (year.value+50)%100
	}
	t := time.Date(year.value, time.Month(month.value), day.value, 0, 0, 0, 0, time.UTC)
	minutes, hasZone, ok := s.clock()
	if !ok || year.digits != 2 && year.digits != 4 || month.value < 1 || month.value > 12 || t.Day() != day.value {
		return 0, ErrUnreadable
	} else if hasZone {
		t = t.Add(time.Duration(minutes) * time.Minute).In(cmp.Or(c.Zone, time.UTC))
	}
	return DayOf(t), nil
}

type dateScanner struct {
	text []byte
	at   int
}

func (s *dateScanner) rest() []byte { return s.text[s.at:] }

func (s *dateScanner) skip(marks string) {
	for s.at < len(s.text) && strings.IndexByte(marks, s.text[s.at]) >= 0 {
		s.at++
	}
}

type dateField struct {
	value, digits int
	unit          byte // y or m, if the text says so
}

func (s *dateScanner) take(word string) bool {
	found := len(s.rest()) >= len(word) && string(s.rest()[:len(word)]) == word
	if found {
		s.at += len(word)
	}
	return found
}

func (s *dateScanner) number() (value, digits int) {
	for ; digits < min(len(s.rest()), 15) && s.rest()[digits]-'0' <= 9; digits++ {
		value = value*10 + int(s.rest()[digits]-'0')
	}
	s.at += digits
	return value, digits
}

var monthNames = [...]string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}

func (s *dateScanner) field() (f dateField) {
	f.value, f.digits = s.number()
	if f.digits == 0 {
		for i, name := range monthNames {
			if s.take(name) || i == 8 && s.take("sept") || s.take(name[:3]) {
				return dateField{value: i + 1, unit: 'm'}
			}
		}
	}
	switch {
	case len(s.rest()) == 0 || s.rest()[0] < 0x80:
	case s.take("年"):
		f.unit = 'y'
	case s.take("月"):
		f.unit = 'm'
	default:
		_ = s.take("日") || s.take("号")
	}
	return f
}

func (s *dateScanner) nextField() dateField {
	s.skip("-/., ")
	return s.field()
}

// clock reads what follows the date. With a zone, it returns the time in UTC.
func (s *dateScanner) clock() (minutes int, hasZone, ok bool) {
	if len(s.rest()) == 0 {
		return 0, false, true
	}
	s.skip("t, ")
	afternoon := s.take("下午")
	morning := s.take("上午")
	s.take(" ")
	hour, hourDigits := s.number()
	if hourDigits == 0 || hour > 24 || !s.take(":") && !s.take(".") {
		return 0, false, false
	}
	minute, _ := s.number()
	s.skip("0123456789:. ")
	if afternoon || s.take("pm") || s.take("下午") {
		hour = hour%12 + 12
	} else if morning || s.take("am") || s.take("上午") {
		hour %= 12
	}
	s.take(" ")
	hasZone = s.take("z") || s.take("utc") || s.take("gmt")
	if west := s.take("-"); west || s.take("+") {
		offset, digits := s.number()
		s.take(":")
		if digits <= 2 {
			rest, _ := s.number()
			offset = offset*100 + rest
		}
		hasZone, offset = true, offset/100*60+offset%100
		if west {
			offset = -offset
		}
		minute -= offset
	}
	return 60*hour + minute, hasZone, len(s.rest()) == 0 && max(minute, -minute) < 24*60
}
