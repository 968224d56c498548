package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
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
	Rules     []Rule     `json:"rules,omitempty"`
	Sample    *Sample    `json:"sample,omitempty"`
	Report    Report     `json:"report,omitzero"`
	// Person names the column with the customer's id. Cool-downs and opt-outs then hold for a person across numbers.
	Person string `json:"person,omitempty"`
	Split  Split  `json:"split,omitempty"`
	// InvalidDays is for how long a dead number is tagged. It is 180 if nil.
	InvalidDays *int `json:"invalid_days,omitempty"`
}

const defaultInvalidDays = 180

// IsInvalid reports whether a number that was found dead on a day is tagged in a batch with a date.
func (p Profile) IsInvalid(found, date arrow.Date32) bool {
	days := *cmp.Or(p.InvalidDays, new(defaultInvalidDays))
	return days > 0 && int(date-found) < days
}

// Phone says where the number is and which numbers are wanted.
type Phone struct {
	Column     string `json:"column,omitempty"      yaml:"column"`
	Country    string `json:"country"               yaml:"country"`
	MobileOnly bool   `json:"mobile_only,omitempty" yaml:"mobile_only"`
	Format     string `json:"format,omitempty"      yaml:"format"`
}

// Region names the columns that are checked against a region table. Without Table, [KnownPlaces] is used. The zero value checks nothing.
type Region struct {
	Province string `json:"province,omitempty"  yaml:"province"`
	AreaCode string `json:"area_code,omitempty" yaml:"area_code"`
	Table    string `json:"table,omitempty"     yaml:"table"`
}

// Validate reports the first setting that an audit cannot work with. A missing country is reported last, as the caller may still set it.
func (p Profile) Validate() error {
	if format := p.Phone.Format; format != "" && format != FormatE164 && format != FormatNational {
		return fmt.Errorf("phone.format is %q: it must be %s or %s", format, FormatE164, FormatNational)
	}
	switch hasColumns := p.Region.Province != "" || p.Region.AreaCode != ""; {
	case hasColumns && p.Region.Table == "" && p.Phone.Country != "" && !strings.EqualFold(p.Phone.Country, china):
		return errors.New("sluice knows the provinces and area codes of China only: set region.table to a file with the columns prefix, province and area_code")
	case !hasColumns && p.Region != Region{}:
		return errors.New("region names no column to check: set region.province, region.area_code or both")
	}
	if len(p.Cooldowns) == 0 {
		return errors.New("cooldown is an empty list: to turn it off, write cooldown: {days: 0}")
	}
	for _, cooldown := range p.Cooldowns {
		if err := cooldown.Validate(); err != nil {
			return err
		}
	}
	if days := p.InvalidDays; days != nil && (*days < 0 || *days > maxCooldownDays) {
		return fmt.Errorf("invalid_days is %d: it must be from 0 to %d", *days, maxCooldownDays)
	}
	if err := cmp.Or(p.validateRules(), p.validatePerson(), p.Sample.Validate(), p.Split.Validate(), p.validateReport()); err != nil {
		return err
	}
	if p.Sample != nil && p.Split != nil && slices.Contains(p.Sample.By, ChannelColumn) {
		return fmt.Errorf("sample.by: %w", errChannelRule)
	}
	for _, name := range p.Warn {
		if !slices.Contains(p.warnableTags(), name) {
			return fmt.Errorf("warn cannot hold %q: the tags that may only warn are %s", name, strings.Join(p.warnableTags(), ", "))
		}
	}
	return checkCountry(p.Phone.Country)
}

func (p Profile) warnableTags() (names []string) {
	for t, name := range p.allTags() {
		if tag(t).mayWarn() {
			names = append(names, name)
		}
	}
	return names
}

// tags returns the built-in tags, and then those of the profile's own rules.
func (p Profile) tags() []string {
	names := Tags()
	for _, r := range p.Rules {
		if !slices.Contains(names, r.Tag) {
			names = append(names, r.Tag)
		}
	}
	return names
}

// allTags returns every tag that the checks can give, in their order.
func (p Profile) allTags() []string {
	names := p.tags()
	for _, name := range []string{TagInvalid, TagSamePerson} {
		if !slices.Contains(names, name) && (name != TagSamePerson || p.Person != "") {
			names = append(names, name)
		}
	}
	return names
}

// LongestCooldown returns the days of the profile's longest cool-down.
func (p Profile) LongestCooldown() (days int) {
	for _, c := range p.Cooldowns {
		days = max(days, c.Days)
	}
	return days
}

func (p Profile) blocks(name string) bool {
	return name != tagRegionUnknown.String() && !slices.Contains(p.Warn, name)
}

// Describe says why a row has a tag. It is for the tags that depend on no other row or batch.
func (p Profile) Describe(name string) string {
	switch name {
	case tagMissing.String(), tagDigits.String(), tagLength.String(), tagPrefix.String():
		return "its phone cell is not one usable number"
	case tagLandline.String():
		return "the profile takes only mobiles"
	case tagRegionUnknown.String():
		return "the region table lacks its prefix, or a region cell is empty"
	case tagRegion.String():
		return "its prefix belongs to another province or area code than the row says"
	case TagUnsampled:
		return "the sample did not draw it"
	}
	var columns []string
	for _, r := range p.Rules {
		if r.Tag == name {
			columns = append(columns, r.AllColumns()...)
		}
	}
	switch {
	case columns == nil && name == TagInvalid:
		return "results have reported the number as dead"
	case columns == nil && name == TagSamePerson:
		return "an earlier row with the same " + p.Person + " has passed"
	}
	return "the profile's own rule on " + strings.Join(columns, ", ")
}
