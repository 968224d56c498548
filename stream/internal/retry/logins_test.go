package retry

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"sluice/sinks"
)

func TestThePausesAfterARefusedLoginGrow(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var logins Logins
		var tried []int
		for minute := range 120 {
			err := logins.Do("crm", func() error {
				tried = append(tried, minute)
				// Another caller must not join this attempt.
				if minute > 0 && logins.Do("crm", func() error { return nil }) == nil {
					t.Error("two callers logged in at once")
				}
				return sinks.ErrLogin
			})
			if !errors.Is(err, sinks.ErrLogin) {
				t.Fatalf("the error is %v", err)
			}
			time.Sleep(time.Minute)
		}
		if want := []int{0, 15, 45, 105}; !slices.Equal(tried, want) {
			t.Errorf("it logged in at the minutes %v, want %v", tried, want)
		}
		succeed := func() error { return nil }
		otherErr := logins.Do("other", succeed)
		time.Sleep(2 * time.Hour)
		if err := errors.Join(otherErr, logins.Do("crm", succeed), logins.Do("crm", succeed)); err != nil {
			t.Errorf("a login that works got %v", err)
		}
	})
}
