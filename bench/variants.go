package main

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/nyaruka/phonenumbers"

	"sluice/bench/gen"
	"sluice/bench/internal/process"
)

// This file has the jobs that compare variants of sluice's own work.

const tenRules = `  rules:
    - {tag: a, column: id, required: true}
    - {tag: b, column: id, length: 32}
    - {tag: c, column: name, required: true, when: {column: channel, in: [cati]}}
    - {tag: d, column: name, length: {min: 2, max: 10}}
    - {tag: e, column: channel, in: [cati, ivr, web]}
    - {tag: f, column: province, not_in: [西藏]}
    - {tag: g, column: area_code, required: true}
    - {tag: h, column: amount, min: 1}
    - {tag: i, column: amount, max: 495}
    - {tag: j, column: served, min: 2026-06-02, max: 2026-06-30}
`

const month = `  person: id
  sample: {by: [province], size: 1000, per: month}
  split: {cati: 60, ivr: 30, web: 10}
  report: {metrics: [{name: customers, distinct: id}]}
`

func ruleContenders(w workspace) (all []contender, err error) {
	for _, variant := range [][2]string{
		{"ten rules", tenRules},
		{"regex", "  rules: [{tag: a, column: id, regex: '[0-9a-f]{32}'}]\n"},
		{"unique", "  rules: [{tag: a, column: id, unique: true}]\n"},
		{"lookup", "  rules: [{tag: a, columns: [province, area_code], lookup: regions.csv}]\n"},
		{"sample", "  sample: {by: [province, channel], size: 400}\n"},
		{"month", month},
		{"month, all drawn", strings.Replace(month, "size: 1000,", "size: 1000000,", 1)},
		{"18 metrics", reportOf("province, area_code", metrics()...)},
		{"no roll-up", reportOf("")},
	} {
		err = errors.Join(err, os.WriteFile(w.path(variant[0]+".yaml"), []byte(settings+variant[1]), 0o666))
		all = append(all, contender{name: variant[0], otherWork: true, run: w.audit("batch.parquet", "--config", variant[0]+".yaml").run})
	}
	return append([]contender{w.audit("batch.parquet")}, all...), err
}

// dialledIn gives the rows a country's mobiles: of a hundred, 90 as bare digits, 8 with spaces or the country code, and 2 cut short.
func dialledIn(country string, rows iter.Seq[gen.Row]) iter.Seq[gen.Row] {
	example := phonenumbers.GetExampleNumberForType(country, phonenumbers.MOBILE)
	national, international := phonenumbers.Format(example, phonenumbers.NATIONAL), phonenumbers.Format(example, phonenumbers.INTERNATIONAL)
	return func(yield func(gen.Row) bool) {
		random := rand.New(rand.NewPCG(1, 1))
		for row := range rows {
			share := random.IntN(100)
			phone := []byte([]string{national, international}[min(share/96, 1)])
			for at, left := len(phone)-1, 6; left > 0; at-- {
				if phone[at] >= '0' {
					phone[at], left = byte('0'+random.IntN(10)), left-1
				}
			}
			row.Phone = string(phone)
			if share < 92 {
				row.Phone = phonenumbers.NormalizeDigitsOnly(row.Phone)
			}
			if share < 2 {
				row.Phone = row.Phone[:5]
			}
			if !yield(row) {
				return
			}
		}
	}
}

var countries = []string{"CN", "US", "GB", "DE", "IN", "BR", "JP"}

// countryContenders start from an empty state and check no region, so that all have the same work.
func countryContenders(w workspace) (all []contender, err error) {
	err = writeFile(w.path("bare.yaml"), func(io.Writer) error { return nil })
	for _, country := range countries {
		err = errors.Join(err, writeFile(w.path(country+".parquet"), func(out io.Writer) error { return gen.WriteRows(out, dialledIn(country, w.Batch())) }))
		all = append(all, contender{name: country, otherWork: true, run: func() (process.Sample, error) {
			if err := os.RemoveAll(w.path("empty-state")); err != nil {
				return process.Sample{}, err
			}
			return w.run("run", country+".parquet", "--country", country, "--config", "bare.yaml", "--state", "empty-state", "--out", "out.parquet")
		}})
	}
	return all, err
}

// readerContenders convert each format to Parquet, with a tenth of the rows and with all.
func readerContenders(w workspace) (all []contender, err error) {
	tenth := w.Job
	tenth.Rows /= 10
	err = writeFile(w.path("tenth.parquet"), tenth.WriteParquet)
	for extension := range strings.FieldsSeq("csv csv.gz jsonl json arrow xlsx") {
		for _, size := range []string{"tenth", "batch"} {
			name := fmt.Sprint(size, "-converted.", extension)
			_, writeErr := w.run("convert", size+".parquet", name)
			all, err = append(all, w.command(size+" as "+extension, w.sluice, "convert", name, "out.parquet")), errors.Join(err, writeErr)
		}
	}
	return all, err
}
