package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/stream/internal/naming"
)

// Expect says who must send a list in each period.
type Expect struct {
	Senders []string     `json:"senders"      yaml:"senders"`
	Every   rules.Period `json:"every"        yaml:"every"`
	// By is a day of the period, a time of day, or both, as in "5", "fri 18:00" or "09:30". If it is empty, the whole period counts.
	By string `json:"by,omitempty" yaml:"by"`
}

// Validate reports the first setting that is wrong. A nil Expect is valid, and expects nobody.
func (e *Expect) Validate() error {
	if e == nil {
		return nil
	} else if len(e.Senders) == 0 {
		return errors.New("expect needs senders, as in {senders: [gd, sh], every: month, by: 5}")
	}
	for i, name := range e.Senders {
		if err := naming.CheckName(name); err != nil {
			return fmt.Errorf("expect.senders: %w", err)
		} else if (&Expect{Senders: e.Senders[:i]}).Has(name) {
			return fmt.Errorf("expect.senders has %s twice: list it once", name)
		}
	}
	_, _, err := e.parseBy()
	return cmp.Or(e.Every.Check("expect.every"), err)
}

// Has reports whether a sender is expected, in any letter case.
func (e *Expect) Has(sender string) bool {
	return e != nil && slices.ContainsFunc(e.Senders, func(name string) bool { return strings.EqualFold(name, sender) })
}

// Due returns the moment from which a list is late, in the period that has a day.
func (e *Expect) Due(day arrow.Date32, zone *time.Location) time.Time {
	first, last := e.Every.Around(day)
	nth, minute, _ := e.parseBy() // it has been validated
	year, month, date := min(first+arrow.Date32(nth-1), last).ToTime().Date()
	return time.Date(year, month, date, 0, minute, 0, 0, zone)
}

// parseBy returns the day of the period, from 1, and the minute of that day.
func (e *Expect) parseBy() (day, minute int, _ error) {
	longest := map[rules.Period]int{rules.Day: 1, rules.Week: 7, rules.Month: 31, rules.Quarter: 92}[e.Every]
	words := strings.Fields(strings.ToLower(e.By))
	day, minute = longest, 24*60
	if len(words) > 0 {
		if clock, err := time.Parse("15:04", words[len(words)-1]); err == nil {
			minute, words = 60*clock.Hour()+clock.Minute(), words[:len(words)-1]
		}
	}
	switch {
	case len(words) == 0 && (e.Every == rules.Day || e.By == ""):
		return day, minute, nil
	case e.Every == rules.Day:
		return 0, 0, fmt.Errorf(`expect.by is %q: for every day, give a time such as "09:30"`, e.By)
	case len(words) == 1:
		day = e.dayNamed(words[0])
	}
	if len(words) != 1 || day < 1 || day > longest {
		return 0, 0, fmt.Errorf(`expect.by is %q: give a day of the %s from 1 to %d, and optionally a time, as in "5 18:00"`, e.By, e.Every, longest)
	}
	return day, minute, nil
}

// dayNamed returns zero for a word that is neither a number nor, in a week, the name of a day.
func (e *Expect) dayNamed(word string) int {
	for day := 1; day <= 7 && e.Every == rules.Week && len(word) >= len("mon"); day++ {
		if strings.HasPrefix(strings.ToLower(time.Weekday(day%7).String()), word) {
			return day
		}
	}
	day, _ := strconv.Atoi(word)
	return day
}
