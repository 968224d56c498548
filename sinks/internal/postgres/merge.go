package postgres

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// ON CONFLICT can use no index that is partial, deferrable or on an expression.
const findUniqueKeys = `SELECT i.indexrelid, a.attname FROM pg_index i
JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])
WHERE i.indrelid = $1::regclass AND i.indisunique AND i.indisvalid AND i.indimmediate AND i.indpred IS NULL AND i.indexprs IS NULL ORDER BY 1`

func (c *conn) UniqueKeys(ctx context.Context, table target.Name) ([][]string, error) {
	rows, err := c.Query(ctx, findUniqueKeys, table.SQL())
	return target.GroupKeys(rows), err
}

// cardinalityViolation says that two rows of one statement have keys that the table takes as equal.
const cardinalityViolation = "21000"

func (c *conn) Upsert(ctx context.Context, into target.Name, columns []target.Column, keys int, rows []target.Row) (int64, error) {
	query, arrays := c.unnest(columns, rows)
	written, err := c.Exec(ctx, "INSERT INTO "+into.SQL()+" AS t ("+target.ColumnList(columns)+") OVERRIDING SYSTEM VALUE "+query+target.OnConflict(columns, keys), arrays...)
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && server.Code == cardinalityViolation {
		return 0, target.Errorf(target.Refused, "%w", err) // smaller chunks part them
	}
	return written, err
}

func (c *conn) Delete(ctx context.Context, from target.Name, key []target.Column, rows []target.Row) error {
	query, arrays := c.unnest(key, rows)
	_, err := c.Exec(ctx, "DELETE FROM "+from.SQL()+" WHERE ("+target.ColumnList(key)+") IN ("+query+")", arrays...)
	return err
}

// unnest returns a query that gives the rows, and its arguments, which are an array for each column.
// COPY would need a temporary table, which is session state.
func (c *conn) unnest(columns []target.Column, rows []target.Row) (query string, arrays []any) {
	for i, column := range columns {
		arrays = append(arrays, textArray(rows, i, column.Type))
	}
	values := target.Join(columns, ", ", func(i int, name string) string {
		if base, known := c.types.TypeForOID(columns[i].Native); known { // without its length, to which a cast would cut a value
			return name + "::" + target.Quote(base.Name)
		}
		return name + "::" + columns[i].Declared
	})
	parameters := target.Join(columns, ", ", func(i int, _ string) string { return fmt.Sprintf("$%d::text[]", i+1) })
	return "SELECT " + values + " FROM unnest(" + parameters + ") u (" + target.ColumnList(columns) + ")", arrays
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func textArray(rows []target.Row, column int, t target.Type) string {
	var array strings.Builder
	separator := "{"
	for i := range rows {
		array.WriteString(separator)
		separator = ","
		cell := rows[i].Cells[column]
		if cell.Null {
			array.WriteString("NULL")
			continue
		}
		array.WriteByte('"')
		if t.Kind == target.Binary {
			array.WriteString(`\\x` + hex.EncodeToString([]byte(cell.Text)))
		} else {
			array.WriteString(arrayEscapes.Replace(cells.Format(cell, t)))
		}
		array.WriteByte('"')
	}
	array.WriteByte('}')
	return array.String()
}
