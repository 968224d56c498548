package rules

import (
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
)

// TagUnsampled marks a row that is otherwise ok, but was not drawn. It is always a row's last tag.
const TagUnsampled = "unsampled"

// A Sample draws from the rows that are ok, separately in each stratum.
type Sample struct {
	By       []string `json:"by,omitempty"       yaml:"by"`
	Size     int      `json:"size,omitempty"     yaml:"size"`
	Fraction float64  `json:"fraction,omitempty" yaml:"fraction"`
	// Quotas override Size and Fraction. If neither of those is set, a stratum without a quota gets no rows.
	Quotas QuotaSource `json:"quotas,omitzero" yaml:"quotas"`
	Seed   int64       `json:"seed,omitempty"  yaml:"seed"`
	// With Per, the sizes and quotas count across the profile's batches whose dates are in one such period.
	Per Period `json:"per,omitempty" yaml:"per"`
}

// A QuotaSource is a file or, for a sample by one column, each value's size.
type QuotaSource struct {
	File  string         `json:"file,omitempty"`
	Sizes map[string]int `json:"sizes,omitempty"`
}

// Validate reports the first setting that is wrong. A nil Sample is valid, and draws every row.
func (s *Sample) Validate() error {
	if s == nil {
		return nil
	}
	switch hasQuotas := s.Quotas.File != "" || len(s.Quotas.Sizes) > 0; {
	case s.Size < 0 || s.Fraction < 0 || s.Fraction > 1:
		return errors.New("sample: size cannot be negative, and fraction must be from 0 to 1")
	case s.Size > 0 && s.Fraction > 0, s.Size == 0 && s.Fraction == 0 && !hasQuotas:
		return errors.New("sample needs a size, a fraction or quotas, and cannot have both a size and a fraction")
	case hasQuotas && len(s.By) == 0, len(s.Quotas.Sizes) > 0 && len(s.By) > 1:
		return errors.New("sample: quotas need by. If by has several columns, they must be in a file")
	case s.Per != "" && s.Fraction > 0:
		return errors.New("sample: per counts sizes and quotas, and a fraction is of each batch: give a size, or leave per out")
	case s.Per != "":
		return s.Per.Check("sample.per")
	}
	return nil
}

// A Stratum is a sample's result for one stratum.
type Stratum struct {
	Values    map[string]string `json:"stratum"` // by column
	Eligible  int               `json:"eligible"`
	Drawn     int               `json:"drawn"`
	Shortfall int               `json:"shortfall"`
	// Earlier is how many of its places other batches had taken.
	Earlier int `json:"earlier,omitempty"`
	// NoQuota means that it has eligible rows, and neither a quota nor a size.
	NoQuota bool `json:"no_quota,omitempty"`
	// GivenBack and Reached count the drawn rows by their results, as they are now.
	GivenBack int `json:"given_back,omitempty"`
	Reached   int `json:"reached,omitempty"`
	// Key is set if Values have been cut or masked. See [Profile.KeyOf].
	Key string `json:"key,omitempty"`
}

// SamplePlaces is what a sample shares with other batches. Its maps are by [Profile.StratumKey]. The zero value shares nothing.
type SamplePlaces struct {
	// Taken counts the places that the other batches hold.
	Taken map[string]int
	// Wanted, if it is not nil, replaces the sizes and the quotas.
	Wanted map[string]int
	// Pool, if it is not nil, says for each row whether it may be drawn.
	Pool []bool
}

func (p SamplePlaces) outsidePool(rows int) rowSet {
	outside := newRowSet(rows)
	for row, inPool := range p.Pool {
		if !inPool {
			outside.add(uint32(row))
		}
	}
	return outside
}

// mix is the last step of SplitMix64. No two inputs give one result.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (s *Sample) salt(date arrow.Date32) uint64 {
	year, month, day := date.ToTime().Date()
	return mix(mix(uint64(s.Seed)) ^ uint64(year*1e4+int(month)*100+day))
}

// A lottery gives each row its lot. A second lot is independent of the first.
type lottery struct {
	salt    uint64
	numbers []uint64
	second  bool
}

func (l lottery) of(row int) uint64 {
	lot := mix(l.salt ^ l.numbers[row])
	if l.second {
		return mix(lot)
	}
	return lot
}

// draw draws the sample from ok, and returns the rows that were not drawn.
func (s *strata) draw(ok rowSet, numbers []uint64, date arrow.Date32, places SamplePlaces) (unsampled rowSet, found []Stratum) {
	outside := places.outsidePool(len(numbers))
	outside.keepOnly(ok)
	ok.removeAll(outside)
	drawn := s.count(ok)
	for i, stratum := range s.all {
		stratum.Eligible, stratum.Earlier = drawn[i], places.Taken[stratum.key]
		wanted := stratum.quota
		if places.Wanted != nil {
			wanted = places.Wanted[stratum.key]
		} else if wanted < 0 {
			wanted = s.sample.Size + int(math.Round(s.sample.Fraction*float64(stratum.Eligible)))
			stratum.NoQuota = stratum.Eligible > 0 && s.sample.Size == 0 && s.sample.Fraction == 0
		}
		wanted = max(wanted-stratum.Earlier, 0)
		stratum.Drawn, stratum.Shortfall = min(wanted, stratum.Eligible), max(wanted-stratum.Eligible, 0)
		drawn[i] = stratum.Drawn
	}
	unsampled = s.undrawn(ok, lottery{s.sample.salt(date), numbers, false}, drawn)
	unsampled.addAll(outside)
	return unsampled, s.report()
}

// count counts rows by stratum.
func (s *strata) count(rows rowSet) []int {
	counts := make([]int, len(s.all))
	for row := range rows.all() {
		counts[s.byRow[row]]++
	}
	return counts
}

// undrawn draws as many rows with the lowest lots as each stratum wants, and returns the others.
func (s *strata) undrawn(rows rowSet, lottery lottery, wanted []int) rowSet {
	lots := make([][]uint64, len(s.all))
	for i, count := range s.count(rows) {
		lots[i] = make([]uint64, 0, count)
	}
	for row := range rows.all() {
		lots[s.byRow[row]] = append(lots[s.byRow[row]], lottery.of(row))
	}
	// Lots are equal only for duplicates that are ok. In a tie for the last place, the earlier rows are drawn.
	last, ties := make([]uint64, len(s.all)), make([]int, len(s.all))
	for i, count := range wanted {
		if count > 0 {
			last[i], ties[i] = lowest(lots[i], count)
		}
	}
	others := newRowSet(len(lottery.numbers))
	for row := range rows.all() {
		switch i, lot := s.byRow[row], lottery.of(row); {
		case lot == last[i] && ties[i] > 0:
			ties[i]--
		case lot >= last[i]:
			others.add(uint32(row))
		}
	}
	return others
}

// lowest returns the nth lowest lot, and how many of the n lowest are equal to it. It overwrites lots.
func lowest(lots []uint64, n int) (last uint64, ties int) {
	for shift := 56; shift >= 0 && len(lots) > 64; shift -= 8 {
		var counts [256]int
		for _, lot := range lots {
			counts[byte(lot>>shift)]++
		}
		var digit byte
		for ; counts[digit] < n; digit++ {
			n -= counts[digit]
		}
		lots = slices.DeleteFunc(lots, func(lot uint64) bool { return byte(lot>>shift) != digit })
	}
	slices.Sort(lots)
	return lots[n-1], n - slices.Index(lots, lots[n-1])
}
