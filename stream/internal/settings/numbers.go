package settings

import (
	"slices"
	"strings"

	"sluice/rules"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/redact"
)

// countries returns those of the profiles, each once and in order.
func (c *Config) countries() (all []string) {
	for _, p := range c.Profiles {
		if p.Phone.Country != "" {
			all = append(all, strings.ToUpper(p.Phone.Country))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Country returns the one that all profiles share, or "".
func (c *Config) Country() string {
	if all := c.countries(); len(all) == 1 {
		return all[0]
	}
	return ""
}

// CountryOf returns the country in which to read an argument with one number or more: the one, among the profiles', in which it is usable.
// It fails if the argument means different numbers in different countries.
func (c *Config) CountryOf(text string) (string, error) {
	all := c.countries()
	if len(all) < 2 {
		return c.Country(), nil
	}
	var readings [][]uint64
	var usableIn, codes []string
	for _, country := range all {
		reader, err := rules.NewListReader(country)
		if err != nil {
			return "", err
		}
		numbers, leftover := reader.Split(nil, []byte(text))
		if len(numbers) == 0 || leftover || slices.ContainsFunc(readings, func(other []uint64) bool { return slices.Equal(other, numbers) }) {
			continue
		}
		readings, usableIn = append(readings, numbers), append(usableIn, country)
		codes = append(codes, strings.TrimSuffix(rules.E164(numbers[0]), rules.NationalDigits(numbers[0])))
	}
	switch len(usableIn) {
	case 0:
		return all[0], nil // in which the caller finds its fault
	case 1:
		return usableIn[0], nil
	}
	return "", fault.Code("number_ambiguous", "countries", usableIn, "codes", codes).Usagef("%q is a number in %s: start it with %s, or pass --country",
		redact.Excerpt(text), strings.Join(usableIn, " and in "), strings.Join(codes, " or "))
}

// ReadNumber reads a number that was given as an argument. The result may be a [rules.Fault].
func (c *Config) ReadNumber(text string) (uint64, error) {
	country, err := c.CountryOf(text)
	if err != nil {
		return 0, err
	}
	return rules.ParseNumber(text, country)
}
