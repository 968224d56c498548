package settings

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/rules"
	"sluice/sinks"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/shape"
	"sluice/stream/internal/table"
)

// DefaultProfile is the name of the only profile when none is configured.
const DefaultProfile = "default"

// Settings are the part of the configuration that the engine uses.
type Settings struct {
	Timezone          string                    `json:"timezone,omitempty"` // the machine's if empty
	DateToleranceDays int                       `json:"date_tolerance_days"`
	Limits            table.Limits              `json:"limits"`
	Retention         Retention                 `json:"retention,omitzero"`
	Profiles          map[string]Profile        `json:"profiles"`
	Sinks             map[string]sinks.Settings `json:"sinks,omitempty"`
	// Files says how to read the files that profiles name. A key is a file's path, or only its name.
	Files map[string]formats.Input `json:"files,omitempty"`
	// HashKey is the secret for masks that hash. It is never stored with a batch.
	HashKey string `json:"hash_key,omitempty"`
	// Notify has the webhooks. Their URLs and secrets are never stored.
	Notify []Webhook `json:"notify,omitempty"`
	// Login is a URL with its password, for the deliveries of a batch that was run with that URL.
	Login string `json:"login,omitempty"`
	// Flags are the overrides that [Settings.WithReading] has applied. They also override a sender's [Mapping].
	Flags Reading `json:"flags,omitzero"`
	// Clustered means that several machines share the work, so no sink may be a file on one of them.
	Clustered bool `json:"-"`
}

// Retention says for how many days after their dates things are kept. Zero means forever.
type Retention struct {
	FilesDays    int `json:"files_days,omitempty"    yaml:"files_days"`
	ContactsDays int `json:"contacts_days,omitempty" yaml:"contacts_days"`
}

// A Config is settings that have been validated, with the calendar of their time zone. It never changes.
type Config struct {
	Settings
	Calendar
}

// NewConfig validates the settings. now is the clock.
func NewConfig(s Settings, now func() time.Time) (*Config, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	zone, err := s.location()
	return &Config{s, Calendar{zone, now}}, err
}

// ParseNumber reads a number that was given as an argument, and refuses an unusable one.
func (c *Config) ParseNumber(text string) (uint64, error) {
	number, err := c.ReadNumber(text)
	if tag := rules.Fault(number); err == nil && tag != "" {
		err = fault.Code("unusable_number", "number", redact.Excerpt(text), "fault", tag).Refusef("%q is not a usable number (%s): check it, and quote one that has spaces", redact.Excerpt(text), tag)
	}
	return number, err
}

// HasPersons reports whether any profile names a person column.
func (c *Config) HasPersons() bool {
	return slices.ContainsFunc(c.ProfileNames(), func(name string) bool { return c.Profiles[name].Person != "" })
}

// ProfilesWith returns the names of the profiles that have a setting: all of them, or the one that is named.
func (c *Config) ProfilesWith(name, setting string, has func(Profile) bool) ([]string, error) {
	if name == "" {
		return slices.DeleteFunc(c.ProfileNames(), func(name string) bool { return !has(c.Profiles[name]) }), nil
	}
	_, p, err := c.Profile(name)
	if err == nil && !has(p) {
		err = fault.Code("profile_lacks_setting", "profile", name, "setting", setting).Usagef("profile %s has no %s: add that to the configuration", name, setting)
	}
	return []string{name}, err
}

// ShapeEnv returns the part of s that shapes need.
func ShapeEnv(s Settings) shape.Env {
	return shape.Env{HashKey: s.HashKey, Limits: s.Limits, Files: s.Files}
}

// Default returns the settings that apply without a configuration. They name no country.
func Default() Settings {
	return Settings{
		DateToleranceDays: 31,
		Limits:            table.Limits{Rows: 50_000_000, Bytes: 20 << 30, Columns: 1000, CellBytes: 1 << 20, Nesting: 64},
		Profiles:          map[string]Profile{DefaultProfile: {Profile: rules.Profile{Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}}},
	}
}

// Validate reports the first setting that is wrong. A missing country is allowed, since some operations need none.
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
		checkLimit("nesting", l.Nesting, widest.Nesting), s.validateSinks(),
		s.checkRetention("files_days", s.Retention.FilesDays), s.checkRetention("contacts_days", s.Retention.ContactsDays)); err != nil {
		return err
	}
	for _, name := range s.ProfileNames() {
		p := s.Profiles[name]
		_, outcomesErr := Outcomes(p)
		err := cmp.Or(naming.CheckName(name), p.validateReading(), s.validateTargets(p), p.validateHold(), outcomesErr, p.Expect.Validate(), p.Validate())
		if err != nil && !errors.Is(err, rules.ErrNoCountry) {
			return fault.Usagef("profile %s: %v", name, err)
		}
	}
	for _, hook := range s.Notify {
		if err := hook.Validate(); err != nil {
			return fault.Usagef("%v", err)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.Files)) {
		if err := s.Files[path].Validate(); err != nil {
			return fault.Usagef("files: %s: %v", path, err)
		}
	}
	return nil
}

func checkLimit(name string, value, most int64) error {
	if value < 1 || value > most {
		return fault.Usagef("limits.%s is %d: it must be from 1 to %d", name, value, most)
	}
	return nil
}

// checkRetention refuses a period that is shorter than a cool-down. That holds for files too, because an opt-out finds its rows in them.
func (s Settings) checkRetention(key string, days int) error {
	const most = 36500
	if days < 0 || days > most {
		return fault.Usagef("retention.%s is %d: it must be from 1 to %d, or 0 for ever", key, days, most)
	}
	for _, name := range s.ProfileNames() {
		if longest := s.Profiles[name].LongestCooldown(); days != 0 && days < longest {
			return fault.Usagef("retention.%s is %d, which is shorter than the cool-down of profile %s: give at least %d", key, days, name, longest)
		}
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

// ProfileNames returns the profiles' names, sorted.
func (s Settings) ProfileNames() []string { return slices.Sorted(maps.Keys(s.Profiles)) }

// Profile finds a profile, and returns it with its name. If there is only one, name may be empty.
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
		return "", p, fault.BlameSender(fault.Code("profile_needed", "profiles", names).Usagef("there are %d profiles: choose one with --profile (%s)", len(names), strings.Join(names, ", ")))
	}
	return "", p, fault.BlameSender(fault.Code("no_such_profile", "profile", name, "profiles", names).Usagef("there is no profile %q: choose from %s, or add it to the configuration", name, strings.Join(names, ", ")))
}
