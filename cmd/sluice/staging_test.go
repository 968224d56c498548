package main

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
)

func TestStagingTables(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	url, prefix := cmp.Or(os.Getenv("SLUICE_TEST_POSTGRES_URL"), "sqlite:"+w.path("province.db")), "s"+strings.ToLower(rand.Text()[:8])+"_"
	db := must(sql.Open("pgx", url))
	if path, embedded := strings.CutPrefix(url, "sqlite:"); embedded {
		db = must(sql.Open("sqlite", path+"?_pragma=busy_timeout(10000)"))
	}
	defer db.Close()
	do := func(statements ...string) {
		for _, statement := range statements {
			must(db.Exec(strings.ReplaceAll(statement, "@", prefix)))
		}
	}
	replied := func(batch, want string) {
		t.Helper()
		w.eventually("replied "+want, func() bool {
			var got string
			_ = db.QueryRow(strings.ReplaceAll(`SELECT string_agg(status || ' ' || coalesce(tag, 'rows') || ' ' || row_count || coalesce(' ' || message, ''), ', ' ORDER BY tag IS NOT NULL, tag)
				FROM @replies WHERE batch_id = '`+batch+`'`, "@", prefix)).Scan(&got) // the table comes with the first poll
			return strings.Contains(got, want)
		})
	}
	do("CREATE TABLE @stage (batch_id integer, phone text)", "INSERT INTO @stage VALUES (1, '13800000001'), (1, '13800000001'), (1, '1'), (2, '13800000002'), (3, '3'), (4, '13800000004')")
	defer do("DROP TABLE @stage", "DROP TABLE @ends", "DROP TABLE @replies")
	w.write("sluice.yaml", fmt.Sprintf(`staging: {gd: {url: %q, table: %[2]sstage, end_table: %[2]sends, reply_table: %[2]sreplies, profile: nps, poll: 50ms}}
sinks: {crm: {url: "sqlite:crm.db"}}
defaults: {phone: {country: CN}, hold_above: 0.9, deliver: {sink: crm, table: calls}}
profiles: {nps: {}, other: {}}`, url, prefix))
	s := w.serve()
	w.eventually("shown", func() bool { return strings.Contains(w.sluice("status"), "fix end_table") })

	// A batch without its end is left alone, and one with another count is refused until its reply is deleted.
	do("CREATE TABLE @ends (batch_id integer, row_count integer, batch_date date, profile text)", "INSERT INTO @ends VALUES (1, 3, '2026-07-01', NULL), (2, 2, NULL, 'other'), (3, 1, NULL, NULL)")
	replied("1", "done rows 3, done duplicate 1, done length 1")
	replied("2", "it has 1 rows, and its sender gave 2")
	replied("3", "held rows 1")
	w.wantIn(w.sluice("batch", "show", "gd-1", "--json"), `"profile":"nps","date":"2026-07-01"`)
	w.sluice("sink", "pause", "crm")
	do("INSERT INTO @stage VALUES (2, '13800000003')", "DELETE FROM @replies WHERE batch_id = '2'")
	replied("2", "delivering rows 2")

	// After a kill, open batches need their rows no more, and one whose reply was lost is a replay.
	s.kill()
	do("DELETE FROM @stage WHERE batch_id IN (2, 3)", "DELETE FROM @replies WHERE batch_id = '1'")
	w.serve()
	w.sluice("sink", "resume", "crm")
	w.sluice("batch", "undo", "gd-3")
	replied("1", "done rows 3")
	replied("2", "done rows 2")
	replied("3", "undone rows 1")
	w.wantIn(query(w.path("crm.db"), "SELECT count(*), count(DISTINCT phone) FROM calls"), "3 3")

	// An id that is used again for other rows is not taken for the first.
	do("UPDATE @stage SET phone = '13800000009' WHERE phone = '1'", "DELETE FROM @replies WHERE batch_id = '1'")
	replied("1", "was recorded with other content")
}

func TestAStagedBatchWaitsForOurFault(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	const regions = "prefix,province\n138,广东\n"
	w.write("regions.csv", regions)
	w.write("sluice.yaml", `staging: {gd: {url: "sqlite:province.db", table: stage, end_table: ends, reply_table: replies, poll: 50ms}}
profiles: {nps: {phone: {country: CN}, region: {province: province, table: regions.csv}}}`)
	w.serve()
	check(os.Remove(w.path("regions.csv")))
	db := must(sql.Open("sqlite", w.path("province.db")+"?_pragma=busy_timeout(10000)"))
	defer db.Close()
	must(db.Exec(`CREATE TABLE stage (batch_id integer, phone text, province text); CREATE TABLE ends (batch_id integer, row_count integer);
		INSERT INTO stage VALUES (1, '13800000001', '广东'), (2, '13800000001', '广东'), (3, '13800000001', '广东'); INSERT INTO ends VALUES (1, 1), (2, 1), (3, 9)`))
	w.eventually("shown", func() bool { return strings.Contains(w.sluice("status"), "for the earlier batch gd-2") })
	w.wantIn(w.sluice("status"), "to be tried again: stage: the region table cannot be read")

	// While they wait, the sender takes one batch back, and corrects another.
	must(db.Exec("DELETE FROM ends WHERE batch_id = 1; UPDATE ends SET row_count = 1"))
	w.eventually("dropped", func() bool { return !strings.Contains(w.sluice("status"), "gd/1") })
	w.write("regions.new", regions)
	check(os.Rename(w.path("regions.new"), w.path("regions.csv")))
	w.eventually("replied", func() bool {
		var got string
		_ = db.QueryRow("SELECT string_agg(batch_id || ' ' || status || ' ' || ok_count, ', ' ORDER BY batch_id) FROM replies WHERE tag IS NULL").Scan(&got)
		return got == "2 done 1, 3 done 0"
	})
}
