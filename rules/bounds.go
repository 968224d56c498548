package rules

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"sluice/rules/cell"
)

// bounds are a rule's min and max: numbers, or days since 1970. Both are included.
type bounds struct {
	min, max    float64
	dates       bool
	conventions cell.Conventions
}

func newBounds(low, high string, given Given) (*bounds, error) {
	b := &bounds{min: math.Inf(-1), max: math.Inf(1), conventions: given.Conventions}
	var lowIsDate, highIsDate bool
	err := readBound(low, given.Date, &b.min, &lowIsDate)
	if err == nil {
		err = readBound(high, given.Date, &b.max, &highIsDate)
	}
	b.dates = lowIsDate || highIsDate
	switch {
	case err != nil:
		return nil, err
	case low != "" && high != "" && lowIsDate != highIsDate:
		return nil, fmt.Errorf("min is %s and max is %s: both must be numbers, or both dates", low, high)
	case b.min > b.max && strings.HasPrefix(low, "date") == strings.HasPrefix(high, "date"):
		return nil, fmt.Errorf("min is %s and max is %s, so no row could pass: swap them", low, high)
	}
	return b, nil
}

func readBound(text string, date arrow.Date32, value *float64, isDate *bool) error {
	if text == "" {
		return nil
	} else if parts := regexp.MustCompile(`^date(?: ?([+-]) ?(\d{1,6}))?$`).FindStringSubmatch(text); parts != nil {
		days, _ := strconv.Atoi(parts[1] + parts[2]) // zero if there are none
		*value, *isDate = float64(int(date)+days), true
	} else if day, err := time.Parse("20060102", text); err == nil && day.Year() >= 1900 && day.Year() < 2100 {
		return fmt.Errorf("the bound %s could be a date or a number: write %s, or %[1]s.0", text, day.Format(time.DateOnly))
	} else if number, err := (cell.Conventions{}).Number([]byte(text)); err == nil {
		*value = number
	} else if day, err := (cell.Conventions{}).Day([]byte(text)); err == nil {
		*value, *isDate = float64(day), true
	} else {
		return fmt.Errorf("%q is not a valid min or max: write a number, a date as YYYY-MM-DD, or days from the batch's date, as in date-30", text)
	}
	return nil
}

func (b *bounds) containsText(text []byte) (bool, error) {
	if b.dates {
		day, err := b.conventions.Day(text)
		return err == nil && b.min <= float64(day) && float64(day) <= b.max, err
	}
	number, err := b.conventions.Number(text)
	return err == nil && b.min <= number && number <= b.max, err
}

// judgeValues checks a typed column without converting it to text. It returns false for other columns. If b is nil, every value passes.
func (b *bounds) judgeValues(column arrow.Array, out []outcome) bool {
	low, high, numbers, dates := math.Inf(-1), math.Inf(1), true, true
	if b != nil {
		low, high, numbers, dates = b.min, b.max, !b.dates, b.dates
	}
	switch c := column.(type) {
	case *array.Float64:
		return numbers && judgeRange(c, c.Float64Values(), low, high, out)
	case *array.Int64:
		return numbers && judgeRange(c, c.Int64Values(), low, high, out)
	case *array.Int32:
		return numbers && judgeRange(c, c.Int32Values(), low, high, out)
	case *array.Date32:
		return dates && judgeRange(c, c.Date32Values(), low, high, out)
	case *array.Timestamp:
		kind, zone := c.DataType().(*arrow.TimestampType), time.UTC
		if b != nil && kind.TimeZone != "" {
			zone = cmp.Or(b.conventions.Zone, zone)
		}
		return dates && judgeRange(c, c.TimestampValues(), startOfDay(low, zone, kind.Unit), math.Nextafter(startOfDay(high+1, zone, kind.Unit), math.Inf(-1)), out)
	}
	return false
}

func startOfDay(day float64, zone *time.Location, unit arrow.TimeUnit) float64 {
	if math.IsInf(day, 0) {
		return day
	}
	return float64(time.Date(1970, time.January, 1+int(day), 0, 0, 0, 0, zone).Unix()) * float64(time.Second/unit.Multiplier())
}

func judgeRange[T ~int32 | ~int64 | float64](column arrow.Array, values []T, low, high float64, out []outcome) bool {
	valid := validity(column)
	for i, value := range values {
		switch value := float64(value); {
		case !valid.has(i) || math.IsNaN(value):
		case value < low || value > high:
			out[i] = fails
		default:
			out[i] = passes
		}
	}
	return true
}
