package main

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"sluice/stream"
)

var allOutages = flag.Bool("all-outages", false, "have TestCorrectionsDuringAnOutage add Oracle's protocol, a locked table and a browser")

func (w workplace) serveInto(target remoteTarget) *server {
	w.write("sluice.yaml", fmt.Sprintf("sinks: {crm: {url: %q, health: false}}\nprofiles: {nps: {phone: {country: CN}, deliver: {sink: crm, %s}}}", target.url, target.deliver))
	return w.serve()
}

// answer makes a call that must succeed. Any goroutine may use it.
func answer[T any](s *server, call, body string) (decoded T) {
	s.Helper()
	method, path, _ := strings.Cut(call, " ")
	response, err := http.DefaultClient.Do(must(http.NewRequest(method, "http://"+s.address+path, strings.NewReader(body))))
	check(err)
	defer response.Body.Close()
	text := must(io.ReadAll(response.Body))
	if err := json.Unmarshal(text, &decoded); err != nil || response.StatusCode != http.StatusOK {
		s.Errorf("%s gave %d %s", call, response.StatusCode, text)
	}
	return decoded
}

func (s *server) awaitStatus(batch, status string) {
	s.Helper()
	s.eventually(batch+" "+status, func() bool { return answer[stream.Receipt](s, "GET /v1/batches/"+batch, "").Status == status })
}

func (s *server) load(profile, batch, content string) {
	s.Helper()
	answer[stream.Receipt](s, "POST /v1/batches?name=a.csv&profile="+profile+"&batch="+batch, content)
	s.awaitStatus(batch, "done")
}

func (s *server) pending() []stream.PendingChange {
	return answer[struct{ Pending []stream.PendingChange }](s, "GET /v1/pending", "").Pending
}

func phone(index int) string { return fmt.Sprintf("138%08d", index) }

func (w workplace) wantPhones(what string, got []string, indexes ...int) {
	w.Helper()
	var want []string
	for _, i := range indexes {
		want = append(want, phone(i))
	}
	if !slices.Equal(got, want) {
		w.Errorf("%s: %q, want %q", what, got, want)
	}
}

func (w workplace) wantPending(what string, changes []stream.PendingChange, batch, kind string) {
	w.Helper()
	if !slices.ContainsFunc(changes, func(c stream.PendingChange) bool {
		return c.Batch == batch && c.Kind == kind && c.Sink == "crm" && c.Rows > 0
	}) {
		w.Errorf("%s has no pending %s of %s: %+v", what, kind, batch, changes)
	}
}

// Each answer is compared with what a dialler finds in the target.
func TestCorrectionsDuringAnOutage(t *testing.T) {
	t.Parallel()
	targets := map[string]func(workplace) remoteTarget{"Kafka": workplace.topicTarget, "PostgreSQL": workplace.postgresTarget}
	if *allOutages {
		targets["seerdb"] = workplace.seerdbTarget
		t.Run("console", followsAnOutageInTheConsole)
		t.Run("locked", optsOutOfALockedTable)
	}
	for name, open := range targets {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, outage := range []string{"paused", "unreachable"} {
				t.Run(outage, func(t *testing.T) {
					w := newWorkplace(t)
					correctDuringOutage(w, open(w), outage == "paused")
				})
			}
		})
	}
}

func correctDuringOutage(w workplace, target remoteTarget, paused bool) {
	s := w.serveInto(target)
	for i, batch := range []string{"opted", "erased", "undone", "replaced"} {
		s.load("nps", batch, numbers(10*i, 10*i+2))
	}
	w.wantPhones("at first", target.callable(), 0, 1, 10, 11, 20, 21, 30, 31)
	if paused {
		answer[stream.SinkStatus](s, "POST /v1/sinks/pause", `{"sink": "crm"}`)
	} else {
		target.setCut(true)
	}

	var calls sync.WaitGroup // each may wait a few seconds for the target
	calls.Go(func() {
		tally := answer[stream.Tally](s, "POST /v1/dnd/add", `{"numbers": ["`+phone(0)+`"]}`)
		if w.wantPending("the opt-out", tally.Pending, "opted", stream.KindWithdrawal); tally.Withdrawn != 0 {
			w.Errorf("the opt-out claims %d rows", tally.Withdrawn)
		}
	})
	calls.Go(func() {
		w.wantPending("the erasure", answer[stream.Erasure](s, "POST /v1/erase", `{"number": "`+phone(10)+`"}`).Pending, "erased", stream.KindErasure)
	})
	calls.Go(func() {
		w.wantPending("the undo", answer[stream.Receipt](s, "POST /v1/batches/undone/undo?contacts=keep", "").Pending, "undone", stream.KindRemoval)
	})
	calls.Go(func() {
		receipt := answer[stream.Receipt](s, "POST /v1/batches?name=a.csv&batch=replaced&replace=true&contacts=free", numbers(31, 33))
		w.wantPending("the replacement", receipt.Pending, "replaced", stream.KindRemoval)
	})
	calls.Wait()

	explain := func(index int) stream.Explanation {
		return answer[stream.Explanation](s, "GET /v1/explain?number="+phone(index), "")
	}
	isVisibleRemoval := func(c stream.PendingChange) bool { return c.Kind == stream.KindRemoval && !c.Hidden }
	if paused { // a removal takes its rows out of the view even then
		w.eventually("hidden", func() bool { return !slices.ContainsFunc(s.pending(), isVisibleRemoval) })
		w.wantPhones("in the pause", target.callable(), 0, 1, 10, 11)
	} else {
		w.wantPhones("in the outage", target.callable(), 0, 1, 10, 11, 20, 21, 30, 31)
		for _, batch := range []string{"undone", "replaced"} {
			if pending := answer[stream.Receipt](s, "GET /v1/batches/"+batch, "").Pending; !slices.ContainsFunc(pending, isVisibleRemoval) {
				w.Errorf("batch %s does not say that its rows can be called: %+v", batch, pending)
			}
		}
		w.wantPending("a look-up", explain(20).Pending, "undone", stream.KindRemoval)
	}
	w.wantPending("a look-up", explain(0).Pending, "opted", stream.KindWithdrawal)
	w.wantPending("a look-up", explain(10).Pending, "erased", stream.KindErasure)
	if others := explain(1).Pending; len(others) > 0 {
		w.Errorf("someone else's changes are shown for a number: %+v", others)
	}

	if paused {
		answer[stream.SinkStatus](s, "POST /v1/sinks/resume", `{"sink": "crm"}`)
	} else {
		target.setCut(false)
	}
	w.eventually("confirmed", func() bool { return len(s.pending()) == 0 })
	s.awaitStatus("replaced", "done")
	w.wantPhones("at last", target.callable(), 1, 11, 31, 32)
	if target.stored != nil {
		w.wantPhones("the table", target.stored(), 0, 1, 11, 31, 32)
	}
	if left := slices.Concat(explain(0).Pending, explain(10).Pending); len(left) > 0 {
		w.Errorf("a look-up still has %+v", left)
	}
}

func optsOutOfALockedTable(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	target := w.postgresTarget()
	s := w.serveInto(target)
	s.load("nps", "june", numbers(0, 2))
	db := must(sql.Open("pgx", target.url))
	defer db.Close()
	lock := must(db.Begin())
	must(lock.Exec("LOCK TABLE " + strings.TrimPrefix(target.deliver, "table: ") + " IN EXCLUSIVE MODE")) // which lets the dialler read
	w.wantPending("the opt-out", answer[stream.Tally](s, "POST /v1/dnd/add", `{"numbers": ["`+phone(0)+`"]}`).Pending, "june", stream.KindWithdrawal)
	w.wantPhones("under the lock", target.callable(), 0, 1)
	check(lock.Rollback())
	w.eventually("confirmed", func() bool { return len(s.pending()) == 0 })
	w.wantPhones("at last", target.callable(), 1)
}
