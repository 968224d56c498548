package rules

import (
	"fmt"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
)

// A Period is a unit of the calendar.
type Period string

// The periods. A week starts on Monday.
const (
	Day     Period = "day"
	Week    Period = "week"
	Month   Period = "month"
	Quarter Period = "quarter"
)

// Check refuses an unknown period. key names the setting.
func (p Period) Check(key string) error {
	if p != Day && p != Week && p != Month && p != Quarter {
		return fmt.Errorf("%s is %q: it must be %s, %s, %s or %s", key, p, Day, Week, Month, Quarter)
	}
	return nil
}

// Around returns the first and the last day of the period that has a day.
func (p Period) Around(day arrow.Date32) (first, last arrow.Date32) {
	date, months := day.ToTime(), 1
	switch p {
	case Day:
		return day, day
	case Week:
		first = day - arrow.Date32((date.Weekday()+6)%7)
		return first, first + 6
	case Quarter:
		months = 3
	}
	start := time.Date(date.Year(), date.Month()-(date.Month()-1)%time.Month(months), 1, 0, 0, 0, 0, time.UTC)
	return arrow.Date32FromTime(start), arrow.Date32FromTime(start.AddDate(0, months, -1))
}
