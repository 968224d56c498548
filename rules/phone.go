package rules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
)

// scratchSize is enough for any usual way of writing a number.
const scratchSize = 64

// ErrNoCountry means that a number cannot be read without knowing its country.
var ErrNoCountry = errors.New("no country is set: pass --country CN, or set phone.country in the configuration")

// A country has a numbering plan. China has none, because sluice has its own rules for it.
type country struct{ *plan }

func checkCountry(name string) error {
	switch upper := strings.ToUpper(name); {
	case name == "":
		return ErrNoCountry
	case upper != china && plans()[upper] == nil:
		return fmt.Errorf("the country %q is not known: give its two letters of ISO 3166, such as CN, GB or US", name)
	}
	return nil
}

func findCountry(name string) (country, error) {
	if err := checkCountry(name); err != nil || strings.EqualFold(name, china) {
		return country{}, err
	}
	return country{plans()[strings.ToUpper(name)]()}, nil
}

func (c country) callingCode() string {
	if c.plan == nil {
		return chinaCode
	}
	return c.code
}

// batchReader returns the function that reads a batch's cells. In a batch, a foreign number is a fault.
func (c country) batchReader() func(cell []byte) uint64 {
	if c.plan == nil {
		return readChinese
	}
	return func(cell []byte) uint64 {
		if number, ok := c.readPlain(cell); ok {
			return number
		}
		var scratch [scratchSize]byte
		if d, ok := readDialled(scratch[:], cell); ok {
			return c.read(d, false)
		}
		return badDigits
	}
}

// readEntry reads a cell of a list, which may hold any country's number. The result is the same as in a batch of that country.
func (c country) readEntry(cell []byte) uint64 {
	if number, ok := plainChineseMobile(cell); ok && c.plan == nil {
		return number
	}
	var scratch [scratchSize]byte
	d, ok := readDialled(scratch[:], cell)
	switch {
	case !ok:
		return badDigits
	case c.plan == nil && !d.outsideChina():
		return chineseNumber(d)
	case c.plan != nil:
		if number := c.read(d, true); number != badPrefix && (usable(number) || !d.international || d.zeros != nil) {
			return number
		} else if d.zeros != nil && c.afterExitCode(d.zeros) != nil {
			d.digits = c.afterExitCode(d.zeros)
		} else if !d.international {
			d.digits = c.afterExitCode(d.digits)
		}
	}
	return readForeign(dialled{cell: cell, digits: d.digits, international: true})
}

func readForeign(d dialled) uint64 {
	if !d.outsideChina() {
		return chineseNumber(d)
	}
	number := badPrefix
	_, names := countriesOf(d.digits)
	for i := 0; i < len(names) && !usable(number); i++ {
		number = plans()[names[i]]().read(d, true)
	}
	return number
}

// ParseNumber reads a command's argument as a [ListReader] reads a cell. The
// country can be empty if the text starts with a country code.
func ParseNumber(text, countryName string) (uint64, error) {
	if d, _ := readDialled(nil, []byte(text)); countryName == "" && d.international {
		countryName = china
	}
	c, err := findCountry(countryName)
	return c.readEntry([]byte(text)), err
}

// A ListReader finds the numbers in DND lists and contact histories. It cleans
// them as an audit does, and also accepts other countries' numbers.
type ListReader struct {
	country country
	kernel  cellKernel[uint64]
}

// NewListReader returns a reader for lists whose national numbers are a country's.
func NewListReader(countryName string) (*ListReader, error) {
	c, err := findCountry(countryName)
	return &ListReader{country: c, kernel: cellKernel[uint64]{judge: c.readEntry}}, err
}

// Read returns a value for each cell: a number, or a [Fault].
func (r *ListReader) Read(column arrow.Array) ([]uint64, error) {
	numbers := make([]uint64, column.Len())
	return numbers, r.kernel.run(column, numbers)
}

// GuessCountry returns the country of most of the numbers, judged by country code or by the form of a
// Chinese mobile. If no country has a majority, it returns "".
func GuessCountry(texts []string) string {
	votes, filled := map[string]int{}, 0
	for _, text := range texts {
		d, _ := readDialled(nil, []byte(text))
		if len(d.digits) > 0 {
			filled++
		}
		if isChineseMobile(readChinese([]byte(text))) {
			votes[china]++
		} else if d.international {
			votes[countryOf(d)]++
		}
	}
	for name, count := range votes {
		// North America's numbers with their 1 look like Chinese mobiles.
		if 2*count > filled && checkCountry(name) == nil && (name != china || !mostlyAmerican(texts, count)) {
			return name
		}
	}
	return ""
}

// countryOf takes an international number. If several countries share its code, it must be valid in one, or the result is "".
func countryOf(d dialled) string {
	_, names := countriesOf(d.digits)
	for _, name := range names {
		if len(names) == 1 || usable(plans()[name]().readInternational(d.digits[:min(len(d.digits), maxDialled-8)], false)) {
			return name
		}
	}
	return ""
}

func mostlyAmerican(texts []string, chinese int) bool {
	read, american := country{plans()["US"]()}.batchReader(), 0
	for _, text := range texts {
		if usable(read([]byte(text))) {
			american++
		}
	}
	return 10*american > 9*chinese && chinese >= 20
}

// NationalDigits returns a number without its country code.
func NationalDigits(number uint64) string {
	digits := appendDigits(nil, number)
	code, _ := countriesOf(digits)
	return string(digits[len(code):])
}
