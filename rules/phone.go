package rules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
)

// scratchSize holds any usual way of writing a number.
const scratchSize = 64

// ErrNoCountry means that a number cannot be read without knowing its country.
var ErrNoCountry = errors.New("no country is set: pass --country CN, or set phone.country in the configuration")

func checkCountry(country string) error {
	switch {
	case country == "":
		return ErrNoCountry
	case !strings.EqualFold(country, china):
		return fmt.Errorf("country %q is not supported: sluice knows the numbers of CN (China)", country)
	}
	return nil
}

// batchNumber reads a cell of a Chinese batch, where a foreign number is a fault.
func batchNumber(cell []byte) uint64 {
	if number, ok := plainChineseMobile(cell); ok {
		return number
	}
	var scratch [scratchSize]byte
	d, ok := readDialled(scratch[:], cell)
	switch {
	case !ok:
		return badDigits
	case d.outsideChina():
		return badPrefix
	}
	return chineseNumber(d)
}

// listNumber reads an entry of a list, which may be any country's.
func listNumber(cell []byte) uint64 {
	number := batchNumber(cell)
	if number != badPrefix {
		return number
	}
	var scratch [scratchSize]byte
	d, _ := readDialled(scratch[:], cell)
	switch {
	case !d.outsideChina(), d.digits[0] == '0':
		return badPrefix
	case len(d.digits) < minDigits || len(d.digits) > maxDigits:
		return badLength
	}
	return digitsValue(d.digits)
}

// ParseNumber reads a command's argument as a [ListReader] reads a cell. The
// country can be empty if the text starts with a country code.
func ParseNumber(text, country string) (uint64, error) {
	if d, _ := readDialled(nil, []byte(text)); country != "" || !d.international {
		if err := checkCountry(country); err != nil {
			return 0, err
		}
	}
	return listNumber([]byte(text)), nil
}

// A ListReader finds the numbers in DND lists and contact histories. It cleans
// them as an audit does, and also accepts other countries' numbers.
type ListReader struct {
	kernel cellKernel[uint64]
}

// NewListReader returns a reader for lists whose national numbers are country's.
func NewListReader(country string) (*ListReader, error) {
	if err := checkCountry(country); err != nil {
		return nil, err
	}
	return &ListReader{kernel: cellKernel[uint64]{judge: listNumber}}, nil
}

// Read returns a value for each cell: a number, or a [Fault].
func (r *ListReader) Read(column arrow.Array) ([]uint64, error) {
	numbers := make([]uint64, column.Len())
	return numbers, r.kernel.run(column, numbers)
}
