package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// writeLocks has a one-slot channel for each file, so that writers queue fairly. With SQLite's own
// polling for the lock, a long load would always win over a short one.
var writeLocks sync.Map

type conn struct {
	*target.SQLConn
	writeLock chan struct{}
}

// Connect implements [target.Dialect].
func (Dialect) Connect(ctx context.Context, address string, session target.Session) (target.Conn, error) {
	path := Path(address)
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return nil, target.Errorf(target.Fatal, "the folder of %s cannot be reached (%w): create it", path, errors.Unwrap(err))
	}
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_txlock=immediate&_pragma=busy_timeout(1000)&_pragma=foreign_keys(1)&_pragma=synchronous(full)&_pragma=secure_delete(on)"}
	switch _, err := os.Stat(path); {
	case session.ReadOnly && err != nil:
		return nil, target.Errorf(target.Fatal, "the file cannot be opened (%w): check its name", errors.Unwrap(err))
	case session.ReadOnly:
		file.RawQuery = "mode=ro&_pragma=busy_timeout(5000)"
	case errors.Is(err, fs.ErrNotExist):
		// With a write-ahead log, a dialler that reads never holds up a load.
		file.RawQuery += "&_pragma=journal_mode(wal)"
		if session.LookOnly {
			file.RawQuery += "&mode=memory"
		}
	}
	pool, err := sql.Open("sqlite", file.String())
	if err != nil {
		return nil, err
	}
	c, err := target.OpenSQL(ctx, pool)
	if err != nil {
		return nil, err
	}
	writeLock, _ := writeLocks.LoadOrStore(path, make(chan struct{}, 1))
	return conn{c, writeLock.(chan struct{})}, nil
}

func (c conn) Transact(ctx context.Context, work func() error) error {
	select {
	case c.writeLock <- struct{}{}:
		defer func() { <-c.writeLock }()
		return c.SQLConn.Transact(ctx, work)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c conn) Insert(ctx context.Context, into target.Name, columns []target.Column, rows []target.Row) (int64, error) {
	return c.execEach(ctx, insertInto(into, columns), columns, rows)
}

// insertInto uses OR ABORT. Otherwise a table's ON CONFLICT REPLACE could overwrite rows that others wrote.
func insertInto(table target.Name, columns []target.Column) string {
	return "INSERT OR ABORT INTO " + table.SQL() + " (" + target.ColumnList(columns) + ") VALUES (?" + strings.Repeat(", ?", len(columns)-1) + ")"
}

// execEach runs a statement with the cells of each row, and returns how many rows it changed.
func (c conn) execEach(ctx context.Context, statement string, columns []target.Column, rows []target.Row) (arrived int64, err error) {
	prepared, err := c.Runner().PrepareContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	defer prepared.Close()
	args := make([]any, len(columns))
	for _, row := range rows {
		for i, cell := range row.Cells {
			args[i] = bind(cell, columns[i].Type)
		}
		result, err := prepared.Exec(args...) // watching ctx would cost a goroutine a row
		if err != nil {
			return 0, err
		}
		changed, _ := result.RowsAffected()
		arrived += changed
	}
	return arrived, nil
}

func bind(c target.Cell, t target.Type) any {
	switch {
	case c.Null:
		return nil
	case t.Kind == target.Integer, t.Kind == target.Boolean:
		return c.Int
	case t.Kind == target.Binary:
		return []byte(c.Text)
	case t.Kind == target.Float && !math.IsNaN(c.Float()): // SQLite would store a NaN as a null
		return c.Float()
	}
	return cells.Format(c, t)
}

func (c conn) Describe(ctx context.Context, name target.Name) (target.Table, error) {
	rows, err := c.Query(ctx, `SELECT t.name, c.name, c.type, c."notnull", c.dflt_value IS NOT NULL OR c.hidden > 0 OR c.pk > 0 AND upper(c.type) = 'INTEGER',
			EXISTS (SELECT 1 FROM pragma_index_list(t.name) i, pragma_index_info(i.name) k WHERE k.seqno = 0 AND lower(k.name) = ?2)
		FROM sqlite_schema t, pragma_table_xinfo(t.name) c WHERE t.name = ?1 COLLATE NOCASE ORDER BY c.cid`, name.Table, target.LoadColumn)
	t := target.Table{Name: name}
	for _, row := range rows {
		t.Table, t.Indexed = row[0], row[5] == "1"
		t.Columns = append(t.Columns, target.Column{Name: row[1], Type: typeOf(row[2]), Declared: row[2], Required: row[3] == "1", Filled: row[4] == "1"})
	}
	return t, err
}

func (c conn) Inspect(ctx context.Context, _ target.Table, _ target.Layout, _ bool) ([]target.Finding, error) {
	rows, err := c.Query(ctx, "PRAGMA encoding")
	if err != nil {
		return nil, err
	}
	return []target.Finding{{Check: "character set", Result: target.Passed, Detail: rows[0][0]}}, nil
}
