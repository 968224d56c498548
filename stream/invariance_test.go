package stream_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"

	"sluice/stream"
)

// randomRows draws from so few numbers that repeats are common.
func randomRows(seed uint64, count, numbers int) []row {
	random, odd, rows := rand.New(rand.NewPCG(seed, 0)), keysOf(spellings), make([]row, count)
	for i := range rows {
		n := random.IntN(numbers)
		rows[i] = row{fmt.Sprintf("%d%08d", 137+n%3, n*97), [...]string{"广东", "北京市", ""}[random.IntN(3)], [...]string{"0755", "010"}[random.IntN(2)]}
		if random.IntN(20) == 0 {
			rows[i].Phone = odd[random.IntN(len(odd))]
		}
	}
	return rows
}

// It is not parallel, as it sets GOMAXPROCS.
func TestThreadsGroupsAndFormatsChangeNoVerdict(t *testing.T) {
	const count = 70_000 // more than two pages of output, and several spans of a look-up
	r, rows := startRig(t), randomRows(1, count, 3*count)
	must(r.run(r.write("earlier.csv", asCSV(randomRows(2, count/2, 3*count))), as("regional", "earlier")))
	must(r.ImportDND(t.Context(), list("dnd.csv", asCSV(randomRows(3, count/10, 3*count))), stream.DNDOptions{}))
	audit := func(name, content, out string) ([]verdict, stream.Receipt) {
		options := as("regional", "")
		options.DryRun, options.Out = true, r.path(out)
		receipt := must(r.run(r.write(name, content), options))
		return readVerdicts(options.Out), receipt
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want, receipt := audit("in.csv", asCSV(rows), "out.csv")
	if len(receipt.Tags) != 9 || receipt.OK == 0 {
		t.Fatalf("the rows should earn every tag but landline: %+v", receipt)
	}

	random := rand.New(rand.NewPCG(4, 0))
	codecs := []compress.Codec{&parquet.Snappy, &parquet.Zstd, &parquet.Gzip, &parquet.Lz4Raw, &parquet.Brotli, &parquet.Uncompressed}
	encodings := []encoding.Encoding{&parquet.Plain, &parquet.RLEDictionary, &parquet.DeltaByteArray, &parquet.DeltaLengthByteArray}
	for i, groupRows := range []int64{count, 97, 1000, 32768, 32769, count - 1, 5003, 64} {
		threads := 1 + random.IntN(8)
		runtime.GOMAXPROCS(threads)
		file := asParquet(rows, parquet.MaxRowsPerRowGroup(groupRows), parquet.PageBufferSize(256<<random.IntN(12)), parquet.DataPageVersion(1+i%2),
			parquet.Compression(codecs[i%len(codecs)]), parquet.DefaultEncodingFor(parquet.ByteArray, encodings[i/2]), parquet.DictionaryMaxBytes(20_000))
		if got, _ := audit("in.parquet", file, [...]string{"out.parquet", "out.csv"}[i%3%2]); !slices.Equal(got, want) {
			t.Errorf("file %d, with groups of %d rows, gives other verdicts on %d threads", i, groupRows, threads)
		}
	}
	if got, _ := audit("in.csv", asCSV(rows), "out.parquet"); !slices.Equal(got, want) {
		t.Error("CSV gives other verdicts on more threads")
	}
}

func TestATaggedFileCanBeAuditedAgain(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	options := as("plain", "")
	options.DryRun = true
	for _, extension := range []string{".csv", ".parquet"} {
		var outputs [2][]verdict
		in := r.write("in.csv", asCSV(randomRows(1, 100, 50)))
		for i := range outputs {
			options.Out = r.path(fmt.Sprint("out", i, extension))
			must(r.run(in, options))
			in, outputs[i] = options.Out, readVerdicts(options.Out)
		}
		if !slices.Equal(outputs[0], outputs[1]) {
			t.Errorf("%s: the second audit differs", extension)
		}
	}
	tagged := bytes.NewReader(must(os.ReadFile(options.Out)))
	if columns := must(parquet.OpenFile(tagged, tagged.Size())).Schema().Columns(); len(columns) != 7 {
		t.Errorf("the audit columns were not replaced: %v", columns)
	}
}
