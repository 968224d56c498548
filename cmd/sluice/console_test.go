package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	operatorToken, readerToken = "0123456789abcdef", "fedcba9876543210"
	asOperator                 = "Authorization: Bearer " + operatorToken

	// markup goes wherever a user may write. Each inspection looks for its elements.
	markup = "<u>u</u><img src=x>"
	// longID has the greatest length, and no place to break.
	longID = "六月_WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW"

	consoleSettings = `http: {token: ` + operatorToken + `, read_token: ` + readerToken + `}
sinks: {crm: {url: "sqlite:crm.db", serial_above: 100}}
defaults: {phone: {country: CN}, report: {by: [province]}, deliver: {sink: crm, table: calls}}
profiles:
  nps: {hold_above: 0.5}
  other: {}
  picky: {report: {by: [channel]}, deliver: {sink: crm, table: picky}}
`
)

// provincial is a CSV file of those from one index to before another, with the first so many again. Each has a number in another column too.
func provincial(from, to, repeats int) string {
	text := []byte("phone,province," + markup + "\n")
	for row := range to - from + repeats {
		i := from + row%(to-from)
		text = fmt.Appendf(text, "138%08d,%s,%s or 139%08d\n", i, []string{"广东", "北京", markup}[i%3], markup, i)
	}
	return string(text)
}

// TestConsole is one operator's day, so each part builds on those before it.
func TestConsole(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.needChromium()
	w.write("sluice.yaml", consoleSettings)
	s := w.serve()
	b := w.browse(s.address)
	for _, part := range []func(*browser, *server){
		signsIn, speaksBothLanguages, triesAndSubmits, pacesASink, readsABatch, decidesOnHeldBatches, answersAComplaint, sumsUp, undoes, fixesADelivery, losesTheService, onlyReads,
	} {
		part(b, s)
	}
}

func TestConsoleWithNothingConfigured(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.needChromium()
	s := w.serve("--country", "CN")
	s.want(200, "", "POST /v1/history/import?name=a.csv&batch=past&date=2026-06-01", numbers(0, 2))
	w.write("a.csv", strings.Replace(numbers(0, 5), "phone", "to_call", 1))
	b := w.browse(s.address)
	b.open("submit")
	b.drop(w.path("a.csv"))
	b.choose("column_0", "0")
	b.press("submit")
	b.click(".notice a")
	b.see(".back")
	b.see(".split", "The profile has no target", "Too recent 2", "All rows")
	b.inspect("plain")
	b.open("batches/past")
	b.see(".notice", "import of earlier contacts")
	b.inspect("history")
	b.open("sinks")
	b.see(".empty", "No sink is configured")
	b.open("month")
	b.see(".page", "No profile has expect", "No profile has sample.per")
	b.open("log")
	b.see("tr", "History imported", "2 contacts")
	b.open("nodes") // only a cluster has that page
	b.see("h1", "Batches")
	b.miss(`a[href="#/nodes"]`)
}

func (b *browser) wantReady(rows int) {
	b.Helper()
	b.eventually(fmt.Sprint(rows, " rows for the dialler"), func() bool {
		return query(b.path("crm.db"), "SELECT count(*) FROM calls_ready") == fmt.Sprintln(rows)
	})
}

func (b *browser) downloaded(name string) string {
	b.Helper()
	b.eventually("downloaded "+name, func() bool { return b.read("downloads/"+name) != "" })
	return b.read("downloads/" + name)
}

func signsIn(b *browser, _ *server) {
	b.fill("token", "令牌")
	b.keys(kb.Enter)
	b.see("[role=alert]", "does not know this token")
	b.inspect("sign-in")
	b.fill("name", "<u>王芳</u>")
	b.signIn(operatorToken)
	b.see(".empty", "No batches yet")
	b.inspect("no-batches")
	b.open("batches/" + markup)
	b.see(".empty", "There is no batch <u>u<")
	b.inspect("unknown-batch")
}

func speaksBothLanguages(b *browser, _ *server) {
	const unmatched = `Promise.all([import("./console/text/en.js"), import("./console/text/zh.js")]).then(([{en}, {zh}]) => {
		const values = text => text && [...new Set(text.match(/\{\w+\}/g))].sort().join();
		return Object.keys({...en, ...zh}).filter(key => !en[key] || values(en[key]) !== values(zh[key]) || en[key] === zh[key]);
	})`
	if keys := must(evaluate[[]string](b, unmatched)); len(keys) > 0 {
		b.Errorf("these texts lack a translation, or have other values in it: %q", keys)
	}
	b.reach("#language")
	b.keys(kb.Enter)
	b.do(chromedp.Reload())
	b.see("html[lang=zh-CN] nav", "批次", "号码查询")
	b.click("#language")
	b.see("html[lang=en] nav", "Batches")
}

func triesAndSubmits(b *browser, s *server) {
	s.want(200, "", "POST /v1/sinks/pause", `{"sink": "crm"}`, asOperator)
	b.reach(`nav a[href="#/submit"]`)
	b.keys(kb.Enter)
	b.write("june.csv", markup+"\n")
	b.drop(b.path("june.csv"))
	b.choose("profile", "nps")
	b.fill("batch", longID)
	b.press("submit")
	b.see("[role=alert]", "Refused, and nothing was recorded", "no rows")
	b.inspect("refused")

	b.write("june.csv", provincial(0, 300, 30))
	check(os.Chtimes(b.path("june.csv"), time.Time{}, time.Now().Add(time.Hour)))
	b.press("try")
	b.see("[role=alert]", "Choose it again")
	b.drop(b.path("june.csv"))
	b.fill("sender", "gd")
	b.keys(kb.Enter) // which must only try
	b.see(".notice", "dry run", "Rows: 330. Passed: 300.")
	b.inspect("tried")
	s.want(200, `"batches":[]`, "GET /v1/batches", "", asOperator)
	b.press("submit")
	b.see(".notice", "The batch is recorded", longID)
	b.press("submit")
	b.see(".notice", "was here already")
}

func pacesASink(b *browser, s *server) {
	s.want(200, "delivering", "POST /v1/batches?name=a.csv&profile=nps&batch=large", provincial(1000, 1200, 0), asOperator)
	s.want(200, "delivering", "POST /v1/batches?name=a.csv&profile=other&batch=small", provincial(2000, 2010, 0), asOperator)
	b.open("sinks")
	b.see("[data-lane=serial]", longID, "The sink is paused", "large", "Queued behind")
	b.see("[data-lane=parallel]", "small", "The sink is paused")
	b.inspect("paused")

	b.press("rate")
	b.fill("rate", "20")
	b.confirm()
	b.see(".tile", "20", "set by an operator")
	b.press("resume")
	b.confirm()
	b.open("batches")
	b.until(`[...document.querySelectorAll("[role=progressbar]")].some(e => e.ariaValueMax == 300 && e.ariaValueNow > 0 && e.ariaValueNow < 300)`)
	b.open("sinks")
	b.until(`document.querySelector("path.rate") && document.querySelector("path.commit")`)

	b.press("pause")
	b.keys(kb.Escape)
	b.until(`!document.querySelector("dialog").open && document.activeElement.dataset.action === "pause"`)
	b.keys(kb.Enter)
	b.choose("period", "1800s")
	b.confirm()
	b.see(".badge", "Paused until")
	b.press("rate")
	b.fill("rate", "0")
	b.confirm()
	b.press("resume")
	b.confirm()
	b.see(".badge", "Idle")
	b.wantReady(510)
}

func readsABatch(b *browser, _ *server) {
	b.open("batches")
	b.fill("find", "六月")
	b.until(`document.querySelectorAll("tbody tr").length === 1`)
	b.inspect("found")
	b.reach("tbody a")
	b.keys(kb.Enter)
	b.see(".funnel", "Received 330", "Passed every check 300", "Delivered to crm / calls 300")
	b.see(".bars", "广东 9.1%", "北京 9.1%", markup)
	b.see("table", markup+" or 13900000000", "302 Duplicate 13800000000")
	b.inspect("batch")
	b.press("next")
	b.see("table", "317 Duplicate 13800000015")
	b.see("[data-action=next][aria-disabled=true]:focus")
	b.press("as-table")
	b.see("tr", "广东 110 10")

	b.press("download")
	b.choose("rows", "failed")
	b.choose("format", "plain.csv")
	b.confirm()
	if rows := strings.Count(b.downloaded(longID+".failed.plain.csv"), ",duplicate,"); rows != 30 {
		b.Errorf("the download has %d failed rows, want 30", rows)
	}
}

func decidesOnHeldBatches(b *browser, s *server) {
	s.want(200, "held", "POST /v1/batches?name=a.csv&profile=nps&batch=again", provincial(220, 320, 0), asOperator)
	b.open("batches")
	b.see("tr", "again", "Held", "Waits for approval")
	b.open("batches/again")
	b.see(".notice", "80 of its 100 rows failed. That is 80.0%")
	b.press("approve")
	b.inspect("approve")
	b.confirm()
	b.see("h1", "Done")
	b.wantReady(530)

	s.want(200, "held", "POST /v1/batches?name=a.csv&profile=nps&batch=large&replace=true&contacts=free", provincial(0, 50, 0), asOperator)
	b.open("batches/large")
	b.see(".page", "A new version is held", "Received 50", "2 Too recent 13800000000", "Received 200")
	b.inspect("held-replacement")
	b.press("discard")
	b.confirm()
	b.miss(".notice")
	b.see(".empty", "No row has failed")
	b.wantReady(530)
}

func answersAComplaint(b *browser, _ *server) {
	b.open("number")
	b.keys("12" + kb.Enter) // the field has the focus
	b.see("[role=alert]", "not a usable number")
	b.fill("number", "+86 138 0000 0250")
	b.keys(kb.Enter)
	b.see("tr", longID, "Passed")
	b.see("tr", "again", "Too recent", "Released for 2026-06-30 by "+longID)
	b.press("dnd-add")
	b.fill("reason", markup)
	b.inspect("opt-out")
	b.confirm()
	b.see("#toast", "1 row is withdrawn")
	b.see("tr", longID, "Released, and withdrawn", markup)
	b.wantReady(529)
	b.inspect("number")
	b.press("dnd-remove")
	b.confirm()
	b.see(".badge", "Not on the DND list")

	b.fill("number", "13800000251")
	b.keys(kb.Enter)
	b.see("h2", "+8613800000251")
	b.press("erase")
	b.reach("[name=sure]")
	b.keys(" ")
	b.confirm()
	b.see(".notice", "Rows: 2. Contacts: 1.", "Backups of the state folder")
	b.see(".empty", "No stored batch has this number")
	b.inspect("erased")
	b.wantReady(528)
	b.open("batches/" + longID)
	b.see(".tiles", "Opted out 1 ", "Erased 1 ")
}

func sumsUp(b *browser, _ *server) {
	b.open("reports")
	b.see("tr", "nps 3 630 520")
	b.click("[name=by][value=province]")
	b.see("tr", "other "+markup+" 1 4 4")
	b.inspect("reports")
	b.choose("profile", "other")
	b.see("tfoot", "Total 1 10 10")
	b.press("csv")
	b.wantIn(b.downloaded("report.csv"), "other,北京,1,3,3")
}

func undoes(b *browser, _ *server) {
	b.open("batches/small")
	b.press("undo")
	b.press("confirm")
	b.see("dialog [name=contacts]:invalid:focus") // it has no default
	b.inspect("undo")
	b.keys(" ")
	b.confirm()
	b.see(".notice", "Its contacts were kept")
	b.wantReady(518)
	b.press("free")
	b.confirm()
	b.see(".notice", "None of its contacts counts")

	b.open("log")
	b.see("tr", "Batch undone", "small", "<u>王芳</u>", "10 contacts freed")
	b.see("tr", "Put on the DND list", "1 listed, 1 withdrawn")
	b.inspect("log")
	b.miss("td [lang=en]") // which would be a sentence of the service's that has no translation
}

func fixesADelivery(b *browser, s *server) {
	query(b.path("crm.db"), `CREATE TABLE picky (phone TEXT, channel TEXT CHECK (channel <> 'web'),
		audit_batch TEXT, audit_load TEXT, audit_row INTEGER, audit_phone TEXT, audit_tags TEXT, audit_ok INTEGER)`)
	s.want(200, "", "POST /v1/sinks/pause", `{"sink": "crm"}`, asOperator)
	s.want(200, "delivering", "POST /v1/batches?name=a.csv&profile=picky&batch=picky", numbers(4000, 4030), asOperator)
	query(b.path("crm.db"), "ALTER TABLE picky RENAME channel TO canal")
	s.want(200, "", "POST /v1/sinks/resume", `{"sink": "crm"}`, asOperator)
	b.open("batches/picky")
	b.see("[role=alert]", "The delivery has failed")
	b.inspect("failed")
	b.press("deliver") // before the repair, after which the service's own retry could take the button away
	query(b.path("crm.db"), "ALTER TABLE picky RENAME canal TO channel")
	b.confirm()
	b.see("h1", "Done")
	b.see(".funnel", "Delivered to crm / picky 20", "10 refused by the database")
	b.press("download")
	b.choose("rows", "refused")
	b.choose("format", "csv")
	b.confirm()
	b.wantIn(b.downloaded("picky.refused.csv"), "CHECK")
}

func losesTheService(b *browser, _ *server) {
	b.proxy.down.Store(true)
	b.see("[role=alert]", "cannot be reached")
	b.see("h1", "picky")
	b.proxy.down.Store(false)
	b.miss("[role=alert]")
}

func onlyReads(b *browser, s *server) {
	// A line whose cells have slipped puts its number among the provinces.
	s.want(200, "", "POST /v1/batches?name=a.csv&profile=other&batch=slipped", "phone,province\n广东,13800003000\n", asOperator)
	wholeNumber := regexp.MustCompile(`.{0,60}13[89]0000\d{4}`)
	b.click("#sign-out")
	b.see("h1", "Sign in")
	if !wholeNumber.MatchString(b.proxy.take()) {
		b.Error("not even the operator got a whole number")
	}
	b.signIn(readerToken)
	b.see(".standing", "Read-only")
	for _, page := range []string{"batches", "batches/again", "batches/small", "batches/slipped", "sinks", "log", "submit", "number", "reports"} {
		b.open(page)
		b.miss(`[data-action=undo], [data-action=download], [data-action=pause], [data-action=try], [data-action=look-up], a[href="#/submit"], [role=alert]`)
	}
	b.click("[name=by][value=province]")
	b.see("tr", "广东")
	b.open("batches/" + longID)
	b.see(".card", "Masked", "138******00", "or 139******00")
	b.inspect("read-only")
	if leak := wholeNumber.FindString(b.proxy.take()); leak != "" {
		b.Errorf("the read-only token got %s", leak)
	}
}
