package rules

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
)

// The scopes of a [Cooldown].
const (
	ScopeAll     = "all"     // contacts of every profile count
	ScopeProfile = "profile" // only the profile's own contacts count, and history without a profile
)

const maxCooldownDays = 36500

// A Cooldown blocks a number that has Max or more contacts less than Days
// before or after a batch's date. With zero Days it blocks nothing.
type Cooldown struct {
	Days  int    `json:"days"  yaml:"days"`
	Max   int    `json:"max"   yaml:"max"`
	Scope string `json:"scope" yaml:"scope"`
}

// DefaultCooldown allows one contact in 90 days, over all profiles.
func DefaultCooldown() Cooldown { return Cooldown{Days: 90, Max: 1, Scope: ScopeAll} }

// Validate reports the first setting that is out of range.
func (c Cooldown) Validate() error {
	switch {
	case c.Days < 0 || c.Days > maxCooldownDays:
		return fmt.Errorf("cooldown.days is %d: it must be from 0 to %d", c.Days, maxCooldownDays)
	case c.Max < 1 || c.Max > math.MaxUint8:
		return fmt.Errorf("cooldown.max is %d: it must be from 1 to %d", c.Max, math.MaxUint8)
	case c.Scope != ScopeAll && c.Scope != ScopeProfile:
		return fmt.Errorf("cooldown.scope is %q: it must be %s or %s", c.Scope, ScopeAll, ScopeProfile)
	}
	return nil
}

// A Contact is one release of a number. Profile is empty for history that
// counts in every scope.
type Contact struct {
	Profile string
	Day     arrow.Date32
}

// Counts reports whether an earlier contact counts towards the cool-down of a planned one.
func (c Cooldown) Counts(earlier, planned Contact) bool {
	apart := int(planned.Day) - int(earlier.Day)
	inScope := c.Scope == ScopeAll || earlier.Profile == "" || earlier.Profile == planned.Profile
	return inScope && max(apart, -apart) < c.Days
}

// FreeDay returns the first day, on or after planned.Day, on which no cool-down blocks a number with these contacts.
func FreeDay(cooldowns []Cooldown, contacts []Contact, planned Contact) arrow.Date32 {
	blocks := func(c Cooldown) bool {
		count := 0
		for _, earlier := range contacts {
			if c.Counts(earlier, planned) {
				count++
			}
		}
		return count >= c.Max
	}
	for slices.ContainsFunc(cooldowns, blocks) {
		planned.Day++
	}
	return planned.Day
}
