package stream_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"sluice/stream"
)

// The same columns in two orders and encodings. The key is Shop and ID.
type (
	oldRow struct {
		Shop   string   `parquet:"shop,dict"`
		ID     string   `parquet:"id"`
		A      *string  `parquet:"a,optional,dict"`
		B      *string  `parquet:"b,optional"`
		Amount *float64 `parquet:"amount,optional"`
		Flag   *bool    `parquet:"flag,optional"`
		Count  *int32   `parquet:"count,optional"`
	}
	newRow struct {
		Count  *int32   `parquet:"count,optional,dict"`
		Flag   *bool    `parquet:"flag,optional"`
		Amount *float64 `parquet:"amount,optional,dict"`
		B      *string  `parquet:"b,optional,dict"`
		A      *string  `parquet:"a,optional"`
		ID     string   `parquet:"id,dict"`
		Shop   string   `parquet:"shop"`
	}
	changedRow struct {
		oldRow
		Change string `parquet:"change,optional"`
	}
)

func (r oldRow) key() [2]string { return [2]string{r.Shop, r.ID} }

func (r oldRow) values() string {
	return strings.Join([]string{shown(r.A), shown(r.B), shown(r.Amount), shown(r.Flag), shown(r.Count)}, "|")
}

func shown[T any](value *T) string {
	if value == nil {
		return "null"
	}
	return fmt.Sprint("=", *value)
}

func orNull[T any](pick func(int) int, values ...T) *T {
	if at := pick(len(values) + 1); at < len(values) {
		return &values[at]
	}
	return nil
}

// snapshots have values that would run together if cells had no bounds. A row moves back by less than reach.
func snapshots(rows, reach int, pick func(choices int) int) (before, after []oldRow) {
	changed := func(r oldRow, column int) oldRow {
		switch column {
		case 0:
			r.A = orNull(pick, "", "x", "xx", "\x00", strings.Repeat("长", 50))
		case 1:
			r.B = orNull(pick, "", "x", "xx", "\x01")
		case 2:
			r.Amount = orNull(pick, 0, 0.1, math.NaN(), math.Float64frombits(0x7ff8000000000000))
		case 3:
			r.Flag = orNull(pick, true, false)
		case 4:
			r.Count = orNull(pick, int32(0), 1, -1)
		}
		return r
	}
	for i := range rows {
		r := oldRow{Shop: strings.Repeat("1", i%3), ID: fmt.Sprint(i / 3)}
		for column := range 5 {
			r = changed(r, column)
		}
		fate := pick(5)
		if fate != 0 {
			before = append(before, r)
		}
		if fate != 1 {
			after = append(after, changed(changed(r, pick(9)), pick(9)))
		}
	}
	for i := range after {
		j := i - pick(min(i+1, reach))
		after[i], after[j] = after[j], after[i]
	}
	return before, after
}

func checkDiff(t interface{ Fatalf(string, ...any) }, folder string, before, after []oldRow, group int64) {
	r, table, want := &rig{folder: folder}, map[[2]string]string{}, map[[2]string]string{}
	var reordered []newRow
	for _, row := range after {
		reordered, want[row.key()] = append(reordered, newRow{row.Count, row.Flag, row.Amount, row.B, row.A, row.ID, row.Shop}), row.values()
	}
	for _, row := range before {
		table[row.key()] = row.values()
	}
	files := [2]stream.Arrival{{Name: r.write("old.parquet", asParquet(before, parquet.MaxRowsPerRowGroup(group)))}, {Name: r.write("new.parquet", asParquet(reordered, parquet.MaxRowsPerRowGroup(2*group)))}}
	options := stream.DiffOptions{Key: []string{"shop", "id"}, FileOptions: stream.FileOptions{Limits: stream.DefaultSettings().Limits}}
	d := must(stream.Diff(context.Background(), files, filepath.Join(folder, "diff.parquet"), options, stream.Writing{}))
	changes := must(parquet.ReadFile[changedRow](filepath.Join(folder, "diff.parquet")))
	for _, c := range changes {
		old, had := table[c.key()]
		if table[c.key()] = c.values(); had == (c.Change == "insert") || (old == c.values()) != (c.Change == "delete") {
			t.Fatalf("%s of %q to %s, which was %q", c.Change, c.key(), c.values(), old)
		} else if c.Change == "delete" {
			delete(table, c.key())
		}
	}
	if !maps.Equal(table, want) || d.Rows != len(changes) || d.Unchanged+d.Updated+d.Deleted != len(before) {
		t.Fatalf("with %+v, the old rows and the changes are not the new rows", d)
	}
}

func TestOldPlusTheDiffIsNew(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		before, after := snapshots(rapid.IntRange(0, 30).Draw(t, "rows"), 30, func(choices int) int { return rapid.IntRange(0, choices-1).Draw(t, "choice") })
		checkDiff(t, folder, before, after, rapid.Int64Range(1, 40).Draw(t, "group"))
	})
	if !testing.Short() { // with many buckets, and a row that is larger than a block
		before, after := snapshots(90_000, 90_000, rand.New(rand.NewPCG(1, 2)).IntN)
		before[0].A = new(strings.Repeat("x", 100_000))
		checkDiff(t, folder, before, after, 7000)
	}
}

func TestDiffOfRowsThatOutgrowTheWindow(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it compares 200 MB")
	}
	before, after := snapshots(12_000, 3000, rand.New(rand.NewPCG(3, 4)).IntN)
	wide := strings.Repeat("w", 20_000)
	for _, rows := range [][]oldRow{before, after} {
		for i := range rows {
			rows[i].A = &wide
		}
	}
	checkDiff(t, t.TempDir(), before, after, 1000)
}

func TestDiffNoticesARepeatedKeyAmongUnchangedRows(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{"1,a 2,b 2,b", "1,a 2,b 2,b"}, {"1,a 2,b 2,b", "1,a 2,b"}, {"1,a 2,b", "1,a 2,b 2,b"}, {"1,a 2,b 2,c", "1,a 2,b"}, {"1,a 2,b", "1,a 2,c 2,b"},
	} {
		r, files := &rig{folder: t.TempDir()}, [2]stream.Arrival{}
		for side, name := range []string{"old.csv", "new.csv"} {
			files[side].Name = r.write(name, "id,value\n"+strings.ReplaceAll(c[side], " ", "\n"))
		}
		options := stream.DiffOptions{Key: []string{"id"}, FileOptions: stream.FileOptions{Limits: stream.DefaultSettings().Limits}}
		_, err := stream.Diff(context.Background(), files, filepath.Join(r.folder, "diff.csv"), options, stream.Writing{})
		if err == nil || !strings.Contains(err.Error(), "rows 2 and 3") {
			t.Errorf("%q: %v", c, err)
		}
	}
}

func TestDiffRefusesAKeyThatNamesAColumnTwice(t *testing.T) {
	t.Parallel()
	r := &rig{folder: t.TempDir()}
	files := [2]stream.Arrival{{Name: r.write("old.csv", "id,value\n1,a\n")}, {Name: r.write("new.csv", "id,value\n1,b\n")}}
	options := stream.DiffOptions{Key: []string{"id", "ID"}, FileOptions: stream.FileOptions{Limits: stream.DefaultSettings().Limits}}
	_, err := stream.Diff(context.Background(), files, r.path("diff.csv"), options, stream.Writing{})
	if err == nil || stream.Classify(err).Kind != stream.Usage {
		t.Errorf("got %v, want a usage error", err)
	}
}
