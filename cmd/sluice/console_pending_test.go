package main

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"sluice/sinks"
	"sluice/stream"
)

func (b *browser) lookUp(number string) {
	b.Helper()
	b.fill("number", number)
	b.keys(kb.Enter)
}

func (b *browser) erase() {
	b.Helper()
	b.press("erase")
	b.click("[name=sure]")
	b.confirm()
}

// setDay avoids typing, as the order of a date field's parts depends on the locale.
func (b *browser) setDay(name, day string) {
	b.Helper()
	b.reach("input[name=" + name + "]")
	must(evaluate[string](b, "document.activeElement.value = %s", day))
}

func TestConsoleReportsOnlyWhatIsTrue(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.needChromium()
	w.write("sluice.yaml", `sinks: {crm: {url: "sqlite:crm.db"}}
profiles:
  nps: {phone: {country: CN}, deliver: {sink: crm, table: calls}}
  picky: {phone: {country: CN}, deliver: {sink: crm, table: picky}}
  uk: {phone: {country: GB}}`)
	s := w.serve()
	s.load("nps", "june", numbers(0, 5)+phone(7)+"/"+phone(8)+",web\n")
	b := w.browse(s.address)
	b.open("number")
	for _, part := range []func(*browser, *server){findsAnyNumber, followsWhatIsPending, withdrawsLater, shortensAnEntry, showsRefusedRows} {
		part(b, s)
	}
}

func findsAnyNumber(b *browser, _ *server) {
	b.lookUp(phone(8))
	b.see("tr", "june", "among other digits", "not one usable number")
	b.lookUp("020 8123 4567") // in Guangzhou, and in London
	b.see(".notice", "several countries", "China +86")
	b.inspect("two-countries")
	b.press("country-GB")
	b.see("h2", "+442081234567")
	b.press("dnd-add")
	b.confirm()
	b.see("h2", "+442081234567", "for good")
}

func followsWhatIsPending(b *browser, s *server) {
	answer[stream.SinkStatus](s, "POST /v1/sinks/pause", `{"sink": "crm"}`)
	b.lookUp(phone(0))
	b.see("tr", "june", "Passed")
	b.press("dnd-add")
	b.confirm()
	b.see(".notice.warn", "not withdrawn everywhere yet", "An opt-out waits for crm / calls", "The sink is paused", "may still be called")
	b.see("tr", "june", "Pending", "may still offer it")
	b.miss(".notice.good")
	b.inspect("opt-out-pending")

	b.lookUp(phone(1))
	b.see("h2", "+86"+phone(1))
	b.miss(".notice")
	b.erase()
	b.see(".notice.warn", "a target has not deleted it yet", "Rows: 1.")
	b.miss(".notice.good")
	b.inspect("erasure-pending")
	b.open("sinks")
	b.see(".notice", "An erasure waits for crm / calls: 1 row", "An opt-out waits for crm / calls: 1 row")
	b.inspect("sink-pending")

	b.open("number")
	b.do(chromedp.Reload())
	b.see(".notice.warn", "has not confirmed", "june")
	b.lookUp(phone(1))
	b.see(".notice.warn", "a target has not deleted it yet")
	b.wantReady(5)
	answer[stream.SinkStatus](s, "POST /v1/sinks/resume", `{"sink": "crm"}`)
	b.see(".notice.good", "The person's data is erased")
	b.wantIn(query(b.path("crm.db"), "SELECT count(*) FROM calls_ready"), "3")
}

func withdrawsLater(b *browser, _ *server) {
	b.lookUp(phone(2))
	b.see("h2", "+86"+phone(2))
	b.press("dnd-add")
	b.click("[name=withdraw]")
	b.confirm()
	b.see("#toast", "Listed, not withdrawn")
	b.open("log")
	b.see("tr", "1 listed, not withdrawn")
	b.open("number")
	b.lookUp(phone(2))
	b.see(".notice.warn", "Listed, not withdrawn", "1 delivered row may still be called")
	b.inspect("not-withdrawn")
	b.wantReady(3)
	b.press("withdraw")
	b.confirm()
	b.see("tr", "Released, and withdrawn")
	b.miss(".notice.warn")
	b.wantReady(2)
}

func shortensAnEntry(b *browser, s *server) {
	answer[stream.Tally](s, "POST /v1/dnd/add", `{"numbers": ["`+phone(9)+`"], "until": "2027-12-01"}`)
	b.lookUp(phone(9))
	b.see(".badge", "until 2027-12-01")
	b.press("dnd-add")
	b.setDay("until", "2027-01-15")
	b.confirm()
	b.see(".notice.warn", "The later day stands", "2027-12-01")
	b.inspect("later-day")
	b.press("shorten-to")
	b.confirm()
	b.see(".badge", "until 2027-01-15")
	b.miss(".notice")
}

func showsRefusedRows(b *browser, s *server) {
	query(b.path("crm.db"), `CREATE TABLE picky (phone TEXT, channel TEXT, audit_batch TEXT, audit_load TEXT, audit_row INTEGER, audit_phone TEXT, audit_tags TEXT, audit_ok INTEGER);
		CREATE TRIGGER closed BEFORE INSERT ON picky BEGIN SELECT RAISE(ABORT, 'the survey is closed'); END`)
	s.load("picky", "unwanted", numbers(100, 130))
	s.eventually("charted", func() bool {
		var written, refused int
		for _, sample := range answer[struct{ Samples []sinks.Sample }](s, "GET /v1/sinks/history?sink=crm", "").Samples {
			written, refused = written+sample.Rows, refused+sample.Refused
		}
		return fmt.Sprint(written, refused) == "5 30"
	})
	b.lookUp(phone(100))
	b.see("tr", "unwanted", "Refused by target", "Released", "the survey is closed")
	b.miss("td .badge.good")
	b.inspect("refused-row")
	b.open("sinks")
	b.see(".notice.bad", "unwanted", "crm / picky refused all 30 rows")
	b.see("path.refused")
	b.inspect("sink-refused")
	s.want(400, `"rows_per_second must be a whole number`, "POST /v1/sinks/rate", `{"sink": "crm", "rows_per_second": 1e21}`)
	b.open("batches?status=failed")
	b.see("tr", "unwanted", "Refused by target", "0 of 30")
	b.open("batches/unwanted")
	b.see("h1", "Refused by target")
	b.miss(".page .badge.good")
	b.inspect("refused-whole")

	query(b.path("crm.db"), "DROP TRIGGER closed")
	b.press("reload")
	b.confirm()
	b.see("h1", "Done")
	b.wantIn(query(b.path("crm.db"), "SELECT count(*) FROM picky_ready"), "30")
}

func followsAnOutageInTheConsole(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.needChromium()
	target := w.postgresTarget()
	s := w.serveInto(target)
	s.load("nps", "june", numbers(0, 2))
	s.load("nps", "wrong", numbers(10, 12))
	b := w.browse(s.address)
	target.setCut(true)

	b.open("batches/wrong")
	b.press("undo")
	b.click("[name=contacts][value=keep]")
	b.confirm()
	b.see("#toast", "have yet to confirm")
	b.see(".notice.warn", "A removal waits for crm", "2 rows", "may still be called", "Will be tried again")
	b.inspect("undo-pending")
	b.open("number")
	b.lookUp(phone(0))
	b.press("dnd-add")
	b.confirm()
	b.see(".notice.warn", "An opt-out waits for crm", "Will be tried again")
	b.miss(".notice.good")
	w.wantPhones("in the outage", target.callable(), 0, 1, 10, 11)

	target.setCut(false)
	b.see(".notice.good", "Every target has confirmed")
	w.wantPhones("at last", target.callable(), 1)
}
