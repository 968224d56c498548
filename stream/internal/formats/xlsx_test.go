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

func TestAHeaderWithMergedCellsGivesOneNameAColumn(t *testing.T) {
	for _, c := range []struct{ rows, merges, want string }{
		{"phone,地址/,省份,城市/138,广东,深圳", "A1:A2 B1:C1", "phone,省份,城市/138,广东,深圳"},
		{"六月/姓名,联系/,phone,邮箱/王,138,a", "A1:C1 A2:A3 B2:C2", "姓名,phone,邮箱/王,138,a"},
		{"phone,家庭,,单位/,省份,城市,省份,楼/138,a,b,c,d", "A1:A2 B1:C1 D1:E1", "phone,家庭_省份,城市,单位_省份,楼/138,a,b,c,d"},
		{"phone,地址/,国内/,省份,城市/138,a,b", "A1:A3 B1:C1 B2:C2", "phone,省份,城市/138,a,b"},
		// These second rows are data.
		{"phone,name/,王/138,李", "", "phone,name/,王/138,李"},
		{"phone,name/,王/138", "B2:B3", "phone,name/,王/138,"},
		{"phone,name/138", "B1:B2", "phone,name/138,"},
	} {
		book := excelize.NewFile()
		for i, row := range strings.Split(c.rows, "/") {
			check(book.SetSheetRow("Sheet1", must(excelize.CoordinatesToCellName(1, i+1)), new(strings.Split(row, ","))))
		}
		for merge := range strings.FieldsSeq(c.merges) {
			check(book.MergeCell("Sheet1", merge[:2], merge[3:]))
		}
		got, err := read("a.xlsx", must(book.WriteToBuffer()).String(), Input{}, usual)
		if err != nil || got != strings.ReplaceAll(c.want, "/", "\n")+"\n" {
			t.Errorf("%s: %q, %v", c.rows, got, err)
		}
	}
}

func TestASheetsXMLIsReadHoweverItIsSpeltAndWhereverABufferEnds(t *testing.T) {
	const bufferSize = 64 << 10
	row := "<x:row\r\n r = '3' x:spans=\"a>b\" ><!-- <c><v>9</v></c> --><?pi <c>?><x:c\tt='inlineStr' r=\"A3\" xmlns:r='urn:x'><is><t>1<!---->3&#x38;</t ></is></x:c>" +
		"<c s='1' /><c t='inlineStr'><is><t xml:space='preserve'> a&lt;\r\n<![CDATA[<b>&amp;]]>＞></t></is></c></x:row>"
	for shift := range len(row) + 1 {
		gap := strings.Repeat(" ", bufferSize-len("<worksheet><sheetData>"+headerRow)-shift)
		got, err := read("a.xlsx", workbook("", sharedStrings, headerRow+gap+row), Input{}, table.Widest())
		if want := "phone,x,column_3\n138,,\" a<\n<b>&amp;＞>\"\n"; err != nil || got != want {
			t.Fatalf("with %d bytes in the first buffer, got %q, %v, want %q", shift, got, err, want)
		}
	}
}

func TestASheetThatIsNotXMLIsRefused(t *testing.T) {
	for _, cell := range []string{
		`<c r=A3><v>1</v></c>`, `<c r><v>1</v></c>`, `<c r="A3><v>1</v></c>`, `<c/ ><v>1</v></c>`, `< c><v>1</v></c>`, `<c><v>1</v x="y"></c>`,
		`<c><v>1&nbsp;</v></c>`, "<c><v>1\x01</v></c>", "<c><v>1\xff</v></c>", "<c><v>1\uffff</v></c>", `<c><v>1]]></v></c>`, `<c><v>1<!-- </v></c>`,
	} {
		if got, err := read("a.xlsx", workbook("", sharedStrings, headerRow+"<row>"+cell+"</row>"), Input{}, table.Widest()); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%q gives %q, %v", cell, got, err)
		}
	}
}
