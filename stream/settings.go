package stream

import (
	"context"

	"sluice/stream/internal/settings"
	"sluice/stream/internal/shape"
)

// The configuration.
type (
	Settings   = settings.Settings  // what an [Engine] is configured with
	Profile    = settings.Profile   // one survey's rules, how its files are read, and where its rows go
	Reading    = settings.Reading   // a caller's overrides for how numbers and files are read
	Retention  = settings.Retention // how long files and contacts are kept
	Target     = settings.Target    // a table, a topic or a folder that gets a profile's batches
	FileLayout = shape.FileLayout   // how a folder target is written
	Shape      = shape.Shape        // how rows are changed on their way out
	Codes      = shape.Codes        // the text for each code in a column
	Mask       = shape.Mask         // stars or a hash in place of a value
)

// DefaultProfile is the name of the only profile when none is configured.
const DefaultProfile = settings.DefaultProfile

// What a call's outcome can mean. If a number has several, the one that is later in this list wins.
const (
	OutcomeFree      = settings.OutcomeFree      // the person was never reached, so the contact no longer counts
	OutcomeContacted = settings.OutcomeContacted // the contact moves to the day of the call
	OutcomeDND       = settings.OutcomeDND       // as contacted, and the number goes on the DND list
)

// DefaultSettings returns the settings that apply without a configuration. They name no country.
func DefaultSettings() Settings { return settings.Default() }

// UsualMask returns the mask that gives 138****8000.
func UsualMask() Mask { return Mask{First: 3, Last: 4} }

// IsURL tells a sink's URL from its name.
func IsURL(sink string) bool { return settings.IsURL(sink) }

// CheckProfiles finds the mistakes that would refuse every batch of a profile, such as a missing region table.
func (e *Engine) CheckProfiles(ctx context.Context) error { return e.audit.CheckProfiles(ctx) }
