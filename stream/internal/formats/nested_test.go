package formats

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	other "github.com/parquet-go/parquet-go"

	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

type call struct {
	Note  *string `parquet:"note"`
	Tries []int32 `parquet:"tries"`
}

type nestedRow struct {
	Phone string          `parquet:"phone"`
	Calls []call          `parquet:"calls,list"`
	Last  *call           `parquet:"last"`
	Flags map[string]bool `parquet:"flags"`
}

func TestNestedColumnsInEveryFormat(t *testing.T) {
	var rows []nestedRow
	var keep []bool
	wantJSON, wantCSV := "", "phone,calls,last,flags\n"
	for i := range 3000 {
		row, cells := nestedRow{Phone: fmt.Sprint(138000 + i)}, []any{`[]`, `null`, `{}`}
		if i%3 > 0 {
			row.Calls, row.Last, row.Flags = []call{{new("忙\n"), []int32{1, int32(i)}}, {}}, &call{}, map[string]bool{"vip": i%2 == 0}
			cells = []any{fmt.Sprintf(`[{"note":"忙\n","tries":[1,%d]},{"note":null,"tries":[]}]`, i), `{"note":null,"tries":[]}`, fmt.Sprintf(`{"vip":%v}`, i%2 == 0)}
		}
		rows, keep = append(rows, row), append(keep, i%7 < 4)
		if !keep[i] {
			continue
		}
		wantJSON += fmt.Sprintf(`{"phone":"%s","calls":%s,"last":%s,"flags":%s}`+"\n", slices.Insert(slices.Clone(cells), 0, any(row.Phone))...)
		wantCSV += row.Phone
		for _, cell := range cells {
			text := strings.TrimSuffix(cell.(string), "null")
			if strings.Contains(text, `"`) {
				text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
			}
			wantCSV += "," + text
		}
		wantCSV += "\n"
	}
	var content bytes.Buffer
	check(other.Write(&content, rows, other.MaxRowsPerRowGroup(1700), other.PageBufferSize(4096)))
	file := must(parquet.Open(bytes.NewReader(content.Bytes()), int64(content.Len()), table.Widest()))
	export := func(name string) string {
		var out strings.Builder
		check(must(Writing{Raw: true}.For(name)).Export(t.Context(), &out, file, keep))
		return out.String()
	}
	if got := export("a.jsonl"); got != wantJSON {
		t.Errorf("JSON has %.400s", got)
	}
	for _, name := range []string{"a.csv", "a.xlsx", "a.arrow", "a.arrows", "a.parquet"} {
		if got, err := read(name, export(name), Input{}, table.Widest()); err != nil || got != wantCSV {
			t.Errorf("%s has %.400s, %v", name, got, err)
		}
	}
	schema := must(ipc.NewReader(strings.NewReader(export("a.arrows")))).Schema()
	for i, want := range []string{"utf8", "list", "struct", "map"} {
		if got := schema.Field(i).Type.Name(); got != want {
			t.Errorf("in Arrow, column %d is a %s", i, got)
		}
	}
}
