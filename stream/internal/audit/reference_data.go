package audit

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/zeebo/xxh3"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/settings"
)

// referenceData is the content of the files that a profile names: its region table, master data and quotas.
type referenceData struct {
	rules.Given
	version string // see [batch.Receipt.RulesVersion]
}

// CheckProfiles finds the mistakes that would refuse every batch of a profile, such as a missing region table.
func (s *Service) CheckProfiles(ctx context.Context) error {
	for _, name := range s.config.ProfileNames() {
		variants := settings.Variants(s.config.Profiles[name])
		for _, sender := range slices.Sorted(maps.Keys(variants)) {
			err := variants[sender].Validate()
			if err == nil {
				_, err = s.loadReferenceData(ctx, variants[sender])
			}
			if err != nil && sender != "" {
				err = fmt.Errorf("sender %s: %w", sender, err)
			}
			if err != nil {
				return fault.Usagef("profile %s: %v", name, err)
			}
		}
	}
	return nil
}

func (s *Service) loadReferenceData(ctx context.Context, p rules.Profile) (data referenceData, err error) {
	// The version covers what decides a verdict: the files' content but not their paths, and not the report.
	version, judging := sha256.New(), withPaths(p, func(string) string { return "" })
	judging.Report = rules.Report{}
	_ = json.NewEncoder(version).Encode(judging) // plain values cannot fail
	if data.Places, err = s.loadPlaces(ctx, p, version); err != nil {
		return data, err
	}
	data.Masters = map[int]*rules.Master{}
	for i, r := range p.Rules {
		if r.Lookup == nil {
			continue
		}
		if data.Masters[i], err = s.loadMaster(ctx, p, r); err == nil {
			err = hashFile(ctx, version, r.Lookup.File)
		}
		if err != nil {
			return data, input.BlameConfig(ctx, "the master data", r.Lookup.File, err)
		}
	}
	if p.Sample != nil {
		data.Quotas, err = s.loadQuotas(ctx, p)
		err = input.BlameConfig(ctx, "the quotas", p.Sample.Quotas.File, err)
	}
	version.Write(fmt.Append(nil, data.Quotas))
	data.version = fmt.Sprintf("%.6x", version.Sum(nil))
	return data, err
}

func openReference(ctx context.Context, a input.Arrival) (input.Opened, error) {
	return input.Open(ctx, a, settings.Default().Limits)
}

func hashFile(ctx context.Context, sum io.Writer, path string) error {
	file, err := openReference(ctx, input.Arrival{Name: path})
	if err != nil {
		return err
	}
	return errors.Join(hashParts(sum, file.Parts), file.Close())
}

func hashParts(sum io.Writer, parts []formats.Part) error {
	for _, part := range parts {
		if _, err := io.Copy(sum, io.MultiReader(strings.NewReader(strings.TrimPrefix(part.Folder, ".")), io.NewSectionReader(part, 0, part.Size()))); err != nil {
			return err
		}
	}
	return nil
}

// withPaths returns a copy of p in which change has been applied to the path of each file.
func withPaths(p rules.Profile, change func(path string) string) rules.Profile {
	update := func(path *string) {
		if *path != "" {
			*path = change(*path)
		}
	}
	update(&p.Region.Table)
	p.Rules = slices.Clone(p.Rules)
	for i, r := range p.Rules {
		if r.Lookup != nil {
			p.Rules[i].Lookup = new(*r.Lookup)
			update(&p.Rules[i].Lookup.File)
		}
	}
	if p.Sample != nil {
		p.Sample = new(*p.Sample)
		update(&p.Sample.Quotas.File)
	}
	return p
}

// scanFile visits the wanted columns of a file that the configuration names.
func (s *Service) scanFile(ctx context.Context, a input.Arrival, wanted []column.Wanted, visit func([]arrow.Array, []int) error) error {
	opened, err := openReference(ctx, a)
	if err != nil {
		return err
	}
	defer opened.Close() //nolint:errcheck // if the file is changing, the next batch reads it again
	file, err := input.OpenTable(opened.Parts, input.ForFile(s.config.Files, a.Name), settings.Default().Limits, s.config.Country(), wanted...)
	if err != nil {
		return err
	}
	if err := file.ScanWanted(ctx, visit); err != nil {
		return err
	}
	return opened.CheckRows(file.Scanned)
}

// loadPlaces returns a profile's region table, or nil. Each content is compiled only once.
func (s *Service) loadPlaces(ctx context.Context, p rules.Profile, version hash.Hash) (*rules.Places, error) {
	if p.Region == (rules.Region{}) {
		return nil, nil
	} else if p.Region.Table == "" {
		version.Write([]byte(rules.KnownPlacesVersion))
		return s.cachedPlaces([]byte(rules.KnownPlacesVersion), rules.KnownPlaces)
	}
	// Every run hashes the table to see whether it has changed, so the hash must be quick.
	sum := xxh3.New()
	file, err := openReference(ctx, input.Arrival{Name: p.Region.Table})
	closeFile := sync.OnceValue(file.Close)
	if err == nil {
		defer closeFile() //nolint:errcheck // a change matters only to a compilation
		err = hashParts(sum, file.Parts)
	}
	if err != nil {
		return nil, fault.Usagef("the region table cannot be read (%v): fix region.table", err)
	}
	digest := sum.Sum128().Bytes()
	version.Write(digest[:])
	key := fmt.Appendln(digest[:], p.Phone.Country, input.ForFile(s.config.Files, p.Region.Table).Input, p.Region.Province != "", p.Region.AreaCode != "")
	return s.cachedPlaces(key, func() (places *rules.Places, err error) {
		places, err = s.compilePlaces(ctx, p, file)
		if changed := closeFile(); changed != nil {
			err = changed
		}
		return places, input.BlameConfig(ctx, "the region table", p.Region.Table, err)
	})
}

func (s *Service) cachedPlaces(key []byte, compile func() (*rules.Places, error)) (*rules.Places, error) {
	name := fmt.Sprintf("%x", sha256.Sum256(append(key, rules.PlacesFormat()...)))
	if compiled, ok := s.repo.Store.Cached(name); ok {
		return rules.LoadPlaces(compiled)
	}
	places, err := compile()
	if err != nil {
		return nil, err
	}
	compiled, err := places.MarshalBinary()
	if err == nil {
		err = s.repo.Store.Cache(name, compiled)
	}
	if err != nil {
		slog.Warn("the compiled region table could not be saved", "error", err)
	}
	return places, nil
}

func (s *Service) compilePlaces(ctx context.Context, p rules.Profile, file input.Opened) (*rules.Places, error) {
	builder, err := rules.NewPlacesBuilder(p.Phone.Country)
	if err != nil {
		return nil, err
	}
	want := func(names []string, optional bool) column.Wanted {
		return column.Wanted{Role: names[0], Names: names, Remedy: "give it the header prefix,province,area_code", Optional: optional}
	}
	wanted := []column.Wanted{want([]string{"prefix", "号段"}, false), want(column.ProvinceNames, p.Region.Province == ""), want(column.AreaCodeNames, p.Region.AreaCode == "")}
	a := input.Arrival{Name: p.Region.Table, Parts: file.Parts, Rows: file.Rows}
	if err := s.scanFile(ctx, a, wanted, func(c []arrow.Array, _ []int) error { return builder.Add(c[0], c[1], c[2]) }); err != nil {
		return nil, err
	}
	return builder.Build()
}

func (s *Service) loadMaster(ctx context.Context, p rules.Profile, r rules.Rule) (*rules.Master, error) {
	master, err := rules.NewMaster(p, r)
	if err != nil {
		return nil, err
	}
	var wanted []column.Wanted
	for _, name := range r.MasterColumns() {
		c := column.Named(name, name, "lookup.columns")
		if name == rules.PhoneColumn && r.Lookup.Columns == nil {
			c.Names = column.Phone("", p.Phone.Column).Names
		}
		wanted = append(wanted, c)
	}
	for _, name := range r.Lookup.Take {
		wanted = append(wanted, column.Named(name, name, "lookup.take"))
	}
	if err := s.scanFile(ctx, input.Arrival{Name: r.Lookup.File}, wanted, func(columns []arrow.Array, _ []int) error { return master.Add(columns) }); err != nil {
		return nil, err
	}
	if master.Rows() == 0 && !r.Lookup.Absent {
		return nil, fault.Usagef("it has no rows, so no row could pass: fill it, or remove the rule %s", r.Tag)
	}
	return master, master.CheckUnambiguous()
}

func (s *Service) loadQuotas(ctx context.Context, p rules.Profile) (quotas []rules.Quota, _ error) {
	from := p.Sample.Quotas
	for _, value := range slices.Sorted(maps.Keys(from.Sizes)) {
		quotas = append(quotas, rules.Quota{Values: []string{value}, Size: from.Sizes[value]})
	}
	if from.File == "" {
		return quotas, p.CheckQuotas(quotas)
	}
	wanted := []column.Wanted{{Role: "size", Names: []string{"size", "quota", "配额", "样本量"}, Remedy: "name it size"}}
	for _, name := range p.Sample.By {
		wanted = append(wanted, column.Required(name, "give it the columns of sample.by, and size"))
	}
	conventions := input.ForFile(s.config.Files, from.File).Input.Conventions()
	err := s.scanFile(ctx, input.Arrival{Name: from.File}, wanted, func(columns []arrow.Array, lines []int) error {
		// One row past the limit is enough for CheckQuotas to refuse the file.
		for row, line := range lines[:min(len(lines), max(rules.MaxStrata+1-len(quotas), 0))] {
			size, err := conventions.Number(cell.Format(columns[0])(nil, row))
			if err != nil || size != math.Trunc(size) || size > math.MaxInt32 {
				return fault.Usagef("the size in row %d is no whole number: fix it", line)
			}
			quota := rules.Quota{Size: int(size)}
			for _, values := range columns[1:] {
				quota.Values = append(quota.Values, string(cell.Format(values)(nil, row)))
			}
			quotas = append(quotas, quota)
		}
		return nil
	})
	if err != nil {
		return nil, err
	} else if len(quotas) == 0 {
		return nil, fault.Usagef("it has no rows: give each stratum its size")
	}
	return quotas, p.CheckQuotas(quotas)
}
