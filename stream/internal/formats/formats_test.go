package formats

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/klauspost/compress/zstd"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

var usual = table.Limits{Rows: 1 << 20, Bytes: 20 << 30, Columns: 100, CellBytes: 1 << 10, Nesting: 3}

// read returns a file as raw CSV.
func read(name, content string, in Input, limits table.Limits) (string, error) {
	s := Source{Parts: []Part{{Name: name, SectionReader: io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))}}, Input: in, Limits: limits, Header: table.Header{
		Matches: func(names []string) bool { return slices.Contains(names, "phone") }, IsData: func(cell string) bool { return strings.HasPrefix(cell, "138") }, LoneColumn: "phone",
	}}
	var stored, text bytes.Buffer
	if err := s.Open(); err != nil {
		return "", err
	}
	if s.Found.Format != Parquet {
		w, _, err := s.Store(context.Background(), &stored, func([]string) error { return nil })
		if err != nil {
			return "", err
		}
		check(w.Close())
		s.Parts[0].SectionReader = io.NewSectionReader(bytes.NewReader(stored.Bytes()), 0, int64(stored.Len()))
	}
	file, _, err := s.Parquet()
	if err == nil {
		err = must(Writing{Raw: true}.For("a.csv")).Export(context.Background(), &text, file, nil)
	}
	return text.String(), err
}

func write(name string, writing Writing, columns ...string) (string, error) {
	var arrays []arrow.Array
	for _, values := range columns {
		column, _, err := array.FromJSON(memory.DefaultAllocator, arrow.BinaryTypes.String, strings.NewReader(values))
		check(err)
		arrays = append(arrays, column)
	}
	var out strings.Builder
	err := must(writing.For(name)).Write(&out, table.TextFields([]string{"phone", "note"}), func(w table.Writer) error { return w.WriteRows(arrays, nil) })
	return out.String(), err
}

func sample(name string, writing Writing) string {
	return must(write(name, writing, `["13800138000", "0755"]`, `["深,𠮷 \"\t", null]`))
}

const sampleText = "phone,note\n13800138000,\"深,𠮷 \"\"\t\"\n0755,\n"

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	for name, writing := range map[string]Writing{
		"a.parquet": {}, "a.CSV": {}, "a.tsv.gz": {}, "a.xlsx": {}, "a.json.zst": {}, "a.jsonl": {Encoding: "gb18030"}, "a.arrow": {}, "a.arrows": {}, "a.hive.gz": {},
		"a.txt": {Encoding: "utf-16", Delimiter: "@#@", LineEnd: `|\n`}, "b.csv": {Encoding: "utf-8-bom", LineEnd: `\r\n`}, "c.csv": {Encoding: "gb18030", Delimiter: `\002`},
	} {
		in := Input{Delimiter: writing.Delimiter, LineEnd: writing.LineEnd, Columns: []string{"phone", "note"}}
		if writing.Encoding == "gb18030" {
			in.Encoding = writing.Encoding
		}
		for _, as := range []string{name, "000000_0"} {
			if got, err := read(as, sample(name, writing), in, usual); err != nil || got != sampleText {
				t.Errorf("%s as %s: %q, %v", name, as, got, err)
			}
		}
	}
	_, lacking := write("a.csv", Writing{Encoding: "gbk"}, `["1"]`, `["𠮷"]`)
	_, broken := write("a.hive", Writing{}, `["1"]`, `["a\nb"]`)
	if !fault.IsRefusal(lacking) || !fault.IsRefusal(broken) {
		t.Errorf("what a format cannot hold gave %v and %v", lacking, broken)
	}
}

// workbook has the sheets a, b and so on.
func workbook(properties, shared string, sheets ...string) string {
	parts := map[string]string{
		"xl/sharedStrings.xml": "<sst>" + shared + "</sst>",
		"xl/styles.xml": `<styleSheet><numFmts><numFmt numFmtId="170" formatCode='yyyy"年"m"月"'/><numFmt numFmtId="171" formatCode='[Red]0.0 "days"'/></numFmts>
			<cellXfs><xf numFmtId="0"/><xf numFmtId="31"/><xf numFmtId="170"/><xf numFmtId="171"/><xf numFmtId="4"/></cellXfs></styleSheet>`,
	}
	list, links := "", `<Relationship Id="s" Type="x/styles" Target="styles.xml"/><Relationship Id="t" Type="x/sharedStrings" Target="/xl/sharedStrings.xml"/>`
	for i, rows := range sheets {
		name := string(rune('a' + i))
		list, links = list+`<sheet name="`+name+`" r:id="`+name+`"/>`, links+`<Relationship Id="`+name+`" Type="x/worksheet" Target="`+name+`.xml"/>`
		parts["xl/"+name+".xml"] = "<worksheet><sheetData>" + rows + "</sheetData></worksheet>"
	}
	parts["xl/workbook.xml"], parts["xl/_rels/workbook.xml.rels"] = "<workbook>"+properties+"<sheets>"+list+"</sheets></workbook>", "<Relationships>"+links+"</Relationships>"
	var file strings.Builder
	archive := zip.NewWriter(&file)
	for name, content := range parts {
		must(io.WriteString(must(archive.Create(name)), content))
	}
	check(archive.Close())
	return file.String()
}

const (
	sharedStrings = `<si><t>phone</t></si><si><r><t>王</t></r><r><t>芳_x000D_</t></r><rPh><t>wang</t></rPh></si>`
	headerRow     = `<row r="2"><c t="s"><v>0</v></c><c t="inlineStr"><is><t>x</t></is></c></row>`
	cellRows      = `<row><c><v>1.3800138E10</v></c><c t="s"><v>1</v></c></row><row r="9"><c s="4"><v>2500</v></c><c s="3"><v>0.10000000000000001</v></c></row><row/>
		<row><c s="1"><v>46203</v></c><c s="2"><v>46203.5</v></c></row><row><c r="B12" t="e"><f>1/0</f><v>#DIV/0!</v></c><c r="D12" s="1"><v>13800138000</v></c></row>`
)

func TestValuesAsOtherProgramsWriteThem(t *testing.T) {
	notes := `<row><c t="str"><v>Notes</v></c></row>`
	for _, c := range [][3]string{
		{"a.xlsx", workbook("", sharedStrings, notes, headerRow+cellRows, ""),
			"phone,x,column_3,column_4\n13800138000,\"王芳\r\",,\n2500,0.1,,\n2026-06-30,2026-06-30 12:00:00,,\n,#DIV/0!,,13800138000\n"},
		{"a.xlsx", workbook(`<workbookPr date1904="1"/>`, sharedStrings, headerRow+`<row><c s="1"><v>44741</v></c></row>`), "phone,x\n2026-06-30,\n"},
		{"a.json", "\ufeff [\n{\"phone\": 1.3800138000E10, \"id\": 123456789012345678901234567890.10},\n {\"More\": [1, {}], \"ID\": 1e-7}]\n",
			"phone,id,More\n13800138000,123456789012345678901234567890.10,\n,1e-7,\"[1, {}]\"\n"},
		{"a.jsonl", "{\n\"phone\": \"1\"\n}\n{\"phone\": \"\"}", "phone\n1\n\"\"\n"},
		{"a.csv", "phone, a ,,A\n5,,\"\",\"east\ngate\"\n", "phone,a,column_3,A_4\n5,,\"\",\"east\ngate\"\n"},
		{"a.txt", "phone\x01a\x01b\n\"5\x01\x01\\N\n", "phone,a,b\n\"\"\"5\",\"\",\n"},
	} {
		if got, err := read(c[0], c[1], Input{}, usual); err != nil || got != c[2] {
			t.Errorf("%s: %q, %v, want %q", c[0], got, err, c[2])
		}
	}
}

func TestJSONNeverFillsInTheDigitsOfARoundedNumber(t *testing.T) {
	const row = `{"phone": 1.38001E+10, "whole": 1.3800138001e10, "short": 1e3, "amount": 1.5E7}`
	got, err := read("a.json", row, Input{Types: map[string]string{"amount": "decimal(10,0)"}}, usual)
	if want := "phone,whole,short,amount\n1.38001E+10,13800138001,1000,15000000\n"; err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := read("a.json", row, Input{Types: map[string]string{"phone": "integer"}}, usual); !fault.IsRefusal(err) {
		t.Errorf("as an integer: %q, %v", got, err)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	half := func(content string) string { return content[:len(content)*2/3] }
	bomb := func(start, filler string) string {
		packer := must(zstd.NewWriter(nil))
		return string(packer.EncodeAll([]byte(start), nil)) + strings.Repeat(string(packer.EncodeAll(bytes.Repeat([]byte(filler), 1<<20/len(filler)), nil)), 30_000)
	}
	limits := usual
	if testing.Short() {
		limits.Bytes = 40 << 20
	}
	for _, c := range [][3]string{
		{"a.csv", "号码\n1\n\xba\xc5\xc2\xeb\n", "line 3 is not valid UTF-8: name its encoding, such as --encoding gb18030"},
		{"a.csv", "p\x00h\x00", "--encoding utf-16le"},
		{"a.csv", sample("a.xlsx", Writing{}), "pass --format xlsx"},
		{"a.xls", oleMagic + "1234", "save it as .xlsx"},
		{"a.txt", sample("a.hive", Writing{}), "--columns"},
		{"a.csv.gz", half(sample("a.csv.gz", Writing{})), "cut-off"},
		{"a.jsonl.zst", half(sample("a.jsonl.zst", Writing{})), "cut-off"},
		{"a.json", half(sample("a.json", Writing{})), "cut-off"},
		{"a.json", `[{"phone": 1}`, "cut-off"},
		{"a.json", `[{"phone": 1}] []`, "continues after"},
		{"a.json", `{"phone": {"0": "1", "1": "2"}}`, `orient="records"`},
		{"a.xlsx", workbook("", sharedStrings, headerRow, `<row><c t="str"><v>no</v></c></row><row><c><v>1380</v></c></row>`), "name one with --sheet"},
		{"a.xlsx", workbook("", "", `<row><c><v>1380</v></c></row><row><c><v>1381</v></c><c><v>1382</v></c></row>`), "row 2 has several cells"},
		{"a.json", `[{"phone": [[[[1]]]]}]`, "limits.nesting"},
		{"a.arrow", half(sample("a.arrow", Writing{})), "damaged"},
		{"a.arrows", half(sample("a.arrows", Writing{})), "damaged"},
		{"a.xlsx", half(sample("a.xlsx", Writing{})), "damaged"},
		{"a.xlsx", workbook("", sharedStrings, headerRow, headerRow), `sheets ["a" "b"]: name one with --sheet`},
		{"a.xlsx", workbook("", sharedStrings, headerRow+`<row><c r="A3"><f>B1</f></c></row>`), "A3 has never been calculated"},
		{"a.xlsx", workbook("", sharedStrings, headerRow+`<row><c t="s"><v>2</v></c></row>`), "damaged"},
		{"a.xlsx", workbook("", sharedStrings, headerRow+`<row><c><v>1`), "damaged"},
		{"a.xlsx", workbook("", sharedStrings, headerRow+`<row><c r="ZZ3"><v>1</v></c></row>`), "limits.columns"},
		{"a.xlsx", workbook("", "<si><t>"+strings.Repeat("x", 1<<20)+"</t></si>", headerRow), "limits.cell_bytes"},
		{"a.csv.zst", bomb("phone\n", "x"), "limits.cell_bytes"},
		{"a.csv.zst", bomb("phone\n1\n", "\n"), "limits.rows"},
		{"a.csv.zst", bomb("phone\n", strings.Repeat("x", 1023)+"\n"), "it unpacks to more than"},
		{"a.jsonl.zst", bomb("{\"phone\": 1}\n", "\n"), "limits.rows"},
		{"a.json.zst", bomb("[", " "), "too long"},
	} {
		if _, err := read(c[0], c[1], Input{}, limits); !fault.IsRefusal(err) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %.30q: got %v, want %s", c[0], c[1], err, c[2])
		}
	}
}

func wantReadOrRefused(t *testing.T, name, content string) {
	if _, err := read(name, content, Input{}, usual); err != nil && !fault.IsRefusal(err) {
		t.Error(err)
	}
}

func FuzzSheets(f *testing.F) {
	f.Add(sharedStrings, headerRow+cellRows)
	f.Fuzz(func(t *testing.T, shared, rows string) { wantReadOrRefused(t, "a.xlsx", workbook("", shared, rows)) })
}

func FuzzText(f *testing.F) {
	for _, name := range []string{"a.csv", "a.json", "a.jsonl", "a.hive"} {
		f.Add(sample(name, Writing{}))
	}
	f.Fuzz(func(t *testing.T, content string) {
		wantReadOrRefused(t, "a.csv", content)
		wantReadOrRefused(t, "a.json", content)
	})
}

// Over HTTP, an error can only be sent if no byte of the file has been.
func TestAnExportThatFailsEarlyWritesNothing(t *testing.T) {
	content := sample("a.parquet", Writing{})
	file := must(parquet.Open(strings.NewReader(content), int64(len(content)), table.Widest()))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	if err := must(Writing{}.For("b.parquet")).Export(ctx, &out, file, []bool{true, false}); !errors.Is(err, context.Canceled) || out.Len() > 0 {
		t.Errorf("it wrote %q, and returned %v", out.String(), err)
	}
}
