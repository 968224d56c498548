package main

import (
	"bytes"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/csv"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/bench/gen"
	"sluice/rules"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// standardColumns has the regions dictionary-encoded, as they come from Parquet.
var standardColumns = sync.OnceValue(func() rules.Columns {
	encoded := func() *array.BinaryDictionaryBuilder {
		kind := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
		return array.NewDictionaryBuilder(memory.DefaultAllocator, kind).(*array.BinaryDictionaryBuilder)
	}
	phones, provinces, areaCodes := array.NewStringBuilder(memory.DefaultAllocator), encoded(), encoded()
	for row := range gen.Standard().Batch() {
		phones.Append(row.Phone)
		check(provinces.AppendString(row.Province))
		check(areaCodes.AppendString(row.AreaCode))
	}
	return rules.Columns{Phone: phones.NewArray(), Province: provinces.NewArray(), AreaCode: areaCodes.NewArray()}
})

var standardPlaces = sync.OnceValue(func() *rules.Places {
	var text bytes.Buffer
	check(gen.Standard().WriteRegions(&text))
	column := arrow.Field{Type: arrow.BinaryTypes.String}
	table := csv.NewReader(&text, arrow.NewSchema([]arrow.Field{column, column, column}, nil), csv.WithHeader(true), csv.WithChunk(-1))
	table.Next()
	builder := must(rules.NewPlacesBuilder("CN"))
	check(builder.Add(table.Record().Column(0), table.Record().Column(1), table.Record().Column(2)))
	return must(builder.Build())
})

func newAudit() *rules.Audit {
	profile := rules.Profile{
		Phone:     rules.Phone{Country: "CN"},
		Region:    rules.Region{Province: "province", AreaCode: "area_code", Table: "regions.csv"},
		Cooldowns: []rules.Cooldown{rules.DefaultCooldown()},
	}
	return must(rules.NewAudit(profile, rules.Given{Places: standardPlaces()}, gen.Standard().Rows))
}

func BenchmarkKernels(b *testing.B) {
	columns, rows := standardColumns(), gen.Standard().Rows
	read := func() *rules.Audit {
		a := newAudit()
		check(a.Read(0, columns))
		return a
	}
	checked := func() *rules.Audit {
		a := read()
		check(a.Check())
		return a
	}
	distinct := len(checked().Numbers())
	found := rules.Lookups{Today: 1, Date: 1, DNDUntil: make([]arrow.Date32, distinct), Contacts: [][]uint8{make([]uint8, distinct)}}
	for i, row := 0, uint32(1); i < distinct/10; i++ {
		row = row*1664525 + 1013904223
		found.Contacts[0][int(row>>4)%distinct] = 1
	}
	for _, kernel := range []struct {
		name  string
		ready func() *rules.Audit
		run   func(*rules.Audit)
	}{
		{"clean phones", newAudit, func(a *rules.Audit) { check(a.Read(0, rules.Columns{Phone: columns.Phone})) }},
		{"read regions", newAudit, func(a *rules.Audit) {
			check(a.Read(0, rules.Columns{Province: columns.Province, AreaCode: columns.AreaCode}))
		}},
		{"sort and check", read, func(a *rules.Audit) { check(a.Check()) }},
		{"judge", checked, func(a *rules.Audit) { a.Judge(found).Released() }},
		{"format phones", read, func(a *rules.Audit) { a.Phones(0, rows) }},
	} {
		b.Run(kernel.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				a := kernel.ready()
				b.StartTimer()
				kernel.run(a)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}

func BenchmarkCountries(b *testing.B) {
	for _, country := range countries {
		phones := array.NewStringBuilder(memory.DefaultAllocator)
		for row := range dialledIn(country, gen.Standard().Batch()) {
			phones.Append(row.Phone)
		}
		column := phones.NewArray()
		a := must(rules.NewAudit(rules.Profile{Phone: rules.Phone{Country: country}, Cooldowns: []rules.Cooldown{rules.DefaultCooldown()}}, rules.Given{}, column.Len()))
		b.Run(country, func(b *testing.B) {
			for b.Loop() {
				check(a.Read(0, rules.Columns{Phone: column}))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*column.Len()), "ns/row")
		})
	}
}
