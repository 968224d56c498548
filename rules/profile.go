package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The forms of audit_phone.
const (
	FormatE164     = "e164"
	FormatNational = "national"
)

// A Profile is one survey's rules.
type Profile struct {
	Phone     Phone      `json:"phone"`
	Region    Region     `json:"region,omitzero"`
	Cooldowns []Cooldown `json:"cooldown"`       // all must hold
	Warn      []string   `json:"warn,omitempty"` // tags that do not block
}

// Phone says where the number is and which numbers are wanted.
type Phone struct {
	Column     string `json:"column,omitempty"      yaml:"column"`
	Country    string `json:"country"               yaml:"country"`
	MobileOnly bool   `json:"mobile_only,omitempty" yaml:"mobile_only"`
	Format     string `json:"format,omitempty"      yaml:"format"`
}

// Region names the columns that are checked against a region table, and the
// table. The zero value checks nothing.
type Region struct {
	Province string `json:"province,omitempty"  yaml:"province"`
	AreaCode string `json:"area_code,omitempty" yaml:"area_code"`
	Table    string `json:"table,omitempty"     yaml:"table"`
	Encoding string `json:"encoding,omitempty"  yaml:"encoding"` // of the table
}

// Validate reports the first setting that an audit cannot work with. A missing
// country, which a caller may yet supply, is reported last.
func (p Profile) Validate() error {
	if format := p.Phone.Format; format != "" && format != FormatE164 && format != FormatNational {
		return fmt.Errorf("phone.format is %q: it must be %s or %s", format, FormatE164, FormatNational)
	}
	switch hasColumns := p.Region.Province != "" || p.Region.AreaCode != ""; {
	case hasColumns && p.Region.Table == "":
		return errors.New("region has no table: set region.table to a file with the columns prefix, province and area_code")
	case !hasColumns && p.Region != Region{}:
		return errors.New("region names no column to check: set region.province, region.area_code or both")
	}
	if len(p.Cooldowns) == 0 {
		return errors.New("cooldown is an empty list: to do without one, write cooldown: {days: 0}")
	}
	for _, cooldown := range p.Cooldowns {
		if err := cooldown.Validate(); err != nil {
			return err
		}
	}
	for _, name := range p.Warn {
		if !slices.Contains(warnableTags(), name) {
			return fmt.Errorf("warn cannot hold %q: the tags that may only warn are %s", name, strings.Join(warnableTags(), ", "))
		}
	}
	return checkCountry(p.Phone.Country)
}

func warnableTags() (names []string) {
	for t := range tagCount {
		if t.mayWarn() {
			names = append(names, t.String())
		}
	}
	return names
}

func (p Profile) blocks(t tag) bool {
	return t != tagRegionUnknown && !slices.Contains(p.Warn, t.String())
}
