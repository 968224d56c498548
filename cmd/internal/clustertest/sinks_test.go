//go:build unix

package clustertest

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// serialAbove is the number of rows above which a batch is large.
const serialAbove = 1000

// A sink has one target, named calls.
type sink struct {
	name string
	rate int
	target
}

type target interface {
	url() string
	// rows is for when no load is running.
	rows() []row
}

// A row is in a target. It is ok if a dialler would call it.
type row struct {
	id string
	ok bool
}

func newSink(c *cluster, name string, rate int) sink {
	if *realServers {
		return sink{name, rate, newDatabase(c, c.name+"_"+name)}
	}
	return sink{name, rate, folder(c.t.TempDir())}
}

type folder string

func (f folder) url() string { return "file:" + string(f) }

func (f folder) rows() (rows []row) {
	const id, ok, batch, load, number = 0, 4, 5, 6, 7 // the columns
	withdrawn := map[string]bool{}
	for path, records := range f.read("_withdrawn/*.csv") {
		for _, r := range records {
			withdrawn[filepath.Base(path)+r[0]] = true
		}
	}
	for _, records := range f.read("*/part-*.csv") {
		for _, r := range records {
			rows = append(rows, row{r[id], r[ok] == "true" && !withdrawn[r[batch]+"."+r[load]+".csv"+r[number]]})
		}
	}
	return rows
}

// read returns the records of each file that matches, without its header.
func (f folder) read(pattern string) map[string][][]string {
	files := map[string][][]string{}
	for _, path := range must(filepath.Glob(filepath.Join(string(f), "calls", pattern))) {
		content, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		check(err)
		files[path] = must(csv.NewReader(strings.NewReader(string(content))).ReadAll())[1:]
	}
	return files
}

// A database is one of PostgreSQL's. Its table records when each row arrived, and from which node.
type database struct {
	address string
	conn    *pgx.Conn
}

func newDatabase(c *cluster, name string) *database {
	ctx, address := context.Background(), os.Getenv("SLUICE_TEST_POSTGRES_URL")
	if address == "" {
		c.t.Fatal("-real needs SLUICE_TEST_POSTGRES_URL")
	}
	server := must(pgx.Connect(ctx, address))
	must(server.Exec(ctx, "CREATE DATABASE "+name))
	own := must(url.Parse(address))
	own.Path = name
	d := &database{own.String(), must(pgx.Connect(ctx, own.String()))}
	c.t.Cleanup(func() {
		check(d.conn.Close(ctx))
		must(server.Exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)"))
		check(server.Close(ctx))
	})
	// The index is not unique, so that a repeated row shows as one.
	must(d.conn.Exec(ctx, `CREATE TABLE calls (id text, phone text, audit_phone text, audit_tags text, audit_ok boolean,
			audit_batch text, audit_load text, audit_row bigint,
			arrived timestamptz DEFAULT clock_timestamp(), node text DEFAULT current_setting('trial.node'));
		CREATE INDEX ON calls (audit_load, audit_row)`))
	return d
}

func (d *database) url() string { return d.address }

func (d *database) rows() (rows []row) {
	var r row
	found := must(d.conn.Query(context.Background(), `SELECT id, r.audit_row IS NOT NULL
		FROM calls FULL JOIN (SELECT DISTINCT audit_load, audit_row FROM calls_ready) r USING (audit_load, audit_row)`))
	must(pgx.ForEachRow(found, []any{&r.id, &r.ok}, func() error {
		rows = append(rows, r)
		return nil
	}))
	return rows
}

// number runs a query that gives one number.
func (d *database) number(query string, args ...any) (n float64) {
	check(d.conn.QueryRow(context.Background(), query, args...).Scan(&n))
	return n
}

// count returns the number of rows that meet a condition.
func (d *database) count(condition string, args ...any) int {
	return int(d.number("SELECT count(*) FROM calls WHERE "+condition, args...))
}

// awaitRows waits until a row meets the condition.
func (c *cluster) awaitRows(d *database, condition string, args ...any) {
	c.t.Helper()
	eventually(c.t, func() error {
		if d.count(condition, args...) == 0 {
			return fmt.Errorf("no row has %s %v", condition, args)
		}
		return nil
	})
}

// awaitQuiet waits until no row has arrived for two seconds, and returns the number of rows.
func (c *cluster) awaitQuiet(d *database) int {
	c.t.Helper()
	eventually(c.t, func() error {
		if d.count("arrived > $1", time.Now().Add(-2*time.Second)) > 0 {
			return errors.New("rows still arrive")
		}
		return nil
	})
	return d.count("true")
}
