package delimited

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/table"
)

func testOptions() Options {
	return Options{
		Limits:     table.Widest(),
		IsHeader:   func(names []string) bool { return slices.Contains(names, "phone") },
		IsData:     func(cell string) bool { return strings.HasPrefix(cell, "138") },
		LoneColumn: "phone",
	}
}

// readAll gives the header and the rows, with cells joined by / and a null as (null).
func readAll(text string, options Options) ([]string, error) {
	r, err := NewReader(strings.NewReader(text), options)
	if err != nil {
		return nil, err
	}
	rows := []string{strings.Join(r.Names, "/")}
	for {
		columns, lines, err := r.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		for row := range lines {
			var cells []string
			for _, column := range columns {
				cells = append(cells, strings.Clone(column.ValueStr(row)))
			}
			rows = append(rows, strings.Join(cells, "/"))
		}
	}
}

func TestWaysOfSavingOneTable(t *testing.T) {
	want := []string{"phone/city", "1380/深圳", "0755/(null)"}
	for name, c := range map[string]struct{ text, delimiter, encoding string }{
		"plain":         {text: "phone,city\n1380,深圳\n0755,\n"},
		"excel":         {text: "\ufeffphone,city\r\n1380,深圳\r\n0755,"},
		"old mac":       {text: "phone,city\r1380,深圳\r0755,\r"},
		"semicolons":    {text: "sep=;\nphone;city\n1380;深圳\n0755;\n"},
		"tabs":          {text: " phone \tcity\n1380\t深圳\n0755\t\n"},
		"title":         {text: "June, 2026, final||\n\nphone|city\n1380|深圳\n|\n  \n0755||\n"},
		"quotes":        {text: "\"phone\",\"city\"\n\"1380\",\"深圳\"\n\"\",\"\"\n\"0755\",\n"},
		"own delimiter": {text: "phone@#@city\n1380@#@深圳\n0755@#@\n", delimiter: "@#@"},
		"gb18030":       {text: "phone,city\n1380,\xc9\xee\xdb\xda\n0755,\n", encoding: "GB18030"},
	} {
		options := testOptions()
		options.Delimiter, options.Encoding = c.delimiter, c.encoding
		if got, err := readAll(c.text, options); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	options := testOptions()
	options.Limits = table.Limits{Rows: 3, Bytes: 100, Columns: 3, CellBytes: 20}
	for text, want := range map[string]string{
		"":                                   "it is empty",
		"1380,a\n":                           "no header",
		"phone,city\n\n1380\n":               "line 3 has 1 cells",
		"phone,city\n1,\"a\nb\"\n1,a,b\n":    "line 4 has 3 cells",
		"phone\n\"1380\n1381\n":              "line 2: a quote is opened",
		"phone\n\"13\"80\n":                  "line 2: text follows",
		"phone,city\n1380,\xc9\xee\n":        "--encoding gb18030",
		"phone\n1\n2\n3\n4\n":                "limits.rows",
		"phone,a,b,c\n":                      "limits.columns",
		"phone\n" + strings.Repeat("1", 21):  "limits.cell_bytes",
		"phone" + strings.Repeat("\n", 1000): "limits.bytes",
	} {
		if _, err := readAll(text, options); !errors.As(err, new(table.Refusal)) || !strings.Contains(err.Error(), want) {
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
	for row := range runRows + 70000 {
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
	w := NewWriter(&file)
	if err := errors.Join(w.WriteLine("phone", "note"), w.WriteRows([]arrow.Array{builders[0].Take(), builders[1].Take()}, nil)); err != nil {
		t.Fatal(err)
	}
	if got, err := readAll(file.String(), testOptions()); err != nil || !slices.Equal(got, want) || file.Len() < 2*sampleSize {
		t.Errorf("%d rows of %d from %d bytes, %v", len(got), len(want), file.Len(), err)
	}
}

func TestFormulasAreEscapedAndNumbersAreNot(t *testing.T) {
	var file strings.Builder
	err := NewWriter(&file).WriteLine("=1+1", "@A1", "-A1", "+cmd|x", "a;=1", "+86 138-0013-8000", "-1.5e-7", "-")
	if want := `'=1+1,'@A1,'-A1,'+cmd|x,"a;=1",+86 138-0013-8000,-1.5e-7,-` + "\n"; err != nil || file.String() != want {
		t.Errorf("got %q, %v", file.String(), err)
	}
}
