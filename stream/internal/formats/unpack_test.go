package formats

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"

	"sluice/stream/internal/fault"
)

func packWith[W io.WriteCloser](open func(io.Writer) W, text string) string {
	var out strings.Builder
	w := open(&out)
	must(io.WriteString(w, text))
	check(w.Close())
	return out.String()
}

// hadoopBlocks frames hiveText with two chunks to a block, and ends in the empty block that Hadoop may write.
func hadoopBlocks(pack func([]byte) []byte) string {
	var out []byte
	for block := range slices.Chunk([]byte(hiveText), 14) {
		out = binary.BigEndian.AppendUint32(out, uint32(len(block)))
		for chunk := range slices.Chunk(block, 7) {
			out = append(binary.BigEndian.AppendUint32(out, uint32(len(pack(chunk)))), pack(chunk)...)
		}
	}
	return string(out) + "\x00\x00\x00\x00"
}

func snappyChunk(text []byte) []byte { return snappy.Encode(nil, text) }

func lz4Chunk(text []byte) []byte {
	out := make([]byte, lz4.CompressBlockBound(len(text)))
	return out[:must(lz4.CompressBlock(text, out, nil))]
}

const (
	hiveText = "13800138000\x01a\n13800138001\x01\\N\n"
	// hiveText, as bzip2 packs it
	hiveBzip2 = "425a683931415926535915d774000000084f0020106840000100042000200020aa868cd420c988aab9c61b6ade3091f17724538509015d774000"
)

func TestHivesPackedText(t *testing.T) {
	in := Input{Columns: []string{"phone", "note"}}
	for name, content := range map[string]string{
		"000000_0.deflate": packWith(zlib.NewWriter, hiveText),
		"merged.deflate":   packWith(zlib.NewWriter, hiveText[:14]) + packWith(zlib.NewWriter, "") + packWith(zlib.NewWriter, hiveText[14:]),
		"stdin":            packWith(zlib.NewWriter, hiveText),
		"000000_0.bz2":     string(must(hex.DecodeString(hiveBzip2))),
		"000000_0.snappy":  hadoopBlocks(snappyChunk),
		"000000_0.lz4":     hadoopBlocks(lz4Chunk),
		"framed.snappy":    packWith(snappy.NewBufferedWriter, hiveText),
		"framed.hive.lz4":  packWith(lz4.NewWriter, hiveText),
	} {
		if got, err := read(name, content, in, usual); err != nil || got != "phone,note\n13800138000,a\n13800138001,\n" {
			t.Errorf("%s: %q, %v", name, got, err)
		}
		if got, err := read(name, content[:len(content)-9], in, usual); !fault.IsRefusal(err) || !strings.Contains(err.Error(), "cut-off") {
			t.Errorf("%s, cut off: %q, %v", name, got, err)
		}
	}
	blocks := hadoopBlocks(snappyChunk)
	if _, err := read("stdin", blocks, in, usual); !fault.IsRefusal(err) || !strings.Contains(err.Error(), "--format csv.snappy") {
		t.Errorf("without a name: %v", err)
	}
	in.Format = "csv.snappy"
	if _, err := read("stdin", blocks, in, usual); err != nil {
		t.Error(err)
	}
	if _, err := (Writing{}).For("a.csv.bz2"); err == nil {
		t.Error("it would write plain text as a.csv.bz2")
	}
}

func zipOf(namesAndContents ...string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for file := range slices.Chunk(namesAndContents, 2) {
		must(io.WriteString(must(archive.CreateHeader(&zip.FileHeader{Name: file[0]})), file[1]))
	}
	check(archive.Close())
	return out.String()
}

func TestAZipWithOneTableIsRead(t *testing.T) {
	for _, name := range []string{"a.csv", "a.csv.gz", "a.jsonl", "a.xlsx", "a.parquet", "a.arrow"} {
		content := zipOf("六月/", "", "六月/"+name, sample(name, Writing{}), "__MACOSX/._"+name, "x", "说明.pdf", "x")
		for _, as := range []string{"list.zip", "stdin"} {
			if got, err := read(as, content, Input{}, usual); err != nil || got != sampleText {
				t.Errorf("%s in %s: %q, %v", name, as, got, err)
			}
		}
	}
}

func TestOtherFilesAreNamedForWhatTheyAre(t *testing.T) {
	var screenshot, photo bytes.Buffer
	check(png.Encode(&screenshot, image.NewGray(image.Rect(0, 0, 1, 1))))
	check(jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 1, 1)), nil))
	const page = `<html xmlns:x="urn:schemas-microsoft-com:office:excel"><table><tr><td>phone</td></tr></table></html>`
	long := zipOf("a.csv", "phone\n"+strings.Repeat("13800138000\n", 30_000)+"13800138001\n")
	for _, c := range [][3]string{
		{"a.xls", page, "web page"},
		{"a.xlsx", "\ufeff\r\n<table><tr><td>phone</td></tr></table>", "web page"},
		{"a.xls", `<?xml version="1.0"?><Workbook/>`, "it is XML"},
		{"a.png", screenshot.String(), "a picture (.png)"},
		{"a.csv", photo.String(), "a picture (.jpg)"},
		{"stdin", "%PDF-1.7\n", "a PDF"},
		{"a.rar", "Rar!\x1a\x07\x00", "a .rar archive"},
		{"000000_0", "ORC\x0a\x06\x00\x00", "STORED AS PARQUET"},
		{"empty.orc", "ORC\x08\x03\x82\xf4\x03\x03ORC\x17", "it is ORC"},
		{"a.zip", zipOf("a.xls", page), "web page"},
		{"a.zip", zipOf("a.csv", sampleText, "b.xls", oleMagic), "a zip of 2 files"},
		{"a.zip", zipOf(), "without a table"},
		{"a.zip", strings.Replace(zipOf("a.csv", sampleText), "PK\x01\x02\x14\x00\x14\x00\x08", "PK\x01\x02\x14\x00\x14\x00\x09", 1), "password"},
		{"a.zip", long[:len(long)/2], "cut-off"},
		{"a.zip", strings.Replace(long, "13800138001", "13800138002", 1), "checksum"},
	} {
		if _, err := read(c[0], c[1], Input{}, usual); !fault.IsRefusal(err) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %.30q: got %v, want %s", c[0], c[1], err, c[2])
		}
	}
	for _, first := range []string{"ORCID", "BMI", "GIF89a", "BZh1", "PK", "x^", "see %PDF-"} {
		if got, err := read("a.csv", first+",phone\n1,138\n", Input{}, usual); err != nil || got != first+",phone\n1,138\n" {
			t.Errorf("a header that starts with %s: %q, %v", first, got, err)
		}
	}
}

func FuzzPackedText(f *testing.F) {
	f.Add(hadoopBlocks(snappyChunk))
	f.Add(hadoopBlocks(lz4Chunk))
	f.Add(zipOf("a.csv", sampleText))
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"a.snappy", "a.lz4", "a.deflate", "a.zip"} {
			wantReadOrRefused(t, name, content)
		}
	})
}
