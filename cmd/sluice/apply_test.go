package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sluice/stream"
)

// ownTable makes a table whose column writes counts the upserts of each row, and a diff that inserts some rows.
func (w workplace) ownTable(rows int) (args []string) {
	for _, statement := range []string{
		"PRAGMA journal_mode = wal", "CREATE TABLE own (id INTEGER PRIMARY KEY, note TEXT, writes INTEGER DEFAULT 1)",
		"CREATE TRIGGER counts AFTER UPDATE OF note ON own BEGIN UPDATE own SET writes = writes + 1 WHERE id = new.id; END",
	} {
		query(w.path("crm.db"), statement)
	}
	var changes strings.Builder
	for id := range rows {
		fmt.Fprintf(&changes, "%d,new,insert\n", id)
	}
	w.write("d.csv", "id,note,change\n"+changes.String())
	return []string{"apply", "d.csv", "--sink", "crm", "--table", "own", "--key", "id"}
}

func TestKill9DuringApply(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.deliverAt(10_000)
	const written = "SELECT count(*), sum(writes) FROM own"
	halfWay := func() bool { return query(w.path("crm.db"), "SELECT count(*) % 4000 FROM own") != "0\n" }
	if w.killAndRepeat(halfWay, w.ownTable(4000)...) == 0 {
		t.Error("no kill came in the middle")
	}
	w.wantIn(query(w.path("crm.db"), written), "4000 4000\n")
}

func TestTheServiceAppliesADiffForAsLongAsItsCallerWaits(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.deliverAt(20)
	args := w.ownTable(5000)
	s := w.serve()
	var diffs []stream.DiffProgress
	listed := func() int {
		var sink stream.SinkStatus
		check(json.Unmarshal([]byte(w.sluice("sink", "list", "--json")), &sink))
		diffs = sink.Diffs
		return len(diffs)
	}
	caller := w.command(args...)
	check(caller.Start())
	w.eventually("progress", func() bool { return listed() == 1 && diffs[0].Applied > 0 })
	w.wantIn(w.sluice("sink", "list"), "d.csv")
	_, _ = caller.Process.Kill(), caller.Wait()
	w.eventually("the end of the job", func() bool { return listed() == 0 })

	w.sluice("sink", "rate", "crm", "0")
	s.want(400, "never as a URL", "POST /v1/apply?name=d.csv&sink=sqlite:crm.db&table=own&key=id", w.read("d.csv"))
	s.want(200, `"applied":5000,"refused":0,"sink":"crm","status":"done"`, "POST /v1/apply?name=d.csv&sink=crm&table=own&key=id", w.read("d.csv"))
	w.wantIn(query(w.path("crm.db"), "SELECT count(*), sum(writes) FROM own"), "5000 5000\n")
}
