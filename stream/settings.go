package stream

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	_ "time/tzdata"

	"sluice/rules"
	"sluice/sinks"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/table"
)

// DefaultProfile is the name of the one profile that there is when none is configured.
const DefaultProfile = "default"

// Settings are what the configuration says to an [Engine].
type Settings struct {
	Timezone          string                    `json:"timezone,omitempty"` // the machine's if empty
	DateToleranceDays int                       `json:"date_tolerance_days"`
	Limits            Limits                    `json:"limits"`
	Retention         Retention                 `json:"retention,omitzero"`
	Profiles          map[string]Profile        `json:"profiles"`
	Sinks             map[string]sinks.Settings `json:"sinks,omitempty"`
	// Files says how those that profiles name are read, by their paths or their bare names.
	Files map[string]Input `json:"files,omitempty"`
	// HashKey is the secret of every [Mask] with Hash. No batch stores it.
	HashKey string `json:"hash_key,omitempty"`
	// Login is a URL with its password, for the deliveries of a batch that was run with it.
	Login string `json:"login,omitempty"`
}

// A Profile is one survey's rules, how its files are read, and where its rows go.
type Profile struct {
	rules.Profile
	Input   Input             `json:"input,omitzero"`
	Rename  map[string]string `json:"rename,omitempty"` // see [Sender]
	Senders map[string]Sender `json:"senders,omitempty"`
	Deliver []Target          `json:"deliver,omitempty"`
	// HoldAbove, unless it is nil, holds a batch with a larger share of failed rows for a decision.
	HoldAbove *float64 `json:"hold_above,omitempty"`
	// Outcomes has [OutcomeContacted], [OutcomeFree] or [OutcomeDND] for each value of the call centre's.
	Outcomes map[string]string `json:"outcomes,omitempty"`
}

// DefaultSettings are those without a configuration. They name no country.
func DefaultSettings() Settings {
	return Settings{
		DateToleranceDays: 31,
		Limits:            Limits{Rows: 50_000_000, Bytes: 20 << 30, Columns: 1000, CellBytes: 1 << 20, Nesting: 64},
		Profiles:          map[string]Profile{DefaultProfile: {Profile: rules.Profile{Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}}},
	}
}

// Validate reports the first setting that is wrong. It lets a country be
// missing, as not every operation needs one.
func (s Settings) Validate() error {
	if _, err := s.location(); err != nil {
		return err
	}
	if s.DateToleranceDays < 0 {
		return fault.Usagef("date_tolerance_days is %d: it cannot be negative", s.DateToleranceDays)
	}
	l, widest := s.Limits, table.Widest()
	if err := cmp.Or(checkLimit("rows", l.Rows, widest.Rows), checkLimit("bytes", l.Bytes, widest.Bytes),
		checkLimit("columns", l.Columns, widest.Columns), checkLimit("cell_bytes", l.CellBytes, widest.CellBytes),
		checkLimit("nesting", l.Nesting, widest.Nesting), s.validateSinks(), s.validateRetention()); err != nil {
		return err
	}
	for _, name := range s.ProfileNames() {
		p := s.Profiles[name]
		err := cmp.Or(naming.CheckName(name), p.validateReading(), s.validateTargets(p), p.validateHold(), p.validateOutcomes(), p.Validate())
		if err != nil && !errors.Is(err, rules.ErrNoCountry) {
			return fault.Usagef("profile %s: %v", name, err)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.Files)) {
		if err := s.Files[path].Validate(); err != nil {
			return fault.Usagef("files: %s: %v", path, err)
		}
	}
	return nil
}

func (p Profile) validateReading() error {
	err := input.ValidateSender(Sender{Input: p.Input, Rename: p.Rename})
	for _, name := range slices.Sorted(maps.Keys(p.Senders)) {
		if own := cmp.Or(naming.CheckName(name), input.ValidateSender(p.From(name))); err == nil && own != nil {
			err = fmt.Errorf("sender %s: %w", name, own)
		}
	}
	return err
}

func checkLimit(name string, value, most int64) error {
	if value < 1 || value > most {
		return fault.Usagef("limits.%s is %d: it must be from 1 to %d", name, value, most)
	}
	return nil
}

func (s Settings) location() (*time.Location, error) {
	zone, err := time.LoadLocation(cmp.Or(s.Timezone, "Local"))
	if err != nil {
		return nil, fault.Usagef("the timezone %q is not known: give a name such as Asia/Shanghai", s.Timezone)
	}
	return zone, nil
}

// ProfileNames returns them in order.
func (s Settings) ProfileNames() []string { return slices.Sorted(maps.Keys(s.Profiles)) }

// Profile finds one by its name, and takes an empty name for the only one.
func (s Settings) Profile(name string) (string, Profile, error) {
	names := s.ProfileNames()
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	p, found := s.Profiles[name]
	switch {
	case found:
		return name, p, nil
	case name == "":
		return "", p, fault.Usagef("there are %d profiles: choose one with --profile (%s)", len(names), strings.Join(names, ", "))
	}
	return "", p, fault.Usagef("there is no profile %q: choose from %s, or add it to the configuration", name, strings.Join(names, ", "))
}

// country is that of lists and arguments: the one that the profiles agree on, or none.
func (s Settings) country() (country string) {
	for _, p := range s.Profiles {
		if own := strings.ToUpper(p.Phone.Country); country == "" {
			country = own
		} else if own != "" && own != country {
			return ""
		}
	}
	return country
}
