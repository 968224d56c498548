package main

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	goora "github.com/sijms/go-ora/v2"
)

// A batch comes from staging tables and goes to a table, all through go-ora.
func TestOraclesProtocol(t *testing.T) {
	t.Parallel()
	url := os.Getenv("SLUICE_TEST_SEERDB_URL")
	if url == "" {
		t.Skip("set SLUICE_TEST_SEERDB_URL to the server of .ci/oracle.sh")
	}
	w, prefix := newWorkplace(t), "s"+strings.ToLower(rand.Text()[:8])+"_"
	db := sql.OpenDB(goora.NewConnector(url))
	defer db.Close()
	value := func(query string) (got string) {
		_ = db.QueryRow(strings.ReplaceAll(query, "@", prefix)).Scan(&got) // a table may be yet to come
		return got
	}
	for _, statement := range []string{
		"CREATE TABLE @stage (batch_id NUMBER(9), phone VARCHAR2(20), name VARCHAR2(20))", "CREATE TABLE @ends (batch_id NUMBER(9), row_count NUMBER(9))",
		"INSERT INTO @stage VALUES (1, '13800000001', '张三')", "INSERT INTO @stage VALUES (1, '13800000002', '李四')", "INSERT INTO @stage VALUES (1, '1', NULL)",
		"INSERT INTO @ends VALUES (1, 3)",
	} {
		must(db.Exec(strings.ReplaceAll(statement, "@", prefix)))
	}
	w.write("sluice.yaml", fmt.Sprintf(`staging: {gd: {url: %[1]q, table: %[2]sstage, end_table: %[2]sends, reply_table: %[2]sreplies, poll: 1s}}
sinks: {crm: {url: %[1]q, health: false}}
profiles: {nps: {phone: {country: CN}, deliver: {sink: crm, table: %[2]scalls, types: {name: "varchar2(8)"}}}}`, url, prefix))
	w.serve()
	w.eventually("replied", func() bool { return value("SELECT status || ok_count FROM @replies WHERE tag IS NULL") == "done2" })
	w.wantIn(w.sluice("dnd", "add", "13800000001"), "rows withdrawn  1")
	w.wantIn(value("SELECT COUNT(*) || MAX(name) FROM @calls_ready"), "1李四")
	w.wantIn(value("SELECT char_length FROM all_tab_columns WHERE table_name = UPPER('@calls') AND column_name = 'NAME'"), "8")
	w.sluice("verify")
}
