package main

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"sluice/cmd/internal/console"
)

func TestConsoleLists(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.needChromium()
	w.write("sluice.yaml", `http: {token: `+operatorToken+`, read_token: `+readerToken+`}
defaults: {phone: {country: CN}, report: {by: [channel]}}
profiles:
  nps: {hold_above: 0.5}
  sampled: {sample: {size: 400}}
`)
	s := w.serve()
	b := w.browse(s.address)
	b.signIn(operatorToken)
	for _, part := range []func(*browser, *server){sharesItsTexts, findsAnOldBatch, downloadsFailedRows, downloadsTheReport, searchesTheLog, searchesWithoutNumbers} {
		part(b, s)
	}
}

func (b *browser) back() { must(evaluate[any](b, "history.back()")) }

// sharesItsTexts checks that the service reads the scripts as a browser does.
func sharesItsTexts(b *browser, _ *server) {
	for _, name := range []string{"en", "zh"} {
		language, _ := console.FindLanguage(name)
		for key, text := range must(evaluate[map[string]string](b, `import("./console/text/" + %[1]s + ".js").then(module => module[%[1]s])`, name)) {
			if kind, word, dotted := strings.Cut(key, "."); dotted && language.Term(kind, word) != text {
				b.Errorf("the service reads %s as %q, and the browser as %q", key, language.Term(kind, word), text)
			}
		}
	}
}

func findsAnOldBatch(b *browser, s *server) {
	s.want(200, "held", "POST /v1/batches?name=%E5%85%AD%E6%9C%88.csv&profile=nps&batch=old", "phone,channel\n\n12,0755\n", asOperator)
	for i := range 100 {
		s.want(200, "done", fmt.Sprint("POST /v1/batches?name=a.csv&profile=nps&batch=b", i), numbers(i, i+1), asOperator)
	}
	b.open("batches")
	b.see(".tiles", "Need a decision 1 ", "in 100 batches")
	b.see("footer", "1–100 of 101")
	b.press("next")
	b.see("tr", "old", "六月.csv", "Held")
	b.inspect("older-batches")

	b.reach(".tile a")
	b.keys(kb.Enter)
	b.see("h2", "1 batch")
	b.fill("find", "六月")
	b.reach("tbody a")
	b.keys(kb.Enter)
	b.see("h1", "old")
	const kept = `document.querySelector("[name=find]").value === "六月" && document.querySelector("[name=status]").value === "held,failed" && document.querySelectorAll("tbody tr").length === 1`
	b.back()
	b.until(kept)
	b.do(chromedp.Reload())
	b.until(kept)
	b.click(`nav a[href="#/batches"]`)
	b.until(`document.querySelector("[name=find]").value === "" && document.querySelectorAll("tbody tr").length === 100`)
}

func downloadsFailedRows(b *browser, _ *server) {
	b.open("batches/old")
	b.see("tr", "3 Wrong length 12 0755")
	b.press("download")
	b.inspect("download")
	b.keys(kb.Escape)
	b.click("#language")
	b.press("download")
	b.choose("format", "csv")
	b.confirm()
	b.wantIn(b.downloaded("old.failed.csv"), "\ufeff行号,原因,phone,channel\n3,位数错误,12,\"=\"\"0755\"\"\"\n")
	b.click("#language")

	b.press("discard")
	b.confirm()
	b.see("h1", "Discarded")
	b.open("batches?status=discarded")
	b.see("tr", "old", "Discarded")
}

// wantTable compares a downloaded CSV file with the table on the screen, which also groups digits.
func (b *browser) wantTable(name string) {
	b.Helper()
	screen := must(evaluate[string](b, `[...document.querySelectorAll("tr")].map(row => [...row.cells].map(cell => cell.innerText.trim().replaceAll(",", "")).join("|")).join("\n")`))
	b.wantCells(name, must(csv.NewReader(strings.NewReader(strings.TrimPrefix(b.downloaded(name), "\ufeff"))).ReadAll()), screen)
}

func downloadsTheReport(b *browser, s *server) {
	s.want(200, "done", "POST /v1/batches?name=a.csv&profile=sampled&batch=sampled", numbers(1000, 2000), asOperator)
	b.open("reports")
	b.choose("profile", "sampled")
	b.click("[name=by][value=batch]")
	b.click("tbody a")
	b.see("h1", "sampled")
	b.back()
	b.see("tr", "sampled sampled 1 1,000 1,000 100% 400")
	b.see("tfoot", "Total 1 1,000")
	b.until(`document.querySelector("[name=profile]").value === "sampled" && document.querySelector("[name=by][value=batch]").checked`)
	b.inspect("report")
	b.click("#language")
	b.see("thead", "通过率")
	b.press("csv")
	b.wantTable("report.csv")
	b.click("#language")
}

func searchesTheLog(b *browser, s *server) {
	s.want(200, "", "POST /v1/dnd/add", `{"numbers": ["13900000100"], "reason": "投诉 `+markup+`"}`, asOperator)
	s.want(200, "", "POST /v1/dnd/add", `{"numbers": ["13900000200"], "reason": "moved", "until": "2027-01-01"}`, asOperator)
	s.want(200, "", "POST /v1/dnd/add", `{"numbers": ["13900000200", "13900000300"]}`, asOperator)
	b.open("log")
	b.see("table", "+8613900000100", "Reason: 投诉 "+markup, "Held batch discarded")
	b.miss("td [lang=en]")
	b.inspect("log-search")
	b.fill("number", "139 0000 0200")
	b.keys(kb.Enter)
	const kept = `document.querySelectorAll("tbody tr").length === 2 && document.querySelector("[name=number]").value === "139 0000 0200" && !location.href.includes("0200")`
	b.until(kept)
	b.do(chromedp.Reload())
	b.until(kept)
	b.click("#language")
	b.see("tr", "+8613900000200, +8613900000300", "延长 1 个")
	detail := must(evaluate[string](b, `document.querySelector("td.wide").innerText`))
	b.press("csv")
	file := b.downloaded("change-log.csv")
	if b.wantIn(file, detail); strings.Count(file, "\n") != 3 {
		b.Errorf("the download is not that of the search: %s", file)
	}
	b.click("#language")
	b.open("log?from=2020-02-02&to=2020-02-01")
	b.see("[role=alert]", "Swap them")
}

func searchesWithoutNumbers(b *browser, s *server) {
	b.click("#sign-out")
	b.see("h1", "Sign in")
	b.proxy.take()
	b.signIn(readerToken)
	b.open("log")
	b.see("tr", "+86139******00")
	b.miss("[name=number]")
	b.fill("find", "13900000100")
	b.keys(kb.Enter)
	b.see(".empty", "No change matches")
	asReader := "Authorization: Bearer " + readerToken
	s.want(400, "search_needs_numbers", "GET /v1/log?number=13900000100", "", asReader)
	s.want(200, "Time,Change,Subject,By,Detail\n", "GET /v1/log?name=a.csv", "", asReader)
	s.want(200, "+86139******00", "GET /v1/log?name=a.csv", "", asReader)
	if leak := regexp.MustCompile(`13900000\d00|moved`).FindString(b.proxy.take()); leak != "" {
		b.Errorf("the read-only token got %s", leak)
	}
}
