package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/klauspost/compress/snappy"
	"github.com/parquet-go/parquet-go"

	"sluice/rules/cell"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

type sample struct {
	Plain  string   `parquet:"plain,optional,plain"`
	Coded  string   `parquet:"coded,optional,dict"`
	Delta  string   `parquet:"delta,delta"`
	Steps  int64    `parquet:"steps,delta"`
	Split  float64  `parquet:"split,split"`
	Flag   bool     `parquet:"flag"`
	Nested []string `parquet:"nested,list"`
}

var flatColumns = []int{0, 1, 2, 3, 4, 5}

func (s sample) text() string {
	return fmt.Sprintf("%s %s %s %d %v %v %s ", s.Plain, s.Coded, s.Delta, s.Steps, s.Split, s.Flag, strings.ReplaceAll(fmt.Sprintf("%q", s.Nested), " ", ","))
}

func samples() (rows []sample) {
	for i := range 300 {
		rows = append(rows, sample{
			strings.Repeat("号", i%4), strings.Repeat("x", i%3), fmt.Sprint("138", i*i), int64(i*i - 999), float64(i) / 4, i%5 == 0,
			slices.Repeat([]string{fmt.Sprint(i)}, i%3),
		})
	}
	return rows
}

// eachLayout visits the samples as another library writes them.
func eachLayout(t *testing.T, visit func(t *testing.T, content []byte)) {
	for version := 1; version <= 2; version++ {
		for _, codec := range []parquet.WriterOption{
			parquet.Compression(&parquet.Uncompressed), parquet.Compression(&parquet.Snappy), parquet.Compression(&parquet.Gzip),
			parquet.Compression(&parquet.Zstd), parquet.Compression(&parquet.Lz4Raw), parquet.Compression(&parquet.Brotli),
		} {
			var file bytes.Buffer
			if err := parquet.Write(&file, samples(), codec, parquet.DataPageVersion(version), parquet.MaxRowsPerRowGroup(170), parquet.PageBufferSize(256)); err != nil {
				t.Fatal(err)
			}
			t.Run("", func(t *testing.T) { visit(t, file.Bytes()) })
		}
	}
}

func open(content []byte) (*File, error) {
	return Open(bytes.NewReader(content), int64(len(content)), table.Limits{Rows: 1 << 20, Bytes: 1 << 24, Columns: 100, CellBytes: 1 << 10, Nesting: 8})
}

func readText(f *File) (lines []string, err error) {
	var columns []int
	for i, c := range f.Columns {
		if c.Type != nil {
			columns = append(columns, i)
		}
	}
	if err := f.ReadPages(context.Background(), nil, nil); err != nil || columns == nil {
		return nil, err
	}
	err = f.Scan(context.Background(), columns, func(columns []arrow.Array) error {
		for row := range columns[0].Len() {
			var line []byte
			for _, column := range columns {
				line = append(cell.Format(column)(line, row), ' ')
			}
			lines = append(lines, string(line))
		}
		return nil
	})
	return lines, err
}

func TestEveryEncodingIsRead(t *testing.T) {
	var want []string
	for _, row := range samples() {
		want = append(want, row.text())
	}
	eachLayout(t, func(t *testing.T, content []byte) {
		f, err := open(content)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := readText(f); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
		if f.CheckFlat(flatColumns...) != nil || f.CheckFlat(len(flatColumns)) == nil {
			t.Error("only the last column is nested")
		}
	})
}

func TestBlankLeavesNothingOfARow(t *testing.T) {
	keep, want := slices.Repeat([]bool{true}, len(samples())), samples()
	for _, row := range []int{0, 2, 169, 170, 299} {
		keep[row], want[row] = false, sample{Nested: []string{}}
	}
	eachLayout(t, func(t *testing.T, content []byte) {
		var out bytes.Buffer
		f, err := open(content)
		if err := errors.Join(err, f.Blank(t.Context(), &out, keep, len(f.Columns))); err != nil {
			t.Fatal(err)
		}
		if got, err := parquet.Read[sample](bytes.NewReader(out.Bytes()), int64(out.Len())); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestFilterKeepsTheChosenRowsWhole(t *testing.T) {
	keep, want := make([]bool, len(samples())), []sample{}
	for i, row := range samples() {
		if keep[i] = i%7 < 3 && i < 150; keep[i] {
			want = append(want, row)
		}
	}
	eachLayout(t, func(t *testing.T, content []byte) {
		var out bytes.Buffer
		f, err := open(content)
		if err := errors.Join(err, f.Filter(t.Context(), &out, keep)); err != nil {
			t.Fatal(err)
		}
		if got, err := parquet.Read[sample](bytes.NewReader(out.Bytes()), int64(out.Len())); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func useInEveryWay(content []byte) error {
	f, err := open(content)
	if err == nil {
		_, err = readText(f)
	}
	if err == nil {
		f, err = f.Renamed(slices.Repeat([]string{"other"}, len(f.Columns)))
	}
	if err == nil {
		err = errors.Join(f.Filter(context.Background(), io.Discard, slices.Repeat([]bool{true}, f.Rows)), f.Extend(io.Discard, func(string) bool { return false }).Close())
	}
	return err
}

func FuzzFiles(f *testing.F) {
	for version := 1; version <= 2; version++ {
		var file bytes.Buffer
		if err := parquet.Write(&file, samples()[:5], parquet.DataPageVersion(version)); err != nil {
			f.Fatal(err)
		}
		f.Add(file.Bytes())
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := useInEveryWay(content); err != nil && !fault.IsRefusal(err) {
			t.Error(err)
		}
	})
}

func TestAChangedByteIsHarmlessOrRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	eachLayout(t, func(t *testing.T, whole []byte) {
		refused := 0
		for range 200 {
			content, at := slices.Clone(whole), random.IntN(len(whole))
			content[at] ^= byte(1 + random.IntN(255))
			err := useInEveryWay(content)
			if fault.IsRefusal(err) {
				refused++
			} else if err != nil {
				t.Errorf("with byte %d changed: %v", at, err)
			}
		}
		if refused == 0 {
			t.Error("no damage was noticed")
		}
	})
}

func TestWrittenColumnsAreReadByAnotherLibrary(t *testing.T) {
	type row struct {
		Few    *string `parquet:"few"`
		Random *string `parquet:"random"`
	}
	random := rand.New(rand.NewPCG(2, 0))
	var want []row
	var few, many table.TextBuilder
	for i := range 10_000 {
		r := row{new("\x00广东省深圳市"[:[]int{0, 1, 4, 7, 10, 13}[i%6]]), new(fmt.Sprintf("%x%x", random.Uint64(), random.Uint64()))}
		few.Append([]byte(*r.Few), i%7 == 0)
		if many.Append([]byte(*r.Random), false); i%7 == 0 {
			r.Few = nil
		}
		want = append(want, r)
	}
	var file bytes.Buffer
	w := NewWriter(&file, []string{"few", "random"})
	err := errors.Join(w.WriteRows([]arrow.Array{few.Take(), many.Take()}), w.Close())
	if got, readErr := parquet.Read[row](bytes.NewReader(file.Bytes()), int64(file.Len())); err != nil || readErr != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("other rows came back: %v, %v", err, readErr)
	}
}

func TestPackAlikeWritesSnappy(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		body := bytes.Repeat([]byte{7}, random.IntN(100))
		levels, present, offsets, data := body, []int32{}, []int32{0}, []byte{}
		for range random.IntN(50) {
			value := fmt.Sprintf("+86%d%011d%0300d", random.IntN(2), random.Int64N(1e11), 0)[:[]int{0, 7, 8, 14, 14, 14, 80, 300}[random.IntN(8)]]
			level := int32(min(random.IntN(8), 1))
			if level == 1 {
				body = append(binary.LittleEndian.AppendUint32(body, uint32(len(value))), value...)
			}
			data = append(data, value...)
			present, offsets = append(present, level), append(offsets, int32(len(data)))
		}
		packed, size := packAlike(nil, levels, present, offsets, data)
		if got, err := snappy.DecodeStrict(nil, packed); err != nil || !bytes.Equal(got, body) || size != len(body) {
			t.Fatalf("%q came back as %q, %v", body, got, err)
		}
	}
}
