package oracle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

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
	// Oracle maps an SCN to a time to within about 3 seconds. For that long after DDL, it takes a new SCN for an older one.
	asOf, err := c.chooseSCN(ctx, tables)
	for tries := 0; codeOf(err) == definitionChanged && tries < 20; tries++ {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(500 * time.Millisecond):
		}
		asOf, err = c.chooseSCN(ctx, tables)
	}
	for _, each := range all {
		each.(*conn).asOf = asOf
	}
	return all, markAltered(err)
}

// chooseSCN returns the clause for the current SCN, if all tables can be read at it.
func (c *conn) chooseSCN(ctx context.Context, tables []target.Table) (string, error) {
	rows, err := c.Query(ctx, "SELECT current_scn FROM v$database")
	if codeOf(err) == noSuchTable {
		return "", target.Errorf(target.Fatal, "the user cannot read v$database, which has the SCN: have a DBA grant SELECT on SYS.V_$DATABASE, or use --query")
	} else if err != nil {
		return "", err
	}
	asOf := " AS OF SCN " + rows[0][0]
	for _, table := range tables {
		if _, err := c.Query(ctx, "SELECT 1 FROM "+table.SQL()+asOf+" WHERE ROWNUM = 1"); err != nil {
			return "", err
		}
	}
	return asOf, nil
}

func markAltered(err error) error {
	if slices.Contains(alteredCodes, codeOf(err)) {
		return fmt.Errorf("%w: %w", extractor.ErrAltered, err)
	}
	return err
}

// all_tables has the column external only from Oracle 12.2.
const findHeap = `SELECT t.table_name FROM all_tables t WHERE t.owner = :1 AND t.table_name = :2 AND t.iot_type IS NULL
AND NOT EXISTS (SELECT 1 FROM all_external_tables x WHERE x.owner = t.owner AND x.table_name = t.table_name)`

// Ranges samples one block in a thousand for its bounds. Unlike DBA_EXTENTS, that needs no grant.
// Unlike DBMS_PARALLEL_EXECUTE, it works on a standby.
func (c *conn) Ranges(ctx context.Context, table target.Name) ([]string, error) {
	heap, err := c.Query(ctx, findHeap, table.Schema, table.Table)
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
	err := into.ReadSQL(ctx, c.sql.Runner(), q.Select(into.List(func(column target.Column) string {
		if strings.HasSuffix(column.Declared, "TIME ZONE") {
			return "SYS_EXTRACT_UTC(%s)"
		}
		return "%s"
	}), c.asOf))
	return markAltered(err)
}

func (*conn) LostSnapshot(err error) bool { return slices.Contains(snapshotCodes, codeOf(err)) }
