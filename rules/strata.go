package rules

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// MaxStrata keeps a receipt small enough for one Kafka record.
const MaxStrata = 5000

var errTooManyStrata = fmt.Errorf("it has more than %d strata: sample by fewer or coarser columns", MaxStrata)

// A Quota is the size of the stratum that has these values, one for each of [Sample.By].
type Quota struct {
	Values []string
	Size   int
}

// strata assigns a batch's rows to the strata of its sample.
type strata struct {
	profile Profile
	sample  *Sample
	columns []*dimension
	quotas  []Quota

	all   []*stratum
	byRow []uint16
}

type stratum struct {
	Stratum
	values []uint16 // each column's
	key    string
	quota  int // negative without one
}

// StratumKey is the same for all spellings of a stratum, in any batch. values has one for each of [Sample.By].
func (p Profile) StratumKey(values []string) string {
	var parts []string
	for i, value := range values {
		column := p.Sample.By[i]
		parts = append(parts, fmt.Sprintf("%q %q", strings.ToLower(column), groupKey(p, column)([]byte(value))))
	}
	slices.Sort(parts)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(parts, " "))))
}

// KeyOf returns the [Profile.StratumKey] of a stratum that the profile's sample has reported.
func (p Profile) KeyOf(s Stratum) string {
	if s.Key != "" {
		return s.Key
	}
	var values []string
	for _, column := range p.Sample.By {
		values = append(values, s.Values[column])
	}
	return p.StratumKey(values)
}

// Relabel changes a stratum's values, and keeps its key.
func (p Profile) Relabel(s *Stratum, change func(value string) string) {
	key := p.KeyOf(*s)
	for column, value := range s.Values {
		s.Values[column] = change(value)
		if s.Values[column] != value {
			s.Key = key
		}
	}
}

// CheckQuotas refuses two quotas for one stratum, a negative size, and too many strata.
func (p Profile) CheckQuotas(quotas []Quota) error {
	seen := map[string]bool{}
	for _, q := range quotas {
		key := p.StratumKey(q.Values)
		if seen[key] || q.Size < 0 {
			return fmt.Errorf("%q has two quotas or a negative one: give it one size", q.Values)
		}
		seen[key] = true
		if len(seen) > MaxStrata {
			return errTooManyStrata
		}
	}
	return nil
}

func (a *Audit) startStrata(quotas []Quota) *strata {
	s := &strata{profile: a.profile, sample: cmp.Or(a.profile.Sample, &Sample{}), quotas: quotas}
	for _, name := range s.sample.By {
		s.columns = append(s.columns, a.startDimension(name, errTooManyStrata))
	}
	return s
}

// combine gives each stratum an id. Each quota is treated as an extra row, so its stratum exists even without rows.
func (s *strata) combine(rows int) error {
	groups := oneGroup(rows + len(s.quotas))
	for i, c := range s.columns {
		for _, q := range s.quotas {
			c.byRow = append(c.byRow, c.intern([]byte(q.Values[i])))
		}
		var ok bool
		if groups, ok = groups.split(c, MaxStrata); !ok {
			return errTooManyStrata
		}
	}
	for _, values := range groups.values {
		var names []string
		for i, value := range values {
			names = append(names, s.columns[i].names[value])
		}
		s.all = append(s.all, &stratum{values: values, key: s.profile.StratumKey(names), quota: -1})
	}
	s.byRow = groups.byRow
	for i, q := range s.quotas {
		s.all[s.byRow[rows+i]].quota = q.Size
	}
	return nil
}

func (s *strata) report() (found []Stratum) {
	for _, stratum := range s.all {
		stratum.Values = map[string]string{}
		for i, value := range stratum.values {
			stratum.Values[s.sample.By[i]] = s.columns[i].names[value]
		}
		s.profile.Relabel(&stratum.Stratum, shorten)
		found = append(found, stratum.Stratum)
	}
	slices.SortStableFunc(found, func(a, b Stratum) int {
		return slices.CompareFunc(s.sample.By, s.sample.By, func(column, _ string) int { return strings.Compare(a.Values[column], b.Values[column]) })
	})
	return found
}
