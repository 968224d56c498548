package stream

import (
	"context"

	"sluice/stream/internal/settings"
	"sluice/stream/internal/shape"
)

type (
	// Settings say what an [Engine] is configured with.
	Settings = settings.Settings
	// Profile has one survey's rules, how its files are read, and where its rows go.
	Profile = settings.Profile
	// Reading has a caller's overrides for how numbers and files are read.
	Reading = settings.Reading
	// Retention says how long files and contacts are kept.
	Retention = settings.Retention
	// Target is a table, a topic or a folder that gets a profile's batches.
	Target = settings.Target
	// FileLayout says how a folder target is written.
	FileLayout = shape.FileLayout
	// Shape says how rows are changed on their way out.
	Shape = shape.Shape
	// Codes have the text for each code in a column.
	Codes = shape.Codes
	// Mask replaces a value with stars or a hash.
	Mask = shape.Mask
)

// DefaultProfile is the name of the only profile when none is configured.
const DefaultProfile = settings.DefaultProfile

// What a call's outcome can mean. If a number has several, the one that is later in this list wins.
const (
	OutcomeFree      = settings.OutcomeFree      // the person was never reached, so the contact no longer counts
	OutcomeInvalid   = settings.OutcomeInvalid   // as free, and later batches tag the number as dead
	OutcomeContacted = settings.OutcomeContacted // the contact moves to the day of the call
	OutcomeDND       = settings.OutcomeDND       // as contacted, and the number goes on the DND list
)

// CheckOutcomes refuses a meaning that is none of those, and two spellings of a value with different meanings.
func CheckOutcomes(outcomes map[string]string) error {
	_, err := settings.Outcomes(Profile{Outcomes: outcomes})
	return err
}

// DefaultSettings returns the settings that apply without a configuration. They name no country.
func DefaultSettings() Settings { return settings.Default() }

// UsualMask returns the mask that gives 138****8000.
func UsualMask() Mask { return Mask{First: 3, Last: 4} }

// IsURL tells a sink's URL from its name.
func IsURL(sink string) bool { return settings.IsURL(sink) }

// CheckProfiles finds the mistakes that would refuse every batch of a profile, such as a missing region table.
func (e *Engine) CheckProfiles(ctx context.Context) error { return e.audit.CheckProfiles(ctx) }
