package oracle

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"sluice/sinks/internal/extractor"
	"sluice/sinks/internal/target"
)

func (c *conn) Tables(ctx context.Context, schema string) (names []target.Name, _ error) {
	schema = cmp.Or(schema, c.schema)
	rows, err := c.Query(ctx, "SELECT owner, table_name FROM all_tables WHERE owner IN (:1, :2) AND dropped = 'NO'", schema, strings.ToUpper(schema))
	for _, row := range rows {
		names = append(names, target.Name{Schema: row[0], Table: row[1]})
	}
	return names, err
}

// Freeze only chooses an SCN, so it writes nothing. A user's query is a single statement, and needs no SCN.
func (c *conn) Freeze(ctx context.Context, tables []target.Table, others []extractor.Conn) ([]extractor.Conn, error) {
	all := append([]extractor.Conn{c}, others...)
	if len(tables) == 0 {
		return all, nil
	}
	rows, err := c.Query(ctx, "SELECT current_scn FROM v$database")
	if codeOf(err) == noSuchTable {
		return nil, target.Errorf(target.Fatal, "the user cannot read v$database, which has the SCN: have a DBA grant SELECT on SYS.V_$DATABASE, or use --query")
	} else if err != nil {
		return nil, err
	}
	for _, each := range all {
		each.(*conn).asOf = " AS OF SCN " + rows[0][0]
	}
	return all, nil
}

// Ranges samples one block in a thousand for its bounds. Unlike DBA_EXTENTS, that needs no grant.
// Unlike DBMS_PARALLEL_EXECUTE, it works on a standby.
func (c *conn) Ranges(ctx context.Context, table target.Name) ([]string, error) {
	heap, err := c.Query(ctx, "SELECT table_name FROM all_tables WHERE owner = :1 AND table_name = :2 AND iot_type IS NULL AND external = 'NO'", table.Schema, table.Table)
	if err != nil || len(heap) == 0 {
		return nil, err
	}
	// The first 15 characters of a ROWID name its block. Only the server knows their order.
	rows, err := c.Query(ctx, "SELECT ROWIDTOCHAR(first_rowid) FROM (SELECT MIN(ROWID) AS first_rowid FROM "+table.SQL()+
		" SAMPLE BLOCK (0.1) SEED (1) GROUP BY SUBSTR(ROWIDTOCHAR(ROWID), 1, 15)) ORDER BY first_rowid")
	var bounds []string
	for _, row := range rows {
		bounds = append(bounds, "CHARTOROWID("+target.Literal(row[0])+")")
	}
	return extractor.Between("ROWID", bounds), err
}

// declaredAs maps go-ora's type names to the catalogue's. go-ora does not report a timestamp's scale.
var declaredAs = map[string]string{
	"NUMBER": "NUMBER", "DATE": "DATE", "IBFloat": "BINARY_FLOAT", "IBDouble": "BINARY_DOUBLE",
	"RAW": "RAW", "LongRaw": "RAW", "LongVarRaw": "RAW", "OCIBlobLocator": "BLOB",
	"TIMESTAMP": "TIMESTAMP", "TimeStampDTY": "TIMESTAMP",
	"TIMESTAMPTZ": "TIME ZONE", "TimeStampTZ_DTY": "TIME ZONE", "TimeStampeLTZ": "TIME ZONE", "TimeStampLTZ_DTY": "TIME ZONE",
}

func (c *conn) Columns(ctx context.Context, q extractor.Query) (columns []target.Column, _ error) {
	ctx, answered := c.guard(ctx)
	defer answered()
	q.Range = "1 = 0"
	described, err := c.sql.ColumnTypes(ctx, q.Select("*", ""))
	for _, d := range described {
		declared, precision, scale := declaredAs[d.DatabaseTypeName()], "", "6"
		if digits, after, _ := d.DecimalSize(); declared == "NUMBER" && after <= digits { // a scale of 255 stands for none
			precision, scale = strconv.FormatInt(digits, 10), strconv.FormatInt(after, 10)
		} else if declared == "NUMBER" || declared == "DATE" {
			scale = ""
		}
		column := c.column([]string{d.Name(), declared, "", precision, scale, "", "", "", ""})
		if at := slices.IndexFunc(q.Table.Columns, func(known target.Column) bool { return known.Name == d.Name() }); at >= 0 {
			column = q.Table.Columns[at]
		}
		if column.Kind == target.Decimal && column.Scale == 0 && column.Precision > 0 && column.Precision <= 18 {
			column.Type = target.Type{Kind: target.Integer, Bits: 64}
		}
		columns = append(columns, column)
	}
	return columns, err
}

// Read lets the server convert times to UTC, because go-ora labels zones wrongly.
func (c *conn) Read(ctx context.Context, q extractor.Query, into *extractor.Builder) error {
	ctx, answered := c.guard(ctx)
	defer answered()
	return into.ReadSQL(ctx, c.sql.Runner(), q.Select(into.List(func(column target.Column) string {
		if strings.HasSuffix(column.Declared, "TIME ZONE") {
			return "SYS_EXTRACT_UTC(%s)"
		}
		return "%s"
	}), c.asOf))
}

func (*conn) LostSnapshot(err error) bool { return slices.Contains(snapshotCodes, codeOf(err)) }
