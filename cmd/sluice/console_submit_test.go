package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/xuri/excelize/v2"
)

// TestConsoleTakesFilesAsTheyCome is one clerk's day, so each part builds on those before it.
func TestConsoleTakesFilesAsTheyCome(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.needChromium()
	w.write("regions.csv", "prefix,province,area_code\n138,广东,020\n")
	w.write("sluice.yaml", `sinks: {crm: {url: "sqlite:crm.db"}}
profiles:
  nps: {phone: {country: CN}, region: {province: province, table: regions.csv}, deliver: {sink: crm, table: calls}}
  plain: {phone: {country: CN}}
`)
	s := w.serve()
	s.want(200, "", "POST /v1/batches?name=a.csv&profile=nps&batch=june&sender=sh&date=2026-06-29", people("phone,province,name", 0, 10))
	b := w.browse(s.address)
	for _, part := range []func(*browser, *server){explainsRefusals, mapsAWorkbook, replacesABatch, swapsTwoPhones} {
		part(b, s)
	}
}

func people(header string, from, to int) string {
	for i := from; i < to; i++ {
		header += fmt.Sprintf("\n138%08d,广东,王%d", i, i)
	}
	return header + "\n"
}

func (b *browser) dropNew(name, content string) {
	b.Helper()
	b.write(name, content)
	b.drop(b.path(name))
}

func explainsRefusals(b *browser, _ *server) {
	b.open("submit")
	b.choose("profile", "nps")
	b.dropNew("photo.png", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR")
	b.see("[role=alert]", "This is a picture", "Choose the list as an Excel or CSV file")
	b.dropNew("header.csv", "phone,province\n")
	b.see("[role=alert]", "has a header and no rows")
	b.dropNew("gbk.csv", "phone,province\n13800000100,\xb9\xe3\xb6\xab\n")
	b.see("[role=alert]", "Line 2 is not valid UTF-8. Choose another “Encoding”")
	b.inspect("submit-encoding")
	b.choose("encoding", "gb18030")
	b.see(".first-rows", "2 13800000100 广东")
	b.press("try")
	b.see(".notice", "Rows: 1. Passed: 1.")

	b.choose("profile", "plain")
	b.see("[role=alert]", "not valid UTF-8")
	b.miss(".funnel")
	b.choose("encoding", "gb18030")
	b.see(".first-rows")
	b.dropNew("bare.csv", "王,13800000100\n")
	b.see(".first-rows", "Column 1 Column 2", "王")
	b.choose("column_0", "1")
	b.press("try")
	b.see(".notice", "Rows: 1. Passed: 1.")
	b.fill("batch", "two words")
	b.miss(".funnel")
	b.keys(kb.Enter)
	b.see("[role=alert]", "“Batch id” may have up to 64 letters")
}

func mapsAWorkbook(b *browser, s *server) {
	book := excelize.NewFile()
	for i, sheet := range []string{"五月", "六月"} {
		must(book.NewSheet(sheet))
		for row, line := range strings.Fields(people("客户名单 联系方式,省份,姓名", 100*i+100, 100*i+103) + "12,广东,李") {
			check(book.SetSheetRow(sheet, fmt.Sprint("A", row+2), new(strings.Split(line, ","))))
		}
	}
	check(book.SaveAs(b.path("gd.xlsx")))
	b.open("batches")
	b.open("submit")
	b.proxy.take()
	b.choose("profile", "nps")
	b.drop(b.path("gd.xlsx"))
	b.fill("sender", "gd")
	b.see("[role=alert]", "each of the sheets “五月”, “六月”")
	b.inspect("submit-sheets")
	b.choose("sheet", "六月")
	b.see(".first-rows", "联系方式 省份 姓名", "4 13800000200 广东")
	b.choose("column_0", "0")
	b.press("try")
	b.see("[role=alert]", "The call table calls has no column for “姓名”")
	b.choose("column_2", "2")
	b.click("[name=remember]")
	b.press("try")
	b.see(".notice", "Rows: 4. Passed: 3.")
	b.press("submit")
	b.see(".funnel", "Delivered to crm / calls 3")
	b.see("tr", "gd", "Sheet: 六月", "联系方式 → phone", "省份 → province", "姓名 → name")
	b.inspect("submit-mapped")
	if uploads := strings.Count(b.proxy.take(), `{"upload":`); uploads != 1 {
		b.Errorf("the file was sent %d times", uploads)
	}
	b.wantIn(query(b.path("crm.db"), "SELECT phone, province, name FROM calls_ready"), "13800000202 广东 王202")
	b.press("try")
	b.see(".notice", "submitted already")
	b.miss(".funnel")

	const later = "POST /v1/batches?name=july.csv&profile=nps&sender=gd&dry_run=true"
	s.want(200, `"ok":2`, later, people("联系方式,省份,姓名", 300, 302))
	b.wantIn(b.sluice("mapping", "list"), "省份=province")
	b.press("forget")
	b.confirm()
	b.miss("[data-action=forget]")
	s.want(422, `"code":"no_phone_column"`, later, people("联系方式,省份,姓名", 300, 302))

	b.open("batches")
	b.reach("tbody a")
	b.keys(kb.Enter)
	b.see("table", "7 Wrong length 12 广东 李")
}

func replacesABatch(b *browser, s *server) {
	s.want(404, `"code":"no_such_batch"`, "POST /v1/batches/jnue/replace", people("phone,province,name", 8, 12))
	b.open("batches/june")
	b.press("replace")
	b.dropNew("right.csv", people("phone,province,name", 5, 12))
	b.see(".first-rows")
	b.click("[name=contacts][value=keep]")
	b.press("preview")
	b.see(".notice", "10 people leave the call table", "Staying: 0. Joining: 2.", "free the contacts")
	b.inspect("replace")
	b.click("[name=contacts][value=free]")
	b.see("[data-action=confirm-replace][aria-disabled=true]")
	b.press("confirm-replace")
	b.press("preview")
	b.see(".notice", "5 people leave the call table", "Staying: 5. Joining: 2.")
	b.wantReady(13)
	b.press("confirm-replace")
	b.miss(".drop")
	b.see(".facts", "nps", "sh", "2026-06-29", "right.csv")
	b.wantReady(10)

	b.write("again.csv", people("phone,province,name", 5, 6))
	b.wantIn(strings.Join(strings.Fields(b.sluice("batch", "replace", "june", "again.csv", "--contacts", "free", "--dry-run")), " "), "people who leave 6")
}

// The column that was checked is the one that the dialler gets.
func swapsTwoPhones(b *browser, _ *server) {
	b.open("submit")
	b.choose("profile", "nps")
	b.dropNew("two.csv", "phone,province,name\n13800000401,广东,13800000402\n")
	b.see(".first-rows", "13800000402")
	b.choose("column_0", "2")
	b.press("submit")
	b.see(".funnel", "Delivered to crm / calls 1")
	b.wantIn(query(b.path("crm.db"), "SELECT phone, name FROM calls_ready WHERE audit_phone = '+8613800000402'"), "13800000402 13800000401")
}
