package formats

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"sluice/stream/internal/table"
)

func TestControlCharactersSurviveAWorkbook(t *testing.T) {
	for _, note := range []string{
		"c\x01d", "\x00\x1f\ufffe", "_x0001_", "_x005F_x0041_", "_x0041_x0042_", "_x0041\x02", "\ufdd0x0041\ufdd0", strings.Repeat("号\x01", 4000),
	} {
		book := must(write("a.xlsx", Writing{}, `["138"]`, string(must(json.Marshal([]string{note})))))
		if got, err := read("a.xlsx", book, Input{}, table.Widest()); err != nil || got != "phone,note\n138,"+note+"\n" {
			t.Errorf("%.40q came back as %.60q, %v", note, got, err)
		}
		if got := must(must(excelize.OpenReader(strings.NewReader(book))).GetCellValue("Sheet1", "B2")); got != note {
			t.Errorf("another reader takes %.40q for %.40q", note, got)
		}
	}
}
