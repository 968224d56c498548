package stream

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"log/slog"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/zeebo/xxh3"

	"sluice/rules"
	"sluice/rules/cell"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
)

type given struct {
	rules.Given
	version string // see [Receipt.RulesVersion]
}

// loadReferenceData reads the files that a profile names: its region table, its master data and its quotas.
func (e *Engine) loadReferenceData(ctx context.Context, p rules.Profile) (given given, err error) {
	version, judging := sha256.New(), withPaths(p, func(string) string { return "" })
	judging.Report = rules.Report{}
	_ = json.NewEncoder(version).Encode(judging) // it has only plain values
	if given.Places, err = e.loadPlaces(ctx, p, version); err != nil {
		return given, err
	}
	given.Masters = map[int]*rules.Master{}
	for i, r := range p.Rules {
		if r.Lookup == nil {
			continue
		}
		if given.Masters[i], err = e.loadMaster(ctx, p, r); err == nil {
			err = hashFile(version, r.Lookup.File)
		}
		if err != nil {
			return given, input.BlameConfig(ctx, "the master data", r.Lookup.File, err)
		}
	}
	if p.Sample != nil {
		given.Quotas, err = e.loadQuotas(ctx, p)
		err = input.BlameConfig(ctx, "the quotas", p.Sample.Quotas.File, err)
	}
	version.Write(fmt.Append(nil, given.Quotas))
	given.version = fmt.Sprintf("%.6x", version.Sum(nil))
	return given, err
}

func hashFile(hash io.Writer, path string) error {
	parts, done, err := Arrival{Name: path}.Open()
	if err != nil {
		return err
	}
	for _, part := range parts {
		_, copyErr := io.Copy(hash, part)
		err = cmp.Or(err, copyErr)
	}
	return cmp.Or(err, done())
}

// withPaths returns a copy of p in which change has made other paths of those of its files.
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

// scanFile reads a file that the configuration names, from parts if they are not nil.
func (e *Engine) scanFile(ctx context.Context, path string, parts []Part, wanted []column.Wanted, visit func([]arrow.Array, []int) error) error {
	parts, done, err := Arrival{Name: path, Parts: parts}.Open()
	if err != nil {
		return err
	}
	defer done() //nolint:errcheck // one that is being written is read again for the next batch
	s, err := input.OpenTable(parts, input.ForFile(e.settings.Files, path), DefaultSettings().Limits, e.settings.country(), wanted...)
	if err != nil {
		return err
	}
	return s.ScanWanted(ctx, visit)
}

// loadPlaces returns a profile's region table, or nil. It is compiled once for each content.
func (e *Engine) loadPlaces(ctx context.Context, p rules.Profile, version hash.Hash) (*rules.Places, error) {
	if p.Region == (rules.Region{}) {
		return nil, nil
	} else if p.Region.Table == "" {
		version.Write([]byte(rules.KnownPlacesVersion))
		return e.cachedPlaces([]byte(rules.KnownPlacesVersion), rules.KnownPlaces)
	}
	// Every run reads the table to see whether it has changed, so the hash is a quick one.
	sum := xxh3.New()
	file, err := os.Open(p.Region.Table)
	if err == nil {
		defer file.Close()
		_, err = io.Copy(sum, file)
	}
	if err != nil {
		return nil, fault.Usagef("the region table cannot be read (%v): mend region.table", err)
	}
	content := sum.Sum128().Bytes()
	version.Write(content[:])
	return e.cachedPlaces(fmt.Appendln(content[:], p.Phone.Country, input.ForFile(e.settings.Files, p.Region.Table).Input, p.Region.Province != "", p.Region.AreaCode != ""), func() (places *rules.Places, err error) {
		table, err := io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
		if err == nil && xxh3.Hash128(table).Bytes() != content {
			err = errors.New("it changed while it was read: run again once it is written")
		}
		if err == nil {
			places, err = e.compilePlaces(ctx, p, table)
		}
		return places, input.BlameConfig(ctx, "the region table", p.Region.Table, err)
	})
}

func (e *Engine) cachedPlaces(source []byte, compile func() (*rules.Places, error)) (*rules.Places, error) {
	sum := sha256.Sum256(append(source, rules.PlacesFormat()...))
	key := hex.EncodeToString(sum[:])
	if compiled, ok := e.store.Cached(key); ok {
		return rules.LoadPlaces(compiled)
	}
	places, err := compile()
	if err != nil {
		return nil, err
	}
	compiled, err := places.MarshalBinary()
	if err == nil {
		err = e.store.Cache(key, compiled)
	}
	if err != nil {
		slog.Warn("the compiled region table could not be saved", "error", err)
	}
	return places, nil
}

func (e *Engine) compilePlaces(ctx context.Context, p rules.Profile, content []byte) (*rules.Places, error) {
	builder, err := rules.NewPlacesBuilder(p.Phone.Country)
	if err != nil {
		return nil, err
	}
	col := func(names []string, optional bool) column.Wanted {
		return column.Wanted{Role: names[0], Names: names, Remedy: "give it the header prefix,province,area_code", Optional: optional}
	}
	wanted := []column.Wanted{col([]string{"prefix", "号段"}, false), col(column.ProvinceNames, p.Region.Province == ""), col(column.AreaCodeNames, p.Region.AreaCode == "")}
	parts := []Part{{Name: filepath.Base(p.Region.Table), SectionReader: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))}}
	err = e.scanFile(ctx, p.Region.Table, parts, wanted, func(columns []arrow.Array, _ []int) error { return builder.Add(columns[0], columns[1], columns[2]) })
	if err != nil {
		return nil, err
	}
	return builder.Build()
}

func (e *Engine) loadMaster(ctx context.Context, p rules.Profile, r rules.Rule) (*rules.Master, error) {
	master, err := rules.NewMaster(p, r)
	if err != nil {
		return nil, err
	}
	var wanted []column.Wanted
	for _, name := range r.MasterColumns() {
		col := column.Named(name, name, "lookup.columns")
		if name == rules.PhoneColumn && r.Lookup.Columns == nil {
			col.Names = column.Phone("", p.Phone.Column).Names
		}
		wanted = append(wanted, col)
	}
	err = e.scanFile(ctx, r.Lookup.File, nil, wanted, func(columns []arrow.Array, _ []int) error { return master.Add(columns) })
	if err == nil && master.Rows() == 0 {
		err = fault.Usagef("it has no rows, so no row could pass: fill it, or remove the rule %s", r.Tag)
	}
	return master, err
}

func (e *Engine) loadQuotas(ctx context.Context, p rules.Profile) (quotas []rules.Quota, _ error) {
	from := p.Sample.Quotas
	for _, value := range slices.Sorted(maps.Keys(from.Sizes)) {
		quotas = append(quotas, rules.Quota{Values: []string{value}, Size: from.Sizes[value]})
	}
	if from.File == "" {
		return quotas, p.CheckQuotas(quotas)
	}
	wanted := []column.Wanted{{Role: "size", Names: []string{"size", "quota", "配额", "样本量"}, Remedy: "name it size"}}
	for _, name := range p.Sample.By {
		wanted = append(wanted, column.Wanted{Role: name, Names: []string{name}, Remedy: "give it the columns of sample.by, and size"})
	}
	err := e.scanFile(ctx, from.File, nil, wanted, func(columns []arrow.Array, lines []int) error {
		for row, line := range lines[:min(len(lines), max(rules.MaxStrata+1-len(quotas), 0))] {
			size, err := input.ForFile(e.settings.Files, from.File).Input.Conventions().Number(cell.Format(columns[0])(nil, row))
			if err != nil || size != math.Trunc(size) || size > math.MaxInt32 {
				return fault.Usagef("the size in row %d is no whole number: mend it", line)
			}
			quota := rules.Quota{Size: int(size)}
			for _, col := range columns[1:] {
				quota.Values = append(quota.Values, string(cell.Format(col)(nil, row)))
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
