package delimited

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

func testOptions() Options {
	return Options{Limits: table.Widest(), Header: table.Header{
		Matches:    func(names []string) bool { return slices.Contains(names, "phone") },
		IsData:     func(cell string) bool { return strings.HasPrefix(cell, "138") },
		LoneColumn: "phone",
	}}
}

// readAll gives the header and the rows, with cells joined by / and a null as (null).
func readAll(text string, options Options) (rows []string, _ error) {
	err := Scan(context.Background(), strings.NewReader(text), options, func(run table.Run) error {
		for row := -1; row < len(run.Lines); row++ {
			var cells []string
			for i, field := range run.Fields {
				if row >= 0 {
					cells = append(cells, strings.Clone(run.Columns[i].ValueStr(row)))
				} else {
					cells = append(cells, field.Name)
				}
			}
			if row >= 0 || rows == nil {
				rows = append(rows, strings.Join(cells, "/"))
			}
		}
		return nil
	})
	return rows, err
}

func TestWaysOfSavingOneTable(t *testing.T) {
	want := []string{"phone/city", "1380/深圳", "0755/(null)"}
	for name, c := range map[string]struct{ text, delimiter, lineEnd, columns string }{
		"plain":              {text: "phone,city\n1380,深圳\n0755,\n"},
		"excel":              {text: "phone,city\r\n1380,深圳\r\n0755,"},
		"old mac":            {text: "phone,city\r1380,深圳\r0755,\r"},
		"semicolons":         {text: "sep=;\nphone;city\n1380;深圳\n0755;\n"},
		"tabs":               {text: " phone \tcity\n1380\t深圳\n0755\t\n"},
		"title":              {text: "June, 2026, final||\n\nphone|city\n1380|深圳\n|\n  \n0755||\n"},
		"quotes":             {text: "\"phone\",\"city\"\n\"1380\",\"深圳\"\n\"\",\"\"\n\"0755\",\n"},
		"own delimiter":      {text: "phone@#@city\n1380@#@深圳\n0755@#@\n", delimiter: "@#@"},
		"own line end":       {text: "phone|city|@|\n1380|深圳|@|0755||@|\r\n", lineEnd: "|@|"},
		"title like a name":  {text: "phone\nphone,city\n1380,深圳\n0755,\\N\n\x1a"},
		"hive":               {text: "1380\x01深圳\n0755\x01\\N\n", columns: "phone city"},
		"no header":          {text: "1380;深圳\n0755;\n", columns: "phone city"},
		"a header after all": {text: "phone\tcity\n1380\t深圳\n0755\t\n", columns: "city phone"},
	} {
		options := testOptions()
		if options.Delimiter, options.LineEnd = c.delimiter, c.lineEnd; c.columns != "" {
			options.Header.Columns = strings.Fields(c.columns)
		}
		if got, err := readAll(c.text, options); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	options := testOptions()
	options.Limits = table.Limits{Rows: 5, Columns: 3, CellBytes: 20}
	for text, want := range map[string]string{
		"":                                   "it is empty",
		"1380,a\n":                           "no header",
		"a,phone\nphone,b\n1380,1381\n":      "could be its header",
		"phone,a\n1380,\"no\n1381,5\"\n":     "line 2 opens a quote",
		"phone,city\n\n1380\n":               "line 3 has 1 cells",
		"phone,city\n1,\"a\nb\"\n1,a,b\n":    "line 4 has 3 cells",
		"phone\n\"1380\n1381\n":              "line 2: a quote is opened",
		"phone\n\"13\"80\n":                  "line 2: text follows",
		"phone,city\n1380,\xc9\xee\n":        "--encoding gb18030",
		"phone\n1\n2\n3\n4\n5\n6":            "limits.rows",
		"phone,a,b,c\n":                      "limits.columns",
		"phone\n" + strings.Repeat("1", 21):  "limits.cell_bytes",
		"phone" + strings.Repeat("\n", 1000): "limits.rows",
	} {
		if _, err := readAll(text, options); !fault.IsRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAListLosesNoText(t *testing.T) {
	options := testOptions()
	options.Ragged = true
	for text, want := range map[string][]string{
		"1380\n1381,1382\n":                {"phone", "1380", "1381,1382"},
		"phone,why\n1380\n1381,rude, loud": {"phone/why", "1380/(null)", "1381/rude, loud"},
		"note\n1380\nphone\n1381\n":        {"note", "1380", "phone", "1381"},
	} {
		if got, err := readAll(text, options); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: %q, %v", text, got, err)
		}
	}
}

func TestWhatIsWrittenReadsBackAcrossBufferEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", "深", ",", "\"", "b\r\n", "\n", " ", ";"}
	want := []string{"phone/note"}
	var builders [2]table.TextBuilder
	for row := range 450_000 {
		text, null := "", random.IntN(5) == 0
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		builders[0].Append(fmt.Append(nil, row), false)
		builders[1].Append([]byte(text), null)
		if null {
			text = "(null)"
		}
		want = append(want, fmt.Sprint(row, "/", text))
	}
	var file strings.Builder
	w, err := NewWriter(&file, []string{"phone", "note"}, Style{})
	if err := errors.Join(err, w.WriteRows([]arrow.Array{builders[0].Take(), builders[1].Take()}, nil)); err != nil {
		t.Fatal(err)
	}
	if got, err := readAll(file.String(), testOptions()); err != nil || !slices.Equal(got, want) || file.Len() < usualBlockSize {
		t.Errorf("%d rows of %d from %d bytes, %v", len(got), len(want), file.Len(), err)
	}
}

func TestATableWithoutAKnownColumn(t *testing.T) {
	for text, want := range map[string][]string{
		"a,b\n1,x;y;z;w\n2,v\n":                   {"a/b", "1/x;y;z;w", "2/v"},
		"June;;\na;b;c\n1,5;2;3\n":                {"a/b/c", "1,5/2/3"},
		",a\n0,x\n":                               {"/a", "0/x"},
		"name\nWang\nLi, Na\n":                    {"name", "Wang", "Li, Na"},
		"code,label\nweb,x\nphone,y\n":            {"code/label", "web/x", "phone/y"},
		"id,no,way\n1,x,phone\n2,1380,phone\n":    {"id/no/way", "1/x/phone", "2/1380/phone"},
		"by,Li,phone,8\nid,phone,x,y\n1,1380,,\n": {"id/phone/x/y", "1/1380/(null)/(null)"},
		"a|b\n": {"a/b"},
	} {
		options := testOptions()
		options.Header.Optional = true
		if got, err := readAll(text, options); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: %q, %v", text, got, err)
		}
	}
	options := testOptions()
	options.Header.Columns, options.Backslash = []string{"phone", "way"}, true
	if got, err := readAll("x,phone\n1380,\"a\\\"\\\\\\b\"\n", options); err != nil || !slices.Equal(got, []string{"phone/way", "x/phone", `1380/a"\\b`}) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestFormulasAreEscapedAndNumbersAreNot(t *testing.T) {
	cells := []string{"=1+1", "@A1", "-A1", "+cmd|x", " =1", "＝1", "a;=1", "+86 138-0013-8000", "+86 10 6234 5678转8", "-1.5e-7", "-1,200", "-", `\N`}
	for style, want := range map[Style]string{
		{}:          `'=1+1,'@A1,'-A1,'+cmd|x,' =1,'＝1,"a;=1",+86 138-0013-8000,+86 10 6234 5678转8,-1.5e-7,"-1,200",-,"\N"`,
		{Raw: true}: `=1+1,@A1,-A1,+cmd|x, =1,＝1,a;=1,+86 138-0013-8000,+86 10 6234 5678转8,-1.5e-7,"-1,200",-,"\N"`,
	} {
		var file strings.Builder
		if _, err := NewWriter(&file, cells, style); err != nil || file.String() != want+"\n" {
			t.Errorf("got %s, %v", file.String(), err)
		}
	}
}

// FuzzBlocks holds that where a block ends changes nothing, and that any fault is a refusal.
func FuzzBlocks(f *testing.F) {
	f.Add("phone,city\r\n1380,\"深\n圳\"\"\"\r\n\r\n0755,5\" disk\n1,2", "", "", uint8(7))
	f.Add("t\nphone@@a##1380@@#x##\n1@@\"##\"##", "@@", "##", uint8(3))
	f.Add("phone\x01a\r1\x01\"\r\\N\x01\r", "", "", uint8(1))
	f.Fuzz(func(t *testing.T, text, delimiter, lineEnd string, size uint8) {
		if CheckMarks(delimiter, lineEnd) != nil || !utf8.ValidString(delimiter+lineEnd) {
			return
		}
		options := testOptions()
		options.Delimiter, options.LineEnd, options.firstSize, options.blockSize = delimiter, lineEnd, len(text)+1, len(text)+1
		options.Backslash = size%4 == 0
		want, wantErr := readAll(text, options)
		options.blockSize = int(size) + 1
		got, err := readAll(text, options)
		if (err == nil) != (wantErr == nil) || err == nil && !slices.Equal(got, want) || err != nil && !fault.IsRefusal(err) {
			t.Errorf("%q, %v, and in one block %q, %v", got, err, want, wantErr)
		}
	})
}

// A delimiter of two bytes never takes the fast path, so it shows what that path must give.
func TestPlainRowsAreReadAsAnyOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(20, 2))
	cells := []string{"13800138000", "深圳", "", " ", `\N`, "NULL", "\u3000", "\x1a", strings.Repeat("x", 32), strings.Repeat("y", 33), `"a"`, `5"`, "a\rb", "a;b", strings.Repeat("z", longestLine)}
	var rows, refused int
	for round := range 300 {
		text, odd, lineEnd := "phone;b;c\n", 10+round%6, []string{"\n", "\r\n"}[round%2]
		for range random.IntN(1 << (round % 12)) {
			pick := func() string { return cells[random.IntN([]int{10, odd}[random.IntN(50)/49])] }
			text += pick() + ";" + pick() + ";" + pick() + []string{lineEnd, "\n\n"}[random.IntN(40)/39]
		}
		options := testOptions()
		options.Delimiter, options.Hive, options.Null, options.Ragged = ";", round%7 == 0, []string{"", "NULL"}[round%5/4], round%4 < 3
		options.blockSize = 1 + random.IntN(3*windowSize)
		got, err := readAll(text, options)
		options.Delimiter = ";|"
		want, wantErr := readAll(strings.ReplaceAll(text, ";", ";|"), options)
		if plain := strings.NewReplacer(";|", ";").Replace; fmt.Sprint(err) != plain(fmt.Sprint(wantErr)) || err == nil && strings.Join(got, "\n") != plain(strings.Join(want, "\n")) {
			t.Fatalf("round %d: got %d rows and %v, want %d and %v", round, len(got), err, len(want), wantErr)
		} else if err != nil {
			refused++
		}
		rows += len(got)
	}
	if rows < 20_000 || refused == 0 {
		t.Errorf("only %d rows were read, and %d files refused", rows, refused)
	}
}

func TestMasksAreTheSameWithoutVectors(t *testing.T) {
	random, text := rand.New(rand.NewPCG(20, 3)), make([]byte, 64*50)
	for i := range text {
		text[i] = ",\n\r\"a\x80\xff\x00"[random.IntN(8)]
	}
	for _, m := range []marks{{',', '\n', '\r', '"'}, {0xff, 0, 0, 0}} {
		got, want := make([]uint64, 50), make([]uint64, 50)
		mask(got, text, m)
		maskBytewise(want, text, m)
		if !slices.Equal(got, want) || got[0] == 0 {
			t.Errorf("for %q, got %x, want %x", m, got, want)
		}
	}
}
