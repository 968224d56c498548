package main

import (
	"encoding/csv"
	"flag"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

var withLibreOffice = flag.Bool("libreoffice", false, "also open the downloads in LibreOffice Calc")

const awkwardList = `手机号码,姓名,区号,证件号,备注
13800138000,王芳,0755,440301199001011234,好

13800138000,李𠮷,0755,440301199001011235,=1+1
+86-138-0013-8000,"张,""三""",010,00123,3-1
12,赵六,020,123456789012,@SUM(A1)
`

// TestDownloadsInASpreadsheet compares what a spreadsheet shows with what was sent.
func TestDownloadsInASpreadsheet(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.write("sluice.yaml", "timezone: Asia/Shanghai\ndefaults: {phone: {country: CN}, report: {by: [区号]}}\n")
	s := w.serve()
	s.want(200, "", "POST /v1/batches?name=a.csv&batch=a", awkwardList)
	s.want(200, "", "POST /v1/dnd/add", `{"numbers": ["13900139000"], "reason": "投诉 0571"}`)
	s.want(200, "", "POST /v1/dnd/remove", `{"numbers": ["13900139000"], "reason": "00123"}`)
	downloads := map[string]struct{ path, want string }{
		"rows": {"/v1/batches/a/rows?rows=failed&", `行号|原因|手机号码|姓名|区号|证件号|备注
4|号码重复|13800138000|李𠮷|0755|440301199001011235|'=1+1
5|号码重复|+86-138-0013-8000|张,"三"|010|00123|3-1
6|位数错误|12|赵六|020|123456789012|'@SUM(A1)`},
		"report": {"/v1/report/table?by=%E5%8C%BA%E5%8F%B7&", `区号|批次数|行数|通过|通过率|放行|位数错误|号码重复
010|1|1|0|0%|0|0|1
020|1|1|0|0%|0|1|0
0755|1|2|1|50.0%|1|0|1
合计|1|4|1|25.0%|1|1|2`},
		"log": {"/v1/log?", `时间|操作|对象|操作人|详情|原因
2026-06-30 12:00:00 +08:00|移出免打扰|+8613900139000|http@127.0.0.1|移出 1 个号码|00123
2026-06-30 12:00:00 +08:00|加入免打扰|+8613900139000|http@127.0.0.1|新增 1 个号码|投诉 0571`},
	}
	for name, download := range downloads {
		for _, format := range []string{"csv", "xlsx"} {
			s.save(download.path+"language=zh&name=a."+format, name+"."+format)
		}
		if !strings.HasPrefix(w.read(name+".csv"), "\ufeff") {
			t.Errorf("%s.csv lacks the byte order mark, by which Excel knows UTF-8", name)
		}
		// Only CSV needs a quote before a formula.
		inWorkbook := strings.ReplaceAll(download.want, "'", "")
		book := must(excelize.OpenFile(w.path(name + ".xlsx")))
		w.wantCells(name+".xlsx", must(book.GetRows("Sheet1")), inWorkbook)
		check(book.Close())
		if *withLibreOffice {
			w.wantCells(name+".xlsx in LibreOffice", w.openInLibreOffice(name+".xlsx"), inWorkbook)
			twoDecimals := strings.NewReplacer("|0%", "|0.00%", ".0%", ".00%") // CSV cannot say how to show a percentage
			w.wantCells(name+".csv in LibreOffice", w.openInLibreOffice(name+".csv"), twoDecimals.Replace(download.want))
		}
	}
	if *withLibreOffice {
		s.save("/v1/batches/a/rows?rows=failed&out_encoding=utf-8-bom", "plain.csv")
		if cells := w.openInLibreOffice("plain.csv")[1]; cells[2] != "755" || cells[3] == "440301199001011235" {
			t.Errorf("LibreOffice keeps the digits of plain CSV too, so this test proves nothing: %q", cells)
		}
	}
}

func (s *server) save(path, name string) {
	s.Helper()
	response, err := http.Get("http://" + s.address + path)
	check(err)
	defer response.Body.Close()
	body := string(must(io.ReadAll(response.Body)))
	if response.StatusCode != http.StatusOK {
		s.Fatalf("%s gave %s", path, body)
	}
	s.write(name, body)
}

// wantCells takes the cells with bars between them, and without the empty ones at the end of a row.
func (w workplace) wantCells(what string, rows [][]string, want string) {
	w.Helper()
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.TrimRight(strings.Join(row, "|"), "|"))
	}
	if !slices.Equal(lines, strings.Split(want, "\n")) {
		w.Errorf("%s has\n%s\nwant\n%s", what, strings.Join(lines, "\n"), want)
	}
}

// openInLibreOffice returns the cells as they are shown. Without its import dialog, LibreOffice ignores a byte order mark, so it is told the encoding of CSV.
func (w workplace) openInLibreOffice(name string) [][]string {
	w.Helper()
	const asShown = "txt:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true"
	args := []string{"-env:UserInstallation=file://" + w.path("libreoffice"), "--headless", "--convert-to", asShown, "--outdir", w.path(name + ".shown")}
	if strings.HasSuffix(name, ".csv") {
		args = append(args, "--infilter=CSV:44,34,76")
	}
	if output, err := exec.Command("soffice", append(args, w.path(name))...).CombinedOutput(); err != nil {
		w.Fatalf("soffice: %v: %s", err, output)
	}
	base, _, _ := strings.Cut(name, ".")
	return must(csv.NewReader(strings.NewReader(w.read(name + ".shown/" + base + ".txt"))).ReadAll())
}
