package main

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"sluice/stream"
)

// query returns a line for each row of a SQLite file's answer.
func query(path, statement string) string {
	db := must(sql.Open("sqlite", path+"?_pragma=busy_timeout(10000)"))
	defer db.Close()
	rows := must(db.Query(statement))
	defer rows.Close()
	var text strings.Builder
	for rows.Next() {
		values := make([]any, len(must(rows.Columns())))
		pointers := make([]any, len(values))
		for i := range values {
			pointers[i] = &values[i]
		}
		check(rows.Scan(pointers...))
		fmt.Fprintln(&text, values...)
	}
	check(rows.Err())
	return strings.ReplaceAll(text.String(), "<nil>", "NULL")
}

// sql FILE STATEMENT|@FILE prints SQLite's answer.
func sqlCommand(ts *testscript.TestScript, _ bool, args []string) {
	statement := args[1]
	if file, isFile := strings.CutPrefix(statement, "@"); isFile {
		statement = ts.ReadFile(file)
	}
	fmt.Fprint(ts.Stdout(), query(ts.MkAbs(args[0]), statement))
}

// down sets DOWN to the address of a server that has just stopped.
func down(ts *testscript.TestScript, _ bool, _ []string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ts.Setenv("DOWN", listener.Addr().String())
	ts.Check(listener.Close())
}

// nowhere TEXT FOLDER fails if a file in the folder has the text.
func nowhere(ts *testscript.TestScript, _ bool, args []string) {
	folder := os.DirFS(ts.MkAbs(args[1]))
	ts.Check(fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && bytes.Contains(must(fs.ReadFile(folder, path)), []byte(args[0])) {
			return fmt.Errorf("it is in %s", path)
		}
		return err
	}))
}

func (w workplace) deliverAt(rowsPerSecond int) {
	check(os.WriteFile(w.path("sluice.yaml"), fmt.Appendf(nil, `
sinks: {crm: {url: "sqlite:crm.db", rows_per_second: %d}}
defaults: {phone: {country: CN}, deliver: {sink: crm, table: calls, rows: all}}
`, rowsPerSecond), 0o666))
}

// killAndRepeat kills a command later each time, until it comes to its end. It returns how often between said true.
func (w workplace) killAndRepeat(between func() bool, args ...string) (hits int) {
	for delay := time.Duration(0); ; delay += max(10*time.Millisecond, delay/20) { // longer steps on a slow machine
		var problems bytes.Buffer
		doomed := w.command(args...)
		doomed.Stderr = &problems
		check(doomed.Start())
		killer := time.AfterFunc(delay, func() { _ = doomed.Process.Kill() })
		if doomed.Wait() == nil {
			return hits
		} else if killer.Stop() {
			w.Fatalf("sluice %q failed by itself: %s", args, &problems)
		}
		if between() {
			hits++
		}
	}
}

func TestKill9DuringLoadReplaceAndUndo(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.deliverAt(20_000)
	w.sluice("run", writeBatch(t, 10), "--batch", "other")
	db, own := w.path("crm.db"), " WHERE audit_batch = 'b'"
	query(db, "CREATE UNIQUE INDEX picky ON calls (audit_batch, audit_row % 3990)") // which refuses the last ten of 4,000
	// The dialler sees one whole version, or none.
	halfWay := func() bool {
		const versions = "SELECT count(*) FROM (SELECT audit_load FROM calls_ready WHERE audit_batch = 'b' GROUP BY 1)"
		rows, visible := query(db, "SELECT count(*) FROM calls"+own), query(db, versions)
		if visible != "0\n" && (visible != "1\n" || rows != "3990\n" && rows != "3000\n") {
			t.Fatalf("with %s rows in the table, the view has %s versions", rows, visible)
		}
		return visible == "0\n" && rows != "0\n"
	}
	for _, step := range []struct {
		args          []string
		rows, refused int
	}{
		{[]string{"run", writeBatch(t, 4000), "--batch", "b"}, 3990, 10},
		{[]string{"run", writeBatch(t, 3000), "--batch", "b", "--replace", "--contacts", "free"}, 3000, 0},
		{[]string{"batch", "undo", "b", "--contacts", "keep"}, 0, 0},
	} {
		if step.rows == 0 { // a removal is quick, and a kill must be able to land in it on a busy machine
			w.deliverAt(2000)
		}
		if w.killAndRepeat(halfWay, step.args...) == 0 {
			t.Errorf("no kill came in the middle of %q", step.args)
		}
		if got := query(db, "SELECT count(*), count(DISTINCT audit_row) FROM calls"+own); got != fmt.Sprintln(step.rows, step.rows) {
			t.Fatalf("after %q the table has %s", step.args, got)
		}
		if step.rows > 0 {
			w.sluice("batch", "export", "b", "refused.csv", "--rows", "refused")
			if got := bytes.Count(must(os.ReadFile(w.path("refused.csv"))), []byte("UNIQUE")); got != step.refused {
				t.Errorf("after %q, %d rows are refused", step.args, got)
			}
		}
	}
	if got := query(db, "SELECT count(*) FROM calls"); got != "10\n" {
		t.Errorf("the other batch has %s rows", got)
	}
}

// until polls sink list for the one open delivery.
func (w workplace) until(reached func(stream.Delivery) bool) stream.Delivery {
	w.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		var sink stream.SinkStatus
		check(json.Unmarshal([]byte(w.sluice("sink", "list", "--json")), &sink))
		if len(sink.Deliveries) == 1 && reached(sink.Deliveries[0].Delivery) {
			return sink.Deliveries[0].Delivery
		} else if time.Since(start) > time.Minute {
			w.Fatalf("the sink is stuck at %+v", sink)
		}
	}
}

func TestCommandsSteerARunningLoad(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.deliverAt(40)
	run := w.command("run", writeBatch(t, 10_000), "--batch", "b")
	check(run.Start())
	w.until(func(d stream.Delivery) bool { return d.Loaded > 0 && d.RowsPerSecond > 0 && d.SecondsLeft > 0 })
	w.sluice("dnd", "add", "13800138000")
	w.sluice("sink", "pause", "crm")
	paused := w.until(func(d stream.Delivery) bool { return strings.HasPrefix(d.Waiting, "paused") })
	w.sluice("sink", "rate", "crm", "0")
	if got := query(w.path("crm.db"), "SELECT count(*) FROM calls"); got != fmt.Sprintln(paused.Loaded) {
		t.Errorf("the table has %s rows, and sink list says %+v", got, paused)
	}
	w.sluice("sink", "resume", "crm")
	if err := run.Wait(); err != nil || query(w.path("crm.db"), "SELECT count(*) FROM calls") != "10000\n" {
		t.Errorf("the load did not finish: %v", err)
	}
}

func TestAnUndoStopsARunningLoad(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.deliverAt(40)
	var receipt bytes.Buffer
	run := w.command("run", writeBatch(t, 10_000), "--batch", "b", "--json")
	run.Stdout = &receipt
	check(run.Start())
	w.until(func(d stream.Delivery) bool { return d.Loaded > 0 })
	w.sluice("batch", "undo", "b", "--contacts", "free")
	if err := run.Wait(); err != nil || !strings.Contains(receipt.String(), `"status":"undone"`) || query(w.path("crm.db"), "SELECT count(*) FROM calls") != "0\n" {
		t.Errorf("the run ended with %v: %s", err, &receipt)
	}
}

func TestAnOptOutAndAnErasureOvertakeARunningLoad(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.write("sluice.yaml", `{sinks: {crm: {url: "sqlite:crm.db", rows_per_second: 40}}, defaults: {phone: {country: CN}, deliver: {sink: crm, table: calls}}}`)
	w.write("a.csv", numbers(0, 5000))
	run := w.command("run", "a.csv", "--batch", "b")
	check(run.Start())
	w.until(func(d stream.Delivery) bool { return d.Loaded > 2 })
	w.sluice("dnd", "add", "13800000000", "13800004998")
	w.sluice("erase", "13800004999")
	w.sluice("sink", "pause", "crm")
	w.until(func(d stream.Delivery) bool { return strings.HasPrefix(d.Waiting, "paused") })
	w.wantIn(w.fails(0, "erase", "13800000001"), "it will be applied when the sink continues")
	_, _ = run.Process.Kill(), run.Wait()
	w.sluice("sink", "resume", "crm")
	w.sluice("sink", "rate", "crm", "0")
	w.wantIn(w.sluice("batch", "deliver", "b", "--json"), `"loaded":4997,"refused":0,"skipped":3,"rows":5000,"status":"done"`)
	w.wantIn(query(w.path("crm.db"), "SELECT count(*), min(phone), max(phone) FROM calls_ready"), "4996 13800000002 13800004997")
	w.sluice("verify")
}
