package settings

import (
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
)

func TestWhenAListIsDue(t *testing.T) {
	wednesday := arrow.Date32FromTime(time.Date(2027, time.February, 10, 0, 0, 0, 0, time.UTC))
	for _, c := range []struct {
		every   rules.Period
		by, due string
	}{
		{rules.Day, "", "02-11 00:00"}, {rules.Day, "9:30", "02-10 09:30"}, {rules.Day, "5", ""},
		{rules.Week, "Friday 18:00", "02-12 18:00"}, {rules.Week, "sun", "02-15 00:00"}, {rules.Week, "1", "02-09 00:00"}, {rules.Week, "8", ""},
		{rules.Month, "5", "02-06 00:00"}, {rules.Month, "31", "03-01 00:00"}, {rules.Month, "0", ""}, {rules.Month, "18:00", ""}, {rules.Month, "fri", ""},
		{rules.Quarter, "32 12:00", "02-01 12:00"}, {rules.Quarter, "", "04-01 00:00"}, {"year", "", ""},
	} {
		e, due := &Expect{Senders: []string{"gd"}, Every: c.every, By: c.by}, ""
		if e.Validate() == nil {
			due = e.Due(wednesday, time.UTC).Format("01-02 15:04")
		}
		if due != c.due {
			t.Errorf("every %s by %q is due %q, want %q", c.every, c.by, due, c.due)
		}
	}
}
