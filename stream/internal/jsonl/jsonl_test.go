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

var samples = []string{`{"a":"0123456789abcdef王","b":null,"名":10.25}`, `{"a": "", "b": 0, "名": "é!# 0123456789"}`}

// splitsAsTheLibrary reports whether a row is plain.
func splitsAsTheLibrary(t *testing.T, row []byte) bool {
	c := columns{limits: table.Widest()}
	if err := c.add([]byte(samples[0])); err != nil {
		t.Fatal(err)
	}
	values, ok := splitPlain(row, c.all, nil)
	if !ok {
		return false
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
	return true
}

func TestPlainRowsAreSplitAsTheStandardLibraryDoes(t *testing.T) {
	const marks = "\"\\{}:,. \t\x1f\x00\x7f\xff\x80\xa201e-n"
	random, split := rand.New(rand.NewPCG(1, 1)), 0
	for range 50_000 {
		row := []byte(samples[random.IntN(2)])
		for range random.IntN(3) {
			at := random.IntN(len(row))
			row = slices.Replace(row, at, at+random.IntN(2), []byte{marks[random.IntN(len(marks))]}[:random.IntN(2)]...)
		}
		if splitsAsTheLibrary(t, row) {
			split++
		}
	}
	if split < 25_000 || split > 45_000 {
		t.Errorf("%d rows were split", split)
	}
}

func FuzzPlainRows(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample))
	}
	f.Fuzz(func(t *testing.T, row []byte) { splitsAsTheLibrary(t, row) })
}
