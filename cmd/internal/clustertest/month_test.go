//go:build unix

package clustertest

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

const (
	monthProfile = `{person: customer, sample: {by: [province], size: 12, per: month}, split: {cati: 2, web: 1}}`
	placesEach   = 12
	customers    = 120
)

var provinces = []string{"east", "west"}

// A month sends lists that all have the same customers, each time under new numbers.
type month struct {
	*cluster
	date  string
	lists int
	// pool is the last list that came when no place was open.
	pool     string
	drawn    []drawnRow // by the batches in force
	results  map[drawnRow]string
	optedOut map[string]bool
}

type drawnRow struct{ batch, phone, customer, province string }

// The leader steps down amid the calls, and then is killed amid them. Last, a node that has only a snapshot takes over between calls.
func TestQuotasAndPersonsOutlastTheLeader(t *testing.T) {
	c := newCluster(t)
	leader := c.startNodes(bothRoles, bothRoles)
	m := &month{cluster: c, date: time.Now().Format(time.DateOnly), results: map[drawnRow]string{}, optedOut: map[string]bool{}}
	leader.mustCall(m.list("first"), nil)
	m.check(leader, 0)
	for round := 1; round < max(must(strconv.Atoi(cmp.Or(os.Getenv("SLUICE_TEST_CLUSTER_FAULTS"), "0"))), 3); round += 3 {
		m.play(round, func() { leader.mustCall(request{route: "POST /v1/cluster/step-down"}, nil) })
		old := c.awaitLeader(c.nodes...)
		m.check(old, round)

		m.play(round+1, old.destroy)
		leader = c.awaitLeader(c.without(old)...)
		m.check(leader, round+1)

		leader.trimByErasing(alice)
		old.start()
		c.awaitLeader(c.nodes...)
		old.leadAlone()
		m.play(round+2, func() {})
		m.check(old, round+2)
		leader.start()
		leader = c.awaitLeader(c.nodes...)
	}
}

func (m *month) list(batch string) request {
	m.lists++
	text := "phone,customer,province\n"
	for i := range customers {
		text += fmt.Sprintf("%s,c%d,%s\n", phone(m.lists*customers+i), i, provinces[i%len(provinces)])
	}
	return submit("month", batch+"&date="+m.date, text)
}

func (m *month) topUp(batch string) request {
	return request{route: "POST /v1/batches/" + m.pool + "/top-up?date=" + m.date + "&batch=" + batch, refusal: "no place is open"}
}

// play makes a round's calls at once, and repeats each until it succeeds. The fault strikes soon after the first has.
func (m *month) play(round int, fault func()) {
	id := func(name string, round int) string { return fmt.Sprint(name, "-", round) }
	calls := []request{m.list(id("replaced", round)), m.list(id("undone", round)), m.topUp(id("one", round)), m.topUp(id("two", round))}
	replaced, undone := id("replaced", round-1), id("undone", round-1)
	if round > 1 {
		calls = append(calls, m.list(replaced+"&replace=true&contacts=free"), request{route: "POST /v1/batches/" + undone + "/undo?contacts=free"})
	}
	results := map[string]string{}
	for _, r := range m.drawn {
		if m.results[r] == "" && r.batch != replaced && r.batch != undone {
			m.results[r] = []string{"free", "free", "invalid", ""}[rand.IntN(4)]
			results[r.batch] += r.phone + "," + m.results[r] + "\n"
		}
	}
	for batch, lines := range results {
		calls = append(calls, request{route: "POST /v1/results/import?name=results.csv&outcome_column=outcome&batch=" + batch, body: "phone,outcome\n" + lines})
	}
	if customer := m.drawn[rand.IntN(len(m.drawn))].customer; len(m.optedOut) < customers/5 {
		m.optedOut[customer] = true
		calls = append(calls, request{route: "POST /v1/dnd/add", body: `{"person": "` + customer + `"}`})
	}

	answered := make(chan struct{}, len(calls))
	var calling sync.WaitGroup
	for _, r := range calls {
		calling.Go(func() {
			time.Sleep(rand.N(100 * time.Millisecond))
			m.callAny(r)
			answered <- struct{}{}
		})
	}
	<-answered
	time.Sleep(rand.N(50 * time.Millisecond))
	m.note("round %d: %d of %d calls have no answer yet", round, len(calls)-1-len(answered), len(calls))
	fault()
	calling.Wait()
}

// readDraws returns the drawn rows of the batches in force, from their exports.
func (m *month) readDraws(n *node) (drawn []drawnRow) {
	var all struct{ Batches []receipt }
	n.mustCall(request{route: "GET /v1/batches?last=100000"}, &all)
	for _, b := range all.Batches {
		if b.Status == "undone" || b.OK == 0 {
			continue
		}
		var export []byte
		n.mustCall(request{route: "GET /v1/batches/" + b.Batch + "/rows?name=rows.csv&rows=all&raw=true"}, &export)
		lines := must(csv.NewReader(bytes.NewReader(export)).ReadAll())
		for _, cells := range lines[1:] {
			r := drawnRow{b.Batch, cells[0], cells[1], cells[2]}
			if cells[slices.Index(lines[0], "audit_ok")] == "true" && m.optedOut[r.customer] {
				m.t.Errorf("%+v is callable, and has opted out", r)
			}
			if cells[slices.Index(lines[0], "audit_channel")] != "" { // a withdrawn row keeps it
				drawn = append(drawn, r)
			}
		}
	}
	return drawn
}

// check fills the open places, and then wants each to be held by a customer of its own.
func (m *month) check(n *node, round int) {
	if m.pool != "" {
		n.mustCall(m.topUp(fmt.Sprint("last-", round)), nil)
	}
	m.drawn = m.readDraws(n)
	type line struct {
		Drawn, Open int
		GivenBack   int `json:"given_back"`
	}
	want, phones, holders := make([]line, len(provinces)), map[string]bool{}, map[string]drawnRow{}
	for _, r := range m.drawn {
		l := &want[slices.Index(provinces, r.province)]
		if phones[r.phone] {
			m.t.Errorf("%+v was drawn twice", r)
		}
		phones[r.phone] = true
		l.Drawn++
		if m.results[r] != "" {
			l.GivenBack++
		} else if other, found := holders[r.customer]; found {
			m.t.Errorf("%+v and %+v are one customer", r, other)
		} else {
			holders[r.customer] = r
		}
	}
	for i, l := range want {
		if held := l.Drawn - l.GivenBack; held != placesEach {
			m.t.Errorf("after round %d, %d places are held in the %s, want %d", round, held, provinces[i], placesEach)
		}
	}
	var got struct{ Quotas []struct{ Strata []line } }
	n.mustCall(request{route: "GET /v1/quota?profile=month&date=" + m.date}, &got)
	if !slices.Equal(got.Quotas[0].Strata, want) {
		m.t.Errorf("after round %d, the quota is %+v, and the rows give %+v", round, got.Quotas[0].Strata, want)
	}

	// Only the hashes can tell who these new numbers belong to.
	var next receipt
	m.pool = fmt.Sprint("pool-", round)
	n.mustCall(m.list(m.pool), &next)
	if next.OK != 0 || next.Tags["recent"] != len(holders) || next.Tags["dnd"] != len(m.optedOut) {
		m.t.Errorf("after round %d, a new list gives %+v, with %d customers released and %v opted out", round, next, len(holders), slices.Sorted(maps.Keys(m.optedOut)))
	}
	if m.t.Failed() {
		m.t.FailNow()
	}
}
