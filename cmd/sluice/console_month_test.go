package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

const monthSettings = `http: {token: ` + operatorToken + `, read_token: ` + readerToken + `}
inbox: {folder: inbox}
sinks: {crm: {url: "sqlite:crm.db"}}
defaults: {phone: {country: CN}, outcomes: {yes: contacted, busy: free, dead: invalid, stop: dnd}}
profiles:
  nps:
    person: customer
    hold_above: 0.5
    sample: {by: [province], size: 10, per: month}
    expect: {senders: [gd, rest, bj, sh, xz], every: month, by: 5}
    report: {by: [province], metrics: [{name: customers, distinct: customer}]}
    deliver: {sink: crm, table: calls}
  shops:
    sample: {by: [shop, area], size: 1, per: week}
    deliver: {sink: crm, table: shops, when: {column: area, in: [north]}}
  other: {}
`

// customers is a CSV file with so many rows for each province. Its numbers and ids count up from first.
func customers(first, each int, provinces ...string) string {
	text := []byte("phone,province,customer\n")
	for row := range each * len(provinces) {
		text = fmt.Appendf(text, "138%08d,%s,c%[1]d\n", first+row, provinces[row/each])
	}
	return string(text)
}

// TestConsoleRunsAMonth is one survey month, so each part builds on those before it.
func TestConsoleRunsAMonth(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.needChromium()
	w.write("sluice.yaml", monthSettings)
	s := w.serve()
	b := w.browse(s.address)
	b.signIn(operatorToken)
	for _, part := range []func(*browser, *server){
		awaitsLists, topsUp, readsOutcomes, findsAStratum, answersAPerson, onlyReadsTheMonth,
	} {
		part(b, s)
	}
}

// importResults reports the outcomes for a batch's released rows, in their order.
func (b *browser) importResults(s *server, batch string, outcomes ...string) {
	b.Helper()
	var phones []string
	b.eventually("delivered "+batch, func() bool {
		phones = strings.Fields(query(b.path("crm.db"), "SELECT phone FROM calls_ready WHERE audit_batch = '"+batch+"' ORDER BY audit_row"))
		return len(phones) >= len(outcomes)
	})
	text := "phone,result\n"
	for i, outcome := range outcomes {
		text += phones[i] + "," + outcome + "\n"
	}
	s.want(200, "", "POST /v1/results/import?name=a.csv&outcome_column=result&batch="+batch, text, asOperator)
}

func awaitsLists(b *browser, s *server) {
	b.open("month")
	b.see(".card", "Senders", "2026-06-01 to 2026-06-30", "Late 5")
	b.see(".empty", "No batch has drawn a sample in this period")

	const submit = "POST /v1/batches?name=a.csv&profile=nps"
	rest := strings.Fields("天津 河北 山西 内蒙古 辽宁 吉林 黑龙江 江苏 浙江 安徽 福建 江西 山东 河南 湖北 湖南 广西 海南 重庆 四川 贵州 云南 陕西 甘肃 青海 宁夏 新疆")
	s.want(200, "", submit+"&sender=gd&batch=gd-1", customers(0, 30, "广东"), asOperator)
	s.want(200, "", submit+"&sender=gd&batch=gd-2", customers(100, 2, "广东"), asOperator)
	s.want(200, "", submit+"&sender=rest&batch=rest", customers(1000, 12, append(rest, markup)...), asOperator)
	s.want(200, "", submit+"&sender=rest&batch="+longID, customers(2000, 2, "西藏")+"13900000001,西藏,"+markup+"\n13900000002,西藏,"+markup+"\n", asOperator)
	s.want(422, "", submit+"&sender=sh", markup+"\n1\n", asOperator)
	b.writeTree("inbox/nps/bj/bj.csv", "phone,province,customer\n1,北京,b1\n2,北京,b2\n13700000000,北京,b3\n", "inbox/nps/bj/bj.csv.done", "")
	b.writeTree("inbox/nps/sh/sh.csv", markup+"\n1\n", "inbox/nps/sh/sh.csv.done", "")
	b.importResults(s, "gd-1", "yes", "yes", "yes", "stop", "busy", "busy", "busy", "dead")
	b.importResults(s, "rest", strings.Fields(strings.Repeat("yes ", 17)+strings.Repeat("yes yes busy ", 20))...)

	b.open("month")
	b.see(".senders li", "bj Held Late", "2 of its 3 rows failed")
	b.see(".senders li", "sh Refused Late", markup)
	b.see(".senders li", "xz Late")
	b.see(".senders li", "gd In", "gd-1 gd-2")
	b.see(".tiles", "Wanted 300", "293 drawn, 24 given back", "Reached 61", "Awaiting 208", "Open 31")
	b.see(".quota tr", "广东 40.0% 10 4 2 4 22 Top up")
	b.see(".quota tr:first-child", "西藏", "Needs a list")
	b.inspect("month")

	// A held batch is listed once, and not again as a file.
	s.want(200, "held as batch", "GET /v1/status", "", asOperator)
	b.open("batches")
	b.see("tr", "sh.csv", "has the phone numbers")
	b.until(`[...document.querySelectorAll("tr")].filter(row => row.innerText.includes("bj")).length === 1`)

	b.open("month")
	b.choose("profile", "other")
	b.see(".page", "The profile other has no expect", "The profile other has no sample.per")
	b.inspect("month-unset")
	b.click("select[name=profile]")
	b.keys("n" + kb.Enter)
	b.see(".quota")
	b.press("later")
	b.see(".card", "2026-07-01 to 2026-07-31", "Awaited 5")
	b.press("now")
	b.see(".quota")
}

func topsUp(b *browser, s *server) {
	b.fill("stratum", "广东")
	b.press("top-up-stratum")
	b.see("dialog", "It would draw 4 rows", "gd-1-top-up-1, dated 2026-06-30", "广东 4 0")
	b.inspect("top-up")
	b.choose("source", "gd-2")
	b.see("dialog", "It would draw 2 rows", "广东 2 2")
	s.want(404, "", "GET /v1/batches/gd-2-top-up-1", "", asOperator)
	b.doubleClick("[data-action=confirm]")
	b.see("#toast", "gd-2-top-up-1 has drawn 2 rows")
	b.see(".quota tr", "广东 40.0% 10 4 4 2 20")

	// A top-up is dated today, so it cannot fill a period that has ended.
	s.want(200, "", "POST /v1/batches?name=a.csv&profile=nps&batch=may&date=2026-05-31", customers(3000, 12, "上海"), asOperator)
	b.importResults(s, "may", "busy")
	b.click("[data-action=earlier]")
	b.see(".card", "Quotas", "2026-05-01 to 2026-05-31")
	b.click("[data-action=top-up]")
	b.see("dialog", "This does not fill the period that you are looking at")
	b.keys(kb.Escape)
	b.click("[data-action=now]")

	// Someone else confirms the same preview first.
	b.open("batches/gd-1")
	b.press("top-up")
	b.see("dialog", "It would draw 2 rows")
	s.want(200, `"ok":2`, "POST /v1/batches/gd-1/top-up", "", asOperator)
	b.confirm()
	b.see("#toast", "gd-1-top-up-1 was drawn already")
	b.press("top-up")
	b.see("dialog", "No place is open")
	b.see("[data-action=confirm][aria-disabled=true]")
	b.keys(kb.Escape)
}

func readsOutcomes(b *browser, s *server) {
	b.see(".card", "Contact rate 50.0% of 8 numbers", "Contacted 3", "Opted out 1", "Not reached 3", "Found dead 1")
	b.see("tr", "广东 30 10 0 4 4")
	b.inspect("outcomes")
	b.press("download")
	b.choose("rows", "unsampled")
	b.choose("format", "csv")
	b.confirm()
	if rows := strings.Count(b.downloaded("gd-1.unsampled.csv"), "Not drawn"); rows != 20 {
		b.Errorf("the download has %d unsampled rows, want 20", rows)
	}
	b.open("batches/gd-1-top-up-1")
	b.see(`.facts a[href="#/batches/gd-1"]`)
	b.see("table", "Drawn earlier", "广东 20 8 2 0")

	b.open("reports")
	b.see("thead", "Found dead Contact rate customers Same person")
	b.see("tr", "nps", "60 1 24 1 70.9% ≈ 3")
	b.see("footer", "An estimate")
	b.inspect("outcome-report")
	b.open("log")
	b.see("tr", "Topped up", "2 rows of batch gd-2")

	dead := strings.TrimSpace(query(b.path("crm.db"), "SELECT phone FROM calls WHERE audit_batch = 'gd-1' ORDER BY audit_row LIMIT 1 OFFSET 7"))
	s.want(200, "", "POST /v1/batches?name=a.csv&profile=other&batch=dead", "phone\n"+dead+"\n", asOperator)
	b.open("number")
	b.fill("number", dead)
	b.keys(kb.Enter)
	b.see("tr", "gd-1 2026-06-30 nps Dead number")
	b.see("tr", "Dead number", "Results have reported")
}

func findsAStratum(b *browser, s *server) {
	text := []byte("phone,area,shop\n")
	for i := range 3000 {
		text = fmt.Appendf(text, "136%08d,%s,s%04[1]d\n", i, []string{"north", "south"}[i%2])
	}
	s.want(200, "", "POST /v1/batches?name=a.csv&profile=shops&batch=shops", string(text), asOperator)
	b.open("batches/shops")
	b.see(".funnel", "1,500 match no target's when")
	b.see(".notice", "No target takes 1,500 of the released rows")
	b.see("table", "shop · area", "s0000 · north")
	b.open("month")
	b.choose("profile", "shops")
	b.see("footer", "1–40 of 3,000")
	b.click("[data-action=next-strata]")
	b.see(".quota tr:first-child", "s0040 · north")
	b.fill("stratum", "SOUTH s299")
	b.until(`document.querySelectorAll(".quota tbody tr").length === 5`)
	b.inspect("many-strata")
}

func answersAPerson(b *browser, _ *server) {
	lookUp := func(id string) {
		b.fill("person", id)
		b.keys(kb.Enter)
		b.see("h2", id)
	}
	b.open("number")
	b.choose("kind", "person")
	lookUp("nobody")
	b.press("dnd-add")
	b.confirm()
	b.see(".notice", "only the id is listed")

	lookUp(markup)
	b.see("tr", "+8613900000002", "Same person", "An earlier row with the same customer")
	b.press("dnd-add")
	b.confirm()
	b.see(".notice", "+8613900000001, +8613900000002", "1 row is withdrawn")
	b.see(".badge", "On the DND list for good")
	b.inspect("person")
	b.press("dnd-remove")
	b.confirm()
	b.see(".notice", "numbers stay on the list")
	b.press("erase")
	b.click("[name=sure]")
	b.confirm()
	b.see(".notice", "Rows: 2.", "erased too: +8613900000001, +8613900000002")
	b.see(".empty", "No stored batch has this person")
}

func onlyReadsTheMonth(b *browser, _ *server) {
	b.click("#sign-out")
	b.see("h1", "Sign in")
	b.signIn(readerToken)
	b.open("month")
	b.see(".quota tr", "河北")
	b.miss("[data-action^=top-up], [role=alert]")
	b.open("batches/rest")
	b.see(".card", "Contact rate")
	b.miss("[data-action^=top-up], [role=alert]")
}
