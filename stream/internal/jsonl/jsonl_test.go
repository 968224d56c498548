package jsonl

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
	"unicode/utf8"

	"sluice/stream/internal/table"
)

func TestPlainRowsAreSplitAsTheStandardLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	samples := []string{`{"a":"0123456789abcdef王","b":null,"名":10.25}`, `{"a": "", "b": 0, "名": "é!# 0123456789"}`}
	c := columns{limits: table.Limits{CellBytes: 100, Columns: 10}}
	if err := c.add([]byte(samples[0])); err != nil {
		t.Fatal(err)
	}
	const marks = "\"\\{}:,. \t\x1f\x00\x7f\xff\x80\xa201e-n"
	split := 0
	for range 100_000 {
		row := []byte(samples[random.IntN(2)])
		for range random.IntN(3) {
			at := random.IntN(len(row))
			row = slices.Replace(row, at, at+random.IntN(2), []byte{marks[random.IntN(len(marks))]}[:random.IntN(2)]...)
		}
		values, ok := splitPlain(row, c.all, nil)
		if !ok {
			continue
		}
		var want map[string]any
		decoder := json.NewDecoder(bytes.NewReader(row))
		if decoder.UseNumber(); decoder.Decode(&want) != nil || !json.Valid(row) || !utf8.Valid(row) || len(want) != len(values) {
			t.Fatalf("%q passed", row)
		}
		for i, value := range values {
			if cell := want[c.all[i].field.Name]; (value == nil) != (cell == nil) || value != nil && cell != string(value) && cell != json.Number(value) {
				t.Fatalf("%q gave %q", row, values)
			}
		}
		split++
	}
	if split < 50_000 || split > 90_000 {
		t.Errorf("%d rows were split", split)
	}
}
