package rules

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
)

// Places is a compiled region table: it tells where a number belongs.
//
// Nested prefixes are flattened into ranges, so the longest match is resolved before any look-up. A
// sorted batch then walks through the ranges once.
type Places struct {
	starts []uint64 // ascending range keys, from zero
	places []uint32 // for each range, the province's id above the area code's
	names  placeNames
}

type placeNames struct {
	Provinces regionIDs
	AreaCodes regionIDs
}

// regionIDs numbers the keys of one region column from 1.
type regionIDs map[string]uint16

const (
	noRegion    = 0              // an empty cell
	otherRegion = math.MaxUint16 // one that the table does not mention
)

func (ids regionIDs) find(key string) uint16 {
	if key == "" {
		return noRegion
	}
	return cmp.Or(ids[key], otherRegion)
}

func (ids regionIDs) intern(key string) uint16 {
	if ids.find(key) == otherRegion && len(ids) < otherRegion-1 {
		ids[key] = uint16(len(ids) + 1)
	}
	return ids.find(key)
}

// rangeKey returns a key that sorts digit strings as text: first by the digits padded to one length, then by length.
func rangeKey(value uint64, digits int) uint64 {
	return value*pow10[maxDigits-digits]<<4 | uint64(digits)
}

// locate fills found with the place of each of the ascending numbers, or zero.
func (p *Places) locate(found []uint32, numbers []uint64) {
	digits, at := 0, 0
	for i, number := range numbers {
		for number >= pow10[digits] {
			digits, at = digits+1, 0
		}
		key := rangeKey(number, digits)
		// In a large batch the next number is in the same range or one of the
		// next two, and no branch predictor can tell which.
		if next := p.starts[at+1:]; len(next) > 2 && key < next[2] {
			at += int((next[0]-1-key)>>63 + (next[1]-1-key)>>63)
		} else {
			at = p.seek(at, key)
		}
		found[i] = p.places[at]
	}
}

// seek returns the range that holds key. It searches forwards from the range at from.
func (p *Places) seek(from int, key uint64) int {
	for _, stride := range [...]int{1024, 32, 1} {
		for from+stride < len(p.starts) && p.starts[from+stride] <= key {
			from += stride
		}
	}
	return from
}

// MarshalBinary returns the table in a form that loads without parsing. It is for a cache: only the same [PlacesFormat] can read it.
func (p *Places) MarshalBinary() ([]byte, error) {
	names, err := json.Marshal(p.names)
	count := binary.NativeEndian.AppendUint64(nil, uint64(len(p.starts)))
	return slices.Concat(count, arrow.Uint64Traits.CastToBytes(p.starts), arrow.Uint32Traits.CastToBytes(p.places), names), err
}

// PlacesFormat changes whenever the same table would compile to other bytes.
func PlacesFormat() string { return "places-1" }

// LoadPlaces reverses [Places.MarshalBinary]. The result refers to data.
func LoadPlaces(data []byte) (*Places, error) {
	if len(data) < 8 || binary.NativeEndian.Uint64(data) > uint64(len(data)-8)/12 {
		return nil, errors.New("the compiled region table is cut off")
	}
	count, data := binary.NativeEndian.Uint64(data), data[8:]
	p := &Places{
		starts: arrow.Uint64Traits.CastFromBytes(data[:8*count]),
		places: arrow.Uint32Traits.CastFromBytes(data[8*count : 12*count]),
	}
	return p, json.Unmarshal(data[12*count:], &p.names)
}
