package stream_test

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"sluice/sinks"
	"sluice/stream"
)

type customer struct {
	Shop   string   `parquet:"shop,dict"`
	ID     int64    `parquet:"id"`
	Note   *string  `parquet:"note,optional"`
	Amount *float64 `parquet:"amount,optional"`
	Flag   *bool    `parquet:"flag,optional"`
}

const createCustomers = "CREATE TABLE customers (shop TEXT, id INTEGER, note TEXT, amount REAL, flag BOOLEAN, PRIMARY KEY (shop, id))"

// someCustomers draws from few keys, so that two draws have inserts, updates, deletes and equal rows between them.
func someCustomers(pick func(int) int, notes []string) (rows []customer) {
	for i := range 40 {
		if pick(4) > 0 {
			rows = append(rows, customer{[]string{"a", "@b", "007"}[i%3], int64(i/3) - 2, orNull(pick, notes...), orNull(pick, 0.1, -2e300), orNull(pick, true, false)})
		}
	}
	return rows
}

func readCustomers(db *sql.DB) (rows []customer) {
	found := must(db.Query("SELECT shop, id, note, amount, flag FROM customers"))
	defer found.Close()
	for found.Next() {
		var c customer
		check(found.Scan(&c.Shop, &c.ID, &c.Note, &c.Amount, &c.Flag))
		rows = append(rows, c)
	}
	check(found.Err())
	return rows
}

func byKey(rows []customer) string {
	all := map[string]string{}
	for _, c := range rows {
		all[fmt.Sprint(c.Shop, "/", c.ID)] = fmt.Sprintf("%q", []string{shown(c.Note), shown(c.Amount), shown(c.Flag)})
	}
	return fmt.Sprint(all)
}

func (r *rig) openCustomers(t *testing.T) (*sql.DB, stream.ApplyOptions) {
	db := must(sql.Open("sqlite", r.path("own.db")+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)"))
	t.Cleanup(func() { check(db.Close()) })
	must(db.Exec(createCustomers))
	return db, stream.ApplyOptions{Sink: "sqlite:" + r.path("own.db"), Table: "customers", Key: []string{"shop", "id"}}
}

func TestATablePlusItsDiffIsTheNewTable(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	db, options := r.openCustomers(t)
	var before []customer
	pick := rand.New(rand.NewPCG(18, 1)).IntN
	for _, name := range []string{"d.parquet", "d.csv", "d.tsv.gz", "d.xlsx", "d.json", "d.jsonl", "d.arrow", "d.hive", "raw.csv"} {
		notes, writing, o := []string{"", " x ", "=1+1", "'quoted", "长,\"", "null"}, stream.Writing{}, options
		switch name {
		case "raw.csv":
			notes, writing.Raw, o.Raw = append(notes, "'=1", "a\nb"), true, true
		case "d.hive":
			o.Input.Columns = []string{"shop", "id", "note", "amount", "flag", "change"}
		case "d.xlsx":
			notes = notes[1:] // a sheet has no empty text
		default:
			notes = append(notes, `\N`, "a\nb")
		}
		for round := range 3 {
			after := someCustomers(pick, notes)
			if round == 2 && !strings.Contains(name, "json") && name != "d.hive" { // those would have no header
				after = before // an empty diff
			} else if name == "d.hive" && round == 0 { // it could not hold the deleted rows
				before = nil
				must(db.Exec("DELETE FROM customers"))
			}
			files := [2]stream.Arrival{{Name: r.write("old.parquet", asParquet(before))}, {Name: r.write("new.parquet", asParquet(after))}}
			d := must(stream.Diff(t.Context(), files, r.path(name), stream.DiffOptions{Key: o.Key, FileOptions: stream.FileOptions{Limits: r.settings.Limits}}, writing))
			a, err := r.Apply(t.Context(), stream.Arrival{Name: r.path(name)}, o)
			if err != nil || a.Status != stream.ApplyDone || a.Applied != d.Rows || [3]int{a.Inserts, a.Updates, a.Deletes} != [3]int{d.Inserted, d.Updated, d.Deleted} {
				t.Fatalf("%s of %+v gave %+v, %v", name, d, a, err)
			}
			if got := byKey(readCustomers(db)); got != byKey(after) {
				t.Fatalf("after %s, the table has\n%s\nand should have\n%s", name, got, byKey(after))
			}
			before = after
		}
	}
}

func TestADiffQueuesInItsSinksLane(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	db, options := r.openCustomers(t)
	sink := sinks.DefaultSettings()
	sink.URL, sink.SerialAbove, sink.RowsPerSecond = options.Sink, 0, 1
	r.settings.Sinks = map[string]sinks.Settings{"crm": sink}
	r.Engine = must(r.With(r.settings))
	list, changes := "phone\n", "shop,id,change\n"
	for i := range 500 {
		list, changes = list+fmt.Sprintln(13800138000+i), changes+fmt.Sprintf("a,%d,insert\n", i)
	}
	run := as("plain", "june")
	run.Sink, run.Table = "crm", "calls"
	must(r.Submit(t.Context(), stream.Arrival{Name: r.write("list.csv", list)}, run, nil).Wait())

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	ended := make(chan error, 1)
	go func() {
		_, err := r.Apply(ctx, stream.Arrival{Name: r.write("d.csv", changes)}, options)
		ended <- err
	}()
	for waiting := ""; !strings.Contains(waiting, "queued behind batch june"); check(stream.Sleep(ctx, time.Millisecond)) {
		for _, d := range must(r.Sinks())[0].Diffs {
			waiting = d.Waiting
		}
	}
	must(r.SetRate("crm", new(0)))
	if err := <-ended; err != nil || len(readCustomers(db)) != 500 {
		t.Errorf("it ended with %v", err)
	}
}

func TestAClusterRefusesADiff(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	r.settings.Clustered = true
	node := must(stream.NewEngine(r.store, r.settings, time.Now))
	defer node.Close()
	_, err := node.Apply(t.Context(), stream.Arrival{Name: "d.csv"}, stream.ApplyOptions{Sink: "crm", Table: "t", Key: []string{"id"}})
	wantError(t, err, "a cluster cannot")
}
