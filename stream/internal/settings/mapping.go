package settings

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
)

// A Mapping says where one sender's files have what a profile needs. People choose it when they submit a file, and the state remembers it.
type Mapping struct {
	Profile string `json:"profile"`
	Sender  string `json:"sender"`
	// Sheet is read in each workbook that has a sheet of this name.
	Sheet string `json:"sheet,omitempty"`
	// Columns names the columns of a file that has no header.
	Columns []string          `json:"columns,omitempty"`
	Rename  map[string]string `json:"rename,omitempty"`
	// PhoneColumn is a name after Rename.
	PhoneColumn string `json:"phone_column,omitempty"`

	// Who and Time say who had it remembered, and when.
	Who  string    `json:"who,omitempty"`
	Time time.Time `json:"time,omitzero"`
}

// CheckMapping refuses a mapping that no file could need.
func CheckMapping(m Mapping) error {
	const mostNames, longestName = 3000, 500
	names := slices.Concat([]string{m.Sheet, m.PhoneColumn}, m.Columns, slices.Collect(maps.Keys(m.Rename)), slices.Collect(maps.Values(m.Rename)))
	if len(names) > mostNames || slices.ContainsFunc(names, func(name string) bool { return len(name) > longestName }) {
		return fault.Code("bad_request").Usagef("a mapping has up to %d names, of up to %d bytes each: leave out the columns that keep their names", mostNames, longestName)
	}
	return formats.Rename(m.Rename).Validate()
}

// WithMapping returns the result of [ForSender] with a mapping, which overrides the configuration and yields to the caller's flags.
// A configured phone column stands, as the dialler may read it. sheet is the one to prefer.
func WithMapping(p Profile, m Mapping, flags Reading) (_ Profile, sheet string) {
	p.Rename = input.Sender{Rename: m.Rename}.Over(input.Sender{Rename: p.Rename}).Rename
	p.Phone.Column = cmp.Or(p.Phone.Column, m.PhoneColumn)
	if flags.Columns == "" && len(m.Columns) > 0 {
		p.Input.Columns = m.Columns
	}
	if flags.Sheet != "" {
		return p, ""
	}
	return p, m.Sheet
}
