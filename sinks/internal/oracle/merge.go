package oracle

import (
	"context"
	"fmt"
	"slices"

	"sluice/sinks/internal/target"
)

// A primary key or a unique constraint may rest on an index that is not unique.
const findUniqueKeys = `SELECT 'index ' || i.index_name, c.column_name
FROM all_indexes i JOIN all_ind_columns c ON c.index_owner = i.owner AND c.index_name = i.index_name
WHERE i.table_owner = :1 AND i.table_name = :2 AND i.uniqueness = 'UNIQUE' AND i.index_type NOT LIKE 'FUNCTION%'
UNION ALL SELECT 'key ' || k.constraint_name, c.column_name
FROM all_constraints k JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
WHERE k.owner = :3 AND k.table_name = :4 AND k.constraint_type IN ('P', 'U') AND k.status = 'ENABLED' ORDER BY 1`

func (c *conn) UniqueKeys(ctx context.Context, table target.Name) ([][]string, error) {
	rows, err := c.Query(ctx, findUniqueKeys, table.Schema, table.Table, table.Schema, table.Table)
	return target.GroupKeys(rows), err
}

// Upsert never sets a column of the key, which Oracle forbids (ORA-38104).
func (c *conn) Upsert(ctx context.Context, into target.Name, columns []target.Column, keys int, rows []target.Row) (int64, error) {
	values, args := bindArrays(columns, rows)
	statement := "MERGE INTO " + into.SQL() + " t USING (SELECT " + target.Join(columns, ", ", func(i int, name string) string { return values[i] + " AS " + name }) +
		" FROM dual) s\nON (" + target.Join(columns[:keys], " AND ", func(i int, name string) string { return "t." + name + " = " + asKey("s."+name, columns[i]) }) + ")"
	if keys < len(columns) {
		statement += "\nWHEN MATCHED THEN UPDATE SET " + target.Join(columns[keys:], ", ", func(_ int, name string) string { return name + " = s." + name })
	}
	statement += "\nWHEN NOT MATCHED THEN INSERT (" + target.ColumnList(columns) + ") VALUES (" + target.Join(columns, ", ", func(_ int, name string) string { return "s." + name }) + ")"
	return c.execByKey(ctx, statement, args, columns[:keys], rows)
}

func (c *conn) Delete(ctx context.Context, from target.Name, key []target.Column, rows []target.Row) error {
	values, args := bindArrays(key, rows)
	matches := target.Join(key, " AND ", func(i int, name string) string { return name + " = " + asKey(values[i], key[i]) })
	_, err := c.execByKey(ctx, "DELETE FROM "+from.SQL()+" WHERE "+matches, args, key, rows)
	return err
}

// asKey gives a value the type of its column where a comparison needs that. A padded CHAR equals
// no VARCHAR2, and a DATE that is compared with a TIMESTAMP cannot use its index.
func asKey(value string, column target.Column) string {
	if cast, found := map[string]string{"CHAR": "CHAR(2000 BYTE)", "NCHAR": "NCHAR(1000)", "DATE": "DATE"}[column.Declared]; found {
		return fmt.Sprintf("CAST(%s AS %s)", value, cast)
	}
	return value
}

// changeCodes blame a row, and no insert causes them: an update to null, and a row that another refers to.
var changeCodes = []int{1407, 2292}

func (c *conn) execByKey(ctx context.Context, statement string, args []any, key []target.Column, rows []target.Row) (int64, error) {
	for i, column := range key {
		if (column.Kind == target.Text || column.Kind == target.Binary) && slices.ContainsFunc(rows, func(r target.Row) bool { return r.Cells[i].Text == "" }) {
			return 0, target.Errorf(target.Refused, "column %s: it is empty, which in Oracle is null, and matches no key", column.Name)
		}
	}
	changed, err := c.Exec(ctx, statement, args...)
	if slices.Contains(changeCodes, codeOf(err)) {
		return 0, target.Errorf(target.Refused, "%w", err)
	}
	return changed, err
}
