package modeltest

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"
)

// A sink is a server that the engine reaches through a gate, and the test directly.
type sink struct {
	name, url string
	gate      gate
}

// A gate keeps the engine from changing a sink, until each block has had its unblock.
type gate interface {
	block()
	unblock()
}

// A target is a table or a topic. Exactly one of db and topic is set.
type target struct {
	sink, table string
	allRows     bool // it also gets the rows that are not ok
	db          *sql.DB
	ledger      string
	topic       *topicReader
}

func (t *target) String() string { return t.sink + "/" + t.table }

// A row is what the checks need of a delivered row.
type row struct {
	load   string
	person person
}

// callable returns the rows that a dialler would call. If patient is false, it may give up on a topic.
func (t *target) callable(patient bool) (_ []row, read bool) {
	if t.topic != nil {
		return t.topic.callable(patient)
	}
	return t.query(t.table + "_ready WHERE audit_ok"), true
}

// stored returns every row of a table that has a name in it.
func (t *target) stored() []row { return t.query(t.table) }

// withdrawn returns the rows of a table that fail only for an opt-out, in the loads that have not been taken back.
func (t *target) withdrawn() []row {
	return t.query(t.table + " WHERE audit_tags = 'dnd' AND audit_load NOT IN (SELECT audit_load FROM " + t.ledger + " WHERE phase = 'withdrawn')")
}

func (t *target) query(from string) (found []row) {
	rows, err := t.db.Query("SELECT audit_load, coalesce(name, '') FROM " + from)
	if err != nil && (strings.Contains(err.Error(), "no such table") || strings.Contains(err.Error(), "SQLSTATE 42P01")) {
		return nil // nothing has been loaded yet
	}
	check(err)
	defer rows.Close()
	for rows.Next() {
		var load, name string
		check(rows.Scan(&load, &name))
		if p, ok := personNamed(name); ok {
			found = append(found, row{load, p})
		}
	}
	check(rows.Err())
	return found
}

func (e *episode) addSQLite() {
	path := filepath.Join(e.folder, "dialler.db")
	db := must(sql.Open("sqlite", "file:"+path+"?_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)"))
	lock := &writeLock{conn: must(db.Conn(context.Background()))}
	e.atEnd(func() { _, _ = lock.conn.Close(), db.Close() })
	e.sinks = append(e.sinks, &sink{"sqlite", "sqlite:" + path, lock})
	e.targets = append(e.targets,
		&target{sink: "sqlite", table: "calls", db: db, ledger: "sluice_ledger"},
		&target{sink: "sqlite", table: "audited", db: db, ledger: "sluice_ledger", allRows: true})
}

// A writeLock is the gate of a SQLite file.
type writeLock struct {
	mu     sync.Mutex
	conn   *sql.Conn
	blocks int
}

func (l *writeLock) block() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blocks++; l.blocks == 1 {
		must(l.conn.ExecContext(context.Background(), "BEGIN IMMEDIATE"))
	}
}

func (l *writeLock) unblock() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blocks--; l.blocks == 0 {
		must(l.conn.ExecContext(context.Background(), "ROLLBACK"))
	}
}

func (e *episode) addPostgres(address string) {
	db, schema := must(sql.Open("pgx", address)), "model_"+strings.ToLower(rand.Text())
	must(db.Exec("CREATE SCHEMA " + schema))
	e.atEnd(func() {
		_, _ = db.Exec("DROP SCHEMA " + schema + " CASCADE")
		_ = db.Close()
	})
	through := must(url.Parse(address))
	gate := e.addProxy(net.JoinHostPort(through.Hostname(), cmp.Or(through.Port(), "5432")), false)
	through.Host = gate.address()
	e.sinks = append(e.sinks, &sink{"postgres", through.String(), gate})
	e.targets = append(e.targets, &target{sink: "postgres", table: schema + ".calls", db: db, ledger: schema + ".sluice_ledger"})
}

func (e *episode) addProxy(server string, kafka bool) *proxy {
	p := newProxy(server, kafka)
	e.proxies = append(e.proxies, p)
	e.atEnd(p.close)
	return p
}
