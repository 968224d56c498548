package settings

import (
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/redact"
)

// A Calendar is a clock in a time zone.
type Calendar struct {
	Zone  *time.Location
	Clock func() time.Time
}

// Now returns the time in the calendar's zone.
func (c Calendar) Now() time.Time { return c.Clock().In(c.Zone) }

// Today returns the day in the calendar's zone.
func (c Calendar) Today() arrow.Date32 { return cell.DayOf(c.Now()) }

// DayOf returns the day of t in the calendar's zone, or today if t is zero.
func (c Calendar) DayOf(t time.Time) arrow.Date32 {
	if t.IsZero() {
		return c.Today()
	}
	return cell.DayOf(t.In(c.Zone))
}

// Conventions returns how the dates and numbers in a file's cells are read.
func (c Calendar) Conventions(in formats.Input) cell.Conventions {
	conventions := in.Conventions()
	conventions.Zone = c.Zone
	return conventions
}

// ParseDay reads a date from a flag, a header or a path. There, five digits are a typo and not an Excel date.
func (c Calendar) ParseDay(text string) (day arrow.Date32, ok bool) {
	day, err := c.Conventions(formats.Input{}).Day([]byte(text))
	return day, err == nil && day > 0 && len(strings.TrimSpace(text)) > 5
}

// FlagDay reads the value of a flag. It returns fallback if the value is empty.
func (c Calendar) FlagDay(flag, text string, fallback arrow.Date32) (arrow.Date32, error) {
	if text == "" {
		return fallback, nil
	}
	day, ok := c.ParseDay(text)
	if !ok {
		return 0, fault.BlameSender(fault.Code("bad_date", "date", redact.Excerpt(text)).Usagef("%s %q is not a date: write it as YYYY-MM-DD", flag, redact.Text(text)))
	}
	return day, nil
}

// FormatDay writes a day as YYYY-MM-DD.
func FormatDay(day arrow.Date32) string { return day.ToTime().Format(time.DateOnly) }

// FormatUntil writes the last day of a DND entry, or "" if it has none.
func FormatUntil(until arrow.Date32) string {
	if until == state.Forever || until == state.NotListed {
		return ""
	}
	return FormatDay(until)
}
