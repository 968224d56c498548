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
}

// A QuotaSource is a file or, for a sample by one column, each value's size.
type QuotaSource struct {
	File  string         `json:"file,omitempty"`
	Sizes map[string]int `json:"sizes,omitempty"`
}

func (s *Sample) validate() error {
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
	}
	return nil
}

// A Stratum is a sample's result for one stratum.
type Stratum struct {
	Values    map[string]string `json:"stratum"` // by column
	Eligible  int               `json:"eligible"`
	Drawn     int               `json:"drawn"`
	Shortfall int               `json:"shortfall"`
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

// draw draws the sample from ok, and returns the rows that were not drawn.
func (s *strata) draw(ok rowSet, numbers []uint64, date arrow.Date32) (unsampled rowSet, found []Stratum) {
	salt, lots := s.sample.salt(date), make([][]uint64, len(s.all))
	for row := range ok.all() {
		s.all[s.byRow[row]].Eligible++
	}
	for i := range lots {
		lots[i] = make([]uint64, 0, s.all[i].Eligible)
	}
	for row := range ok.all() {
		lots[s.byRow[row]] = append(lots[s.byRow[row]], mix(salt^numbers[row]))
	}
	// Lots are equal only for duplicates that are ok. In a tie for the last place, the earlier rows are drawn.
	last, ties := make([]uint64, len(s.all)), make([]int, len(s.all))
	for i, stratum := range s.all {
		wanted := stratum.quota
		if wanted < 0 {
			wanted = s.sample.Size + int(math.Round(s.sample.Fraction*float64(stratum.Eligible)))
		}
		stratum.Drawn, stratum.Shortfall = min(wanted, stratum.Eligible), max(wanted-stratum.Eligible, 0)
		if stratum.Drawn > 0 {
			last[i], ties[i] = lowest(lots[i], stratum.Drawn)
		}
	}
	unsampled = newRowSet(len(numbers))
	for row := range ok.all() {
		switch i, lot := s.byRow[row], mix(salt^numbers[row]); {
		case lot == last[i] && ties[i] > 0:
			ties[i]--
		case lot >= last[i]:
			unsampled.add(uint32(row))
		}
	}
	return unsampled, s.report()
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
