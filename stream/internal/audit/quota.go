package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/input"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/settings"
)

// A Quota is the progress of a profile's sample in one period.
type Quota struct {
	Profile  string       `json:"profile"`
	Per      rules.Period `json:"per"`
	From     string       `json:"from"`
	To       string       `json:"to"`
	By       []string     `json:"by"`
	Strata   []QuotaLine  `json:"strata"`
	Total    QuotaLine    `json:"total"`
	Warnings []string     `json:"warnings,omitempty"`
}

// A QuotaLine is the progress of one stratum.
type QuotaLine struct {
	Values    map[string]string `json:"stratum,omitempty"` // by column
	Wanted    int               `json:"wanted"`
	Drawn     int               `json:"drawn"`
	GivenBack int               `json:"given_back"`
	Reached   int               `json:"reached"`
	// Open is how many more a batch or a top-up would draw.
	Open int `json:"open"`
	// Pool counts the unsampled rows that no top-up has drawn. Pools has them by batch, oldest first.
	Pool  int    `json:"pool"`
	Pools []Pool `json:"pools,omitempty"`
}

// A Pool is a batch's unsampled rows in one stratum.
type Pool struct {
	Batch string `json:"batch"`
	Rows  int    `json:"rows"`
}

// Quotas returns the progress in the period that has a date, which is today if empty: of one profile, or of all that have sample.per.
func (s *Service) Quotas(ctx context.Context, profile, date string) ([]Quota, error) {
	day, dateErr := s.config.FlagDay("--date", date, s.config.Today())
	names, err := s.config.ProfilesWith(profile, "sample.per", func(p settings.Profile) bool { return p.Sample != nil && p.Sample.Per != "" })
	if err := cmp.Or(err, dateErr); err != nil {
		return nil, err
	}
	all := make([]Quota, len(names))
	for i, name := range names {
		if all[i], err = s.quota(ctx, name, day); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *Service) quota(ctx context.Context, name string, day arrow.Date32) (Quota, error) {
	p := s.config.Profiles[name].Profile
	first, last := p.Sample.Per.Around(day)
	q := Quota{Profile: name, Per: p.Sample.Per, From: settings.FormatDay(first), To: settings.FormatDay(last), By: append([]string{}, p.Sample.By...)}
	quotas, err := s.loadQuotas(ctx, p)
	if err != nil {
		return q, input.BlameConfig(ctx, "the quotas", p.Sample.Quotas.File, err)
	}
	lines := quotaLines{p, map[string]*QuotaLine{}}
	if len(q.By) == 0 {
		lines.get(p.StratumKey(nil), nil)
	}
	for _, quota := range quotas {
		lines.get(p.StratumKey(quota.Values), quota.Values).Wanted = quota.Size
	}
	records, err := inPeriod(s.repo, name, first, last)
	if err != nil {
		return q, err
	}
	records, q.Warnings = withSameStrata(records, p.Sample)
	for _, r := range records {
		topUps, err := s.repo.TopUps(r.Stored.Version)
		if err != nil {
			return q, err
		}
		lines.add(r, topUps)
	}
	q.Strata = lines.sorted()
	for _, l := range q.Strata {
		t := &q.Total
		t.Wanted, t.Drawn, t.GivenBack, t.Reached, t.Open, t.Pool = t.Wanted+l.Wanted, t.Drawn+l.Drawn, t.GivenBack+l.GivenBack, t.Reached+l.Reached, t.Open+l.Open, t.Pool+l.Pool
	}
	return q, nil
}

type quotaLines struct {
	profile rules.Profile
	byKey   map[string]*QuotaLine
}

// get returns a stratum's line, which it adds if need be.
func (q quotaLines) get(key string, values []string) *QuotaLine {
	if q.byKey[key] == nil {
		l := &QuotaLine{Values: map[string]string{}, Wanted: q.profile.Sample.Size}
		for i, column := range q.profile.Sample.By {
			l.Values[column] = redact.Phones(strings.TrimSpace(values[i]), q.profile.Phone.Country)
		}
		q.byKey[key] = l
	}
	return q.byKey[key]
}

func (q quotaLines) add(r *batch.Record, topUps []*batch.Record) {
	taken := map[string]int{} // from its pool
	for _, topUp := range topUps {
		for _, s := range topUp.Receipt.Sample {
			taken[topUp.Profile.KeyOf(s)] += s.Drawn
		}
	}
	for _, s := range r.Receipt.Sample {
		key := r.Profile.KeyOf(s)
		if s.Eligible == 0 && q.byKey[key] == nil {
			continue
		}
		var values []string
		for _, column := range q.profile.Sample.By {
			for name, value := range s.Values {
				if strings.EqualFold(name, column) {
					values = append(values, value)
					break
				}
			}
		}
		l := q.get(key, values)
		l.Drawn, l.GivenBack, l.Reached = l.Drawn+s.Drawn, l.GivenBack+s.GivenBack, l.Reached+s.Reached
		if left := s.Eligible - s.Drawn - taken[key]; left > 0 && r.Pool == 0 && r.HasFile() {
			l.Pool, l.Pools = l.Pool+left, append(l.Pools, Pool{r.ID(), left})
		}
	}
}

// sorted finishes the lines, and returns them in the order of their values.
func (q quotaLines) sorted() []QuotaLine {
	lines, by := []QuotaLine{}, q.profile.Sample.By
	for _, key := range slices.Sorted(maps.Keys(q.byKey)) {
		l := *q.byKey[key]
		l.Open = max(l.Wanted-l.Drawn+l.GivenBack, 0)
		lines = append(lines, l)
	}
	slices.SortStableFunc(lines, func(a, b QuotaLine) int {
		return slices.CompareFunc(by, by, func(column, _ string) int { return strings.Compare(a.Values[column], b.Values[column]) })
	})
	return lines
}
