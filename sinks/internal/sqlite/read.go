package sqlite

import (
	"context"
	"strings"

	"sluice/sinks/internal/extractor"
	"sluice/sinks/internal/target"
)

func (c conn) Tables(ctx context.Context, _ string) (names []target.Name, _ error) {
	rows, err := c.Query(ctx, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`)
	for _, row := range rows {
		names = append(names, target.Name{Table: row[0]})
	}
	return names, err
}

// Freeze takes no write lock. SQLite cannot share a snapshot. But data_version tells each other
// connection whether anything was committed between the first connection's BEGIN and its own.
func (c conn) Freeze(ctx context.Context, _ []target.Table, others []extractor.Conn) (inSnapshot []extractor.Conn, err error) {
	version := func(c extractor.Conn, statements ...string) string {
		var rows [][]string
		for _, statement := range append(statements, "PRAGMA data_version") {
			if err == nil {
				rows, err = c.Query(ctx, statement)
			}
		}
		if err != nil {
			return ""
		}
		return rows[0][0]
	}
	var before []string
	for _, other := range others {
		before = append(before, version(other))
	}
	begin := []string{"BEGIN", "SELECT COUNT(*) FROM sqlite_schema"}
	version(c, begin...)
	if err != nil {
		return nil, err
	}
	inSnapshot = []extractor.Conn{c}
	for i, other := range others {
		if version(other, begin...) == before[i] { // also skips a connection that a waiting writer has blocked
			inSnapshot = append(inSnapshot, other)
		}
	}
	return inSnapshot, nil
}

// Ranges takes every 50,000th rowid as a bound, because rowids may have large gaps.
func (c conn) Ranges(ctx context.Context, table target.Name) ([]string, error) {
	plain, err := c.Query(ctx, `SELECT 1 FROM pragma_table_list(?1) WHERE type = 'table' AND NOT wr
		AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo(?1) WHERE lower(name) = '_rowid_')`, table.Table)
	var bounds []string
	for after := ""; err == nil && len(plain) > 0; after = " WHERE _rowid_ >= " + bounds[len(bounds)-1] {
		var next [][]string
		next, err = c.Query(ctx, "SELECT _rowid_ FROM "+table.SQL()+after+" ORDER BY _rowid_ LIMIT 1 OFFSET 50000")
		if len(next) == 0 {
			break
		}
		bounds = append(bounds, next[0][0])
	}
	return extractor.Between("_rowid_", bounds), err
}

// Columns reads times as microseconds, because a finer unit cannot reach the year 9999.
func (c conn) Columns(ctx context.Context, q extractor.Query) (columns []target.Column, _ error) {
	described, err := c.ColumnTypes(ctx, q.Select("*", "")+" LIMIT 0")
	for _, d := range described {
		column := target.Column{Name: d.Name(), Type: typeOf(d.DatabaseTypeName())}
		column.Scale = min(column.Scale, 6)
		if declared := strings.ToUpper(d.DatabaseTypeName()); column.Kind == target.Float && !strings.Contains(declared, "REAL") && !strings.Contains(declared, "FLOA") && !strings.Contains(declared, "DOUBLE") {
			column.Type = target.Type{Kind: target.Text} // a numeric column holds both integers and floats
		}
		columns = append(columns, column)
	}
	return columns, err
}

// Read selects +column, which hides the declared type. Otherwise the driver would try to parse times.
func (c conn) Read(ctx context.Context, q extractor.Query, into *extractor.Builder) error {
	return into.ReadSQL(ctx, c.Runner(), q.Select(into.List(func(target.Column) string { return "+%s" }), ""))
}

func (conn) LostSnapshot(error) bool { return false }
