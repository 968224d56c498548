package stream

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
)

// loadPlaces returns a profile's region table, or nil. It is compiled once for each content.
func (e *Engine) loadPlaces(ctx context.Context, p rules.Profile) (*rules.Places, error) {
	if p.Region.Table == "" {
		return nil, nil
	}
	content, err := os.ReadFile(p.Region.Table)
	if err != nil {
		return nil, usage("the region table cannot be read (%v): mend region.table", err)
	}
	hash := sha256.New()
	fmt.Fprintln(hash, rules.PlacesFormat(), p.Phone.Country, p.Region.Encoding, p.Region.Province != "", p.Region.AreaCode != "")
	hash.Write(content)
	key := hex.EncodeToString(hash.Sum(nil))
	if compiled, ok := e.store.Cached(key); ok {
		return rules.LoadPlaces(compiled)
	}
	places, err := e.compilePlaces(ctx, p, content)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		message := strings.ReplaceAll(err.Error(), "--encoding ", "region.encoding: ")
		return nil, usage("the region table %s cannot be used: %s", p.Region.Table, message)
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
	format, err := inputFormat(p.Region.Table)
	if err != nil {
		return nil, err
	}
	builder, err := rules.NewPlacesBuilder(p.Phone.Country)
	if err != nil {
		return nil, err
	}
	column := func(name string, optional bool) wantedColumn {
		return wantedColumn{name, []string{name}, "give it the header prefix,province,area_code", optional}
	}
	err = source{
		SectionReader: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))),
		format:        format,
		input:         Input{Encoding: p.Region.Encoding},
		limits:        DefaultSettings().Limits,
		wanted:        []wantedColumn{column("prefix", false), column("province", p.Region.Province == ""), column("area_code", p.Region.AreaCode == "")},
	}.scan(ctx, func(columns []arrow.Array, _ []int) error { return builder.Add(columns[0], columns[1], columns[2]) })
	if err != nil {
		return nil, err
	}
	return builder.Build()
}
