// Package numbering has the facts that sluice needs from Google's libphonenumber, which is under the Apache License 2.0.
//
// Its Go port, github.com/nyaruka/phonenumbers, unpacks all its data whenever a program starts, and that took a
// twentieth of an audit. So only tests import it. One of them checks these tables against it, and this rewrites them:
//
//	go test ./rules/internal/numbering -update
package numbering

import (
	"compress/gzip"
	_ "embed" // for the tables
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Plan is a country's numbering. Its patterns are regular expressions.
type Plan struct {
	Country string // two letters of ISO 3166
	Code    int

	ExitPattern, TrunkPattern string
	TrunkPrefix               string
	Transform                 string // replaces the trunk prefix
	MobilesAreLikeFixed       bool
	// Kinds are any number, mobile and fixed, and then toll-free, premium and the like.
	Kinds        []Kind
	LocalLengths []int32 // of numbers that can be dialled only locally
	Formats      []Format
}

// A Kind of number has one of some lengths. If it names none, it can have any that the plan has.
type Kind struct {
	Pattern string  `json:",omitempty"`
	Lengths []int32 `json:",omitempty"`
}

// A Format spells the national numbers that start with Lead and match Pattern. Template includes the trunk prefix.
type Format struct{ Lead, Pattern, Template string }

// plans has a line for each country. Of those that share a calling code, the main one comes first.
//
//go:embed plans.jsonl
var plans string

type index struct {
	lines  map[string]string
	byCode map[int][]string
}

// indexed reads only the start of each line, as few programs need a second country.
var indexed = sync.OnceValue(func() index {
	all := index{map[string]string{}, map[int][]string{}}
	for line := range strings.Lines(plans) {
		country, rest, _ := strings.Cut(strings.TrimPrefix(line, `{"Country":"`), `","Code":`)
		digits, _, _ := strings.Cut(rest, ",")
		code, _ := strconv.Atoi(digits)
		all.lines[country], all.byCode[code] = line, append(all.byCode[code], country)
	}
	return all
})

// Countries returns all countries, in any order.
func Countries() (countries []string) {
	for country := range indexed().lines {
		countries = append(countries, country)
	}
	return countries
}

// Sharing returns the countries that have a calling code, the main one first. The caller must not change them.
func Sharing(code int) []string { return indexed().byCode[code] }

// PlanOf takes one of [Countries].
func PlanOf(country string) (p Plan) {
	mustSucceed(json.Unmarshal([]byte(indexed().lines[country]), &p))
	return p
}

// china has a line for each prefix whose place is not that of the prefix before it.
//
//go:embed china.txt.gz
var china string

// ChinesePlaces returns a function that names the place of an area code without its zero, or of a mobile's first seven digits.
func ChinesePlaces() func(prefix int) string {
	unpacked, err := gzip.NewReader(strings.NewReader(china))
	mustSucceed(err)
	text, err := io.ReadAll(unpacked)
	mustSucceed(err)
	var starts []int
	places := []string{""}
	for line := range strings.Lines(string(text)) {
		digits, place, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		start, err := strconv.Atoi(digits)
		mustSucceed(err)
		starts, places = append(starts, start), append(places, place)
	}
	return func(prefix int) string {
		after, _ := slices.BinarySearch(starts, prefix+1)
		return places[after]
	}
}

// mustSucceed is for reading the tables, which are part of the program.
func mustSucceed(err error) {
	if err != nil {
		panic(err)
	}
}
