package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"sluice/sinks/internal/extractor"
	"sluice/sinks/internal/target"
)

func (c *conn) Tables(ctx context.Context, schema string) (names []target.Name, _ error) {
	rows, err := c.Query(ctx, `SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p') AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid) AND n.nspname <> 'pg_catalog'
		AND CASE $1::text WHEN '' THEN pg_table_is_visible(c.oid) ELSE lower(n.nspname) = lower($1) END`, schema)
	for _, row := range rows {
		names = append(names, target.Name{Schema: row[0], Table: row[1]})
	}
	return names, err
}

// lock_timeout prevents a deadlock: a reader may queue behind an ALTER TABLE that waits for another of
// our readers. The second line keeps the order of the rows the same each time, and the third their text.
const beginReading = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL lock_timeout = '30s'; SET LOCAL idle_in_transaction_session_timeout = 0;
	SET LOCAL synchronize_seqscans = off; SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL jit = off;
	SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601; SET LOCAL extra_float_digits = 3;`

// Freeze locks the tables before it takes the snapshot. A snapshot alone would lose rows to a TRUNCATE or a rewrite.
func (c *conn) Freeze(ctx context.Context, tables []target.Table, others []extractor.Conn) ([]extractor.Conn, error) {
	locks := ""
	for _, t := range tables {
		// LOCK takes no snapshot. It fails on some kinds of table, and for a user who may read only some columns.
		kind, err := c.Query(ctx, "SELECT relkind IN ('r', 'p', 'v') AND has_table_privilege(oid, 'SELECT') FROM pg_class WHERE oid = $1::text::regclass", t.SQL())
		if err != nil {
			return nil, err
		} else if kind[0][0] == "t" {
			locks += "LOCK TABLE " + t.SQL() + " IN ACCESS SHARE MODE;"
		}
	}
	if err := c.pg.Exec(ctx, beginReading+locks).Close(); err != nil {
		return nil, err
	}
	snapshot, err := c.Query(ctx, "SELECT pg_export_snapshot()")
	for i := 0; err == nil && i < len(others); i++ {
		err = others[i].(*conn).pg.Exec(ctx, beginReading+"SET TRANSACTION SNAPSHOT "+target.Literal(snapshot[0][0])+";"+locks).Close()
	}
	return append([]extractor.Conn{c}, others...), err
}

// Only PostgreSQL 14 and later can scan a range of ctid. A partitioned table's range is that of each partition.
const countPages = `SELECT max(pages), sum(pages) FROM (
	SELECT relkind, pg_relation_size(oid) / current_setting('block_size')::int AS pages FROM pg_class
	WHERE oid = $1::text::regclass OR oid IN (SELECT relid FROM pg_partition_tree($1::text::regclass))) t
HAVING bool_and(relkind IN ('r', 'm', 'p')) AND current_setting('server_version_num')::int >= 140000`

const rangePages = 1024

func (c *conn) Ranges(ctx context.Context, table target.Name) ([]string, error) {
	rows, err := c.Query(ctx, countPages, table.SQL())
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	longest, _ := strconv.ParseInt(rows[0][0], 10, 64)
	all, _ := strconv.ParseInt(rows[0][1], 10, 64)
	var bounds []string
	step := max(rangePages*longest/max(all, 1), 1)
	for page := step; page < longest; page += step {
		bounds = append(bounds, fmt.Sprintf("'(%d,0)'", page))
	}
	return extractor.Between("ctid", bounds), nil
}

func (c *conn) Columns(ctx context.Context, q extractor.Query) (columns []target.Column, _ error) {
	described, err := c.pg.Prepare(ctx, "", q.Select("*", ""), nil)
	if err != nil {
		return nil, err
	}
	for _, f := range described.Fields {
		columns = append(columns, target.Column{Name: f.Name, Type: typeOf(f.DataTypeOID, int(f.TypeModifier), false), Native: f.DataTypeOID})
	}
	return columns, nil
}

// Read asks for text and decimal columns in text format, and for all others in binary.
func (c *conn) Read(ctx context.Context, q extractor.Query, into *extractor.Builder) error {
	formats := make([]int16, len(into.Columns))
	for i, column := range into.Columns {
		if column.Kind != target.Decimal && (column.Kind != target.Text || column.Native == pgtype.TextOID || column.Native == pgtype.VarcharOID) {
			formats[i] = pgtype.BinaryFormatCode
		}
	}
	// After an error the connection is closed, which is quicker than reading the remaining rows.
	rows := c.pg.ExecParams(ctx, q.Select(into.List(func(target.Column) string { return "%s" }), ""), nil, nil, nil, formats)
	for rows.NextRow() {
		bytes := 0
		for i, value := range rows.Values() {
			switch column := &into.Columns[i]; {
			case value == nil:
				column.Null()
			case column.Kind <= target.Binary:
				column.Bytes(value)
			default:
				if err := addValue(column, value); err != nil {
					return err
				}
			}
			bytes += len(value)
		}
		if err := into.EndRow(bytes); err != nil {
			return err
		}
	}
	_, err := rows.Close()
	return err
}

var errEndless = errors.New("it is infinite, or too far in the future")

func addValue(c *extractor.Column, value []byte) error {
	var number int64
	switch {
	case c.Kind == target.Decimal:
		return c.Parse(string(value))
	case len(value) == 8:
		number = int64(binary.BigEndian.Uint64(value))
	case len(value) == 4:
		number = int64(int32(binary.BigEndian.Uint32(value)))
	case len(value) == 2:
		number = int64(int16(binary.BigEndian.Uint16(value)))
	default:
		number = int64(value[0])
	}
	switch c.Kind {
	case target.Date:
		if number == math.MinInt32 || number >= math.MaxInt32-epoch/86400 {
			return c.Inexact(errEndless)
		}
		number += epoch / 86400
	case target.Timestamp, target.Instant:
		if number == math.MinInt64 || number >= math.MaxInt64-epoch*1e6 {
			return c.Inexact(errEndless)
		}
		number += epoch * 1e6
		if c.Scale <= 3 {
			number /= 1000
		}
	}
	c.Word(uint64(number))
	return nil
}

// LostSnapshot recognises a standby's conflict with recovery, and a snapshot that is too old.
func (*conn) LostSnapshot(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (server.Code == "40001" || server.Code == "72000")
}
