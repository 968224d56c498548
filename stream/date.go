package stream

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/redact"
)

func formatDay(day arrow.Date32) string { return day.ToTime().Format(time.DateOnly) }

func (e *Engine) conventions(in Input) cell.Conventions {
	c := in.Conventions()
	c.Zone = e.zone
	return c
}

// readDay is for the days of calls and opt-outs. The first of 1970, or an earlier one, is what programs write for none.
func (t *Tally) readDay(c cell.Conventions, text string) (arrow.Date32, bool) {
	day, err := c.Day([]byte(text))
	t.NeedsDateOrder = t.NeedsDateOrder || errors.Is(err, cell.ErrDateOrder)
	return day, err == nil && day > 0
}

// mayMeanNever is true of 31-DEC-99, which is how Oracle shows the year 9999.
func mayMeanNever(text string, day, today arrow.Date32) bool {
	_, notSerial := strconv.ParseFloat(text, 64)
	return day < today && notSerial != nil && !strings.Contains(text, formatDay(day)[:4])
}

// typedDay reads a flag, a header or a path, where five digits are a slip and not Excel's.
func (e *Engine) typedDay(text string) (arrow.Date32, bool) {
	day, ok := newTally().readDay(e.conventions(Input{}), text)
	return day, ok && len(strings.TrimSpace(text)) > 5
}

// argumentDay reads the value of a flag, or returns fallback for an empty one.
func (e *Engine) argumentDay(flag, text string, fallback arrow.Date32) (arrow.Date32, error) {
	if text == "" {
		return fallback, nil
	}
	day, ok := e.typedDay(text)
	if !ok {
		return 0, fault.Usagef("%s %q is not a date: write it as YYYY-MM-DD", flag, redact.Text(text))
	}
	return day, nil
}
