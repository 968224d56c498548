package stream

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/text/width"
)

// dayOf returns the date that a time has in its own zone.
func dayOf(t time.Time) arrow.Date32 {
	return arrow.Date32FromTime(time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC))
}

func formatDay(day arrow.Date32) string { return day.ToTime().Format(time.DateOnly) }

// The year comes first, as nothing tells a day from a month in 03/04/2026.
var datePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{4})(?:(\d\d)(\d\d)|[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[日号]?)(?:\.0)?` +
		`(?:[T ]+(\d\d?):(\d\d)(?::\d\d(?:\.\d+)?)? ?(?:(Z|UTC)|([+-]\d\d):?(\d\d)?|[AP]M)?)?$`)
})

// parseDay reads a date as people type it. A time with an offset counts for its day in zone.
func parseDay(text string, zone *time.Location) (arrow.Date32, bool) {
	parts := datePattern().FindStringSubmatch(strings.TrimSpace(width.Fold.String(text)))
	if parts == nil {
		return 0, false
	}
	number := func(text string) int {
		n, _ := strconv.Atoi(text) // zero for a part that is left out
		return n
	}
	year, month, day := number(parts[1]), time.Month(number(parts[2]+parts[4])), number(parts[3]+parts[5])
	t := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	if t.Month() != month || t.Day() != day {
		return 0, false
	}
	if parts[8]+parts[9] != "" {
		offset := 60*number(strings.TrimLeft(parts[9], "+-")) + number(parts[10])
		if strings.HasPrefix(parts[9], "-") {
			offset = -offset
		}
		t = t.Add(time.Duration(60*number(parts[6])+number(parts[7])-offset) * time.Minute).In(zone)
	}
	// The first day of 1970 is what many programs write for no date.
	return dayOf(t), dayOf(t) > 0
}

// argumentDay reads the value of a flag, or returns fallback for an empty one.
func (e *Engine) argumentDay(flag, text string, fallback arrow.Date32) (arrow.Date32, error) {
	if text == "" {
		return fallback, nil
	}
	day, ok := parseDay(text, e.zone)
	if !ok {
		return 0, usage("%s %q is not a date: write it as YYYY-MM-DD", flag, mask(text))
	}
	return day, nil
}
