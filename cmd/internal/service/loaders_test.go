package service

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"sluice/stream"
)

func TestLoadersShareTheSinksAndObeyTheLeader(t *testing.T) {
	s := newSite(t)
	s.more = `sinks: {s1: {url: "file:out1"}, s2: {url: "file:out2"}, s3: {url: "file:out3"}, s4: {url: "file:out4"}}
profiles: {default: {deliver: [{sink: s1, table: t}, {sink: s2, table: t}, {sink: s3, table: t}, {sink: s4, table: t}]}}`
	a := s.found("audit")
	a.submit("new", 10, 20)
	s.eventually("said that no loader runs", func() bool { return strings.Contains(a.receipt("new").Deliveries[0].Waiting, "no loader") })
	a.want(http.StatusOK, "", "POST /v1/sinks/pause", `{"sink": "s1"}`)
	b, c := s.join("b", "load"), s.join("c", "load")
	s.eventually("shared the sinks", func() bool { return len(a.statusOf("b").Sinks) == 2 && len(a.statusOf("c").Sinks) == 2 })
	s.eventually("loaded all but the paused sink", func() bool {
		d := c.receipt("new").Deliveries
		return strings.HasPrefix(d[0].Waiting, "paused") && !slices.ContainsFunc(d[1:], stream.Delivery.Open)
	})
	b.stop()
	c.want(http.StatusOK, "", "POST /v1/sinks/resume", `{"sink": "s1"}`)
	for _, d := range c.awaitDone("new").Deliveries {
		if d.Loaded != 10 {
			t.Errorf("%+v", d)
		}
	}
	c.optOut(15)
	c.awaitPending()
	for i := range 4 {
		if written := files(s.path(fmt.Sprint("out", i+1)), ""); !strings.Contains(fmt.Sprintf("%s", written), "withdraw") {
			t.Errorf("sink %d has no list of withdrawn rows", i+1)
		}
	}
	c.want(http.StatusOK, "", "POST /v1/batches/new/undo?contacts=keep", "")
	s.eventually("removed the batch", func() bool { return !slices.ContainsFunc(c.receipt("new").Deliveries, stream.Delivery.Open) })
}

func TestALoadGoesOnUnderOtherNodes(t *testing.T) {
	url := os.Getenv("SLUICE_TEST_POSTGRES_URL")
	if url == "" {
		t.Skip("SLUICE_TEST_POSTGRES_URL is not set")
	}
	s, table := newSite(t), "t"+strings.ToLower(rand.Text()[:10])
	database := must(pgx.Connect(t.Context(), url))
	defer database.Close(context.Background())
	count := func(what string) (n int) {
		check(database.QueryRow(t.Context(), "SELECT "+what).Scan(&n))
		return n
	}
	s.more = fmt.Sprintf("sinks: {crm: {url: %q}}\nprofiles: {default: {deliver: [{sink: crm, table: %s}]}}", url, table)
	a := s.found("audit")
	must(database.Exec(t.Context(), "ALTER TABLE "+table+" ADD CHECK (name NOT IN ('person20', 'person1990'))"))
	b, c := s.join("b", "audit"), s.join("c", "load")
	a.want(http.StatusOK, "", "POST /v1/sinks/rate", `{"sink": "crm", "rows_per_second": 40}`)
	a.submit("new", 10, 2000)
	awaitRows := func(n *node) {
		before := count("count(*) FROM " + table)
		s.eventually("went on", func() bool {
			d := n.receipt("new").Deliveries[0]
			return d.Loaded > before+10 && d.RowsPerSecond > 0
		})
	}
	awaitRows(a)
	s.eventually("reported the sink's history", func() bool {
		return strings.Contains(string(a.want(http.StatusOK, "", "GET /v1/sinks/history?sink=crm", "")), `"rows"`)
	})
	a.optOut(11)
	a.optOut(1900)
	a.stop()
	awaitRows(b)
	s.join("d", "load")
	c.stop()
	awaitRows(b)
	b.want(http.StatusOK, "", "POST /v1/sinks/rate", `{"sink": "crm", "rows_per_second": 0}`)
	d := b.awaitDone("new").Deliveries[0]
	// Of 1,990 rows, one was on the DND list at the audit, two are refused, and two have opted out since.
	if rows, shown := count("count(*) - count(DISTINCT audit_phone) FROM "+table), count("count(*) FROM "+table+"_ready WHERE audit_batch = 'new'"); rows != 0 || shown != 1985 || d.Refused != 2 {
		t.Errorf("%d rows are there twice, the view shows %d, and the delivery is %+v", rows, shown, d)
	}
	b.want(http.StatusOK, "person1990", "GET /v1/batches/new/rows?rows=refused", "")
}
