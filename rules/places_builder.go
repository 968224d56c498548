package rules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
)

// A PlacesBuilder compiles a region table from its columns.
type PlacesBuilder struct {
	country  country
	names    placeNames
	prefixes []prefixRange
}

type prefixRange struct {
	start, end uint64
	place      uint32
	row        int
}

// NewPlacesBuilder returns a builder for the prefixes of a country.
func NewPlacesBuilder(countryName string) (*PlacesBuilder, error) {
	c, err := findCountry(countryName)
	return &PlacesBuilder{country: c, names: placeNames{regionIDs{}, regionIDs{}}}, err
}

// Add appends rows. The province or the area code can be nil.
func (b *PlacesBuilder) Add(prefix, province, areaCode arrow.Array) error {
	ranges := make([]prefixRange, prefix.Len())
	if err := (&cellKernel[prefixRange]{judge: b.readPrefix}).run(prefix, ranges); err != nil {
		return fmt.Errorf("the prefix column: %w", err)
	}
	provinces, provinceErr := internColumn(province, len(ranges), b.names.Provinces, provinceKey)
	areaCodes, areaCodeErr := internColumn(areaCode, len(ranges), b.names.AreaCodes, areaCodeKey)
	if err := cmp.Or(provinceErr, areaCodeErr); err != nil {
		return fmt.Errorf("a region column: %w", err)
	}
	for i, r := range ranges {
		r.place, r.row = uint32(provinces[i])<<16|uint32(areaCodes[i]), len(b.prefixes)+1
		if r.end == 0 {
			return fmt.Errorf("row %d has no prefix: it must be the first 1 to 11 digits of a national number", r.row)
		}
		if provinces[i] == otherRegion || areaCodes[i] == otherRegion {
			return fmt.Errorf("it names more than %d provinces or area codes: check that its columns are in the right order", otherRegion-1)
		}
		b.prefixes = append(b.prefixes, r)
	}
	return nil
}

func internColumn(column arrow.Array, rows int, ids regionIDs, key func([]byte) string) ([]uint16, error) {
	out := make([]uint16, rows)
	if column == nil {
		return out, nil
	}
	kernel := cellKernel[uint16]{judge: func(cell []byte) uint16 { return ids.intern(key(cell)) }, fewValues: true}
	return out, kernel.run(column, out)
}

func (b *PlacesBuilder) readPrefix(cell []byte) prefixRange {
	var scratch [scratchSize]byte
	d, ok := readDialled(scratch[:], cell)
	if ok && d.international {
		d.digits, ok = bytes.CutPrefix(d.digits, []byte(b.country.callingCode()))
	}
	if b.country.plan == nil || !b.country.keepsZero {
		d.digits = bytes.TrimPrefix(d.digits, []byte("0"))
	}
	if !ok || len(d.digits) == 0 || len(d.digits) > 11 {
		return prefixRange{}
	}
	return b.rangeOf(d.digits)
}

func (b *PlacesBuilder) rangeOf(national []byte) prefixRange {
	code := b.country.callingCode()
	value, digits := digitsValue([]byte(code))*pow10[len(national)]+digitsValue(national), len(code)+len(national)
	return prefixRange{start: rangeKey(value, digits), end: rangeKey(value+1, digits) &^ 15}
}

// Build returns the table, or an error if it gives one prefix two places.
func (b *PlacesBuilder) Build() (*Places, error) {
	if len(b.prefixes) == 0 {
		return nil, errors.New("it has no rows: add its prefixes, or remove the region setting")
	}
	slices.SortStableFunc(b.prefixes, func(x, y prefixRange) int { return cmp.Compare(x.start, y.start) })
	p := &Places{starts: []uint64{0}, places: []uint32{0}, names: b.names}
	open := []prefixRange{{end: math.MaxUint64}} // the prefixes of the current one, shortest first
	var shortest uint64                          // the fewest digits that a number can have, if known
	if b.country.plan == nil {
		shortest = uint64(len(chinaCode) + 10)
	}
	closeUpTo := func(key uint64) {
		for last := len(open) - 1; last > 0 && open[last].end <= key; last-- {
			p.begin(open[last].end, open[last-1].place, shortest)
			open = open[:last]
		}
	}
	for _, r := range b.prefixes {
		closeUpTo(r.start)
		if outer := open[len(open)-1]; outer.start == r.start && outer.place != r.place {
			return nil, fmt.Errorf("rows %d and %d give one prefix two places: remove one of them", outer.row, r.row)
		}
		p.begin(r.start, r.place, shortest)
		open = append(open, r)
	}
	closeUpTo(math.MaxUint64)
	return p, nil
}

// begin starts a range. It replaces the previous range if no number can fall between their starts.
func (p *Places) begin(start uint64, place uint32, shortest uint64) {
	if start&15 <= shortest {
		start &^= 15
	}
	if last := len(p.starts) - 1; p.starts[last] == start {
		p.starts, p.places = p.starts[:last], p.places[:last]
	}
	if p.places[len(p.places)-1] != place {
		p.starts, p.places = append(p.starts, start), append(p.places, place)
	}
}
