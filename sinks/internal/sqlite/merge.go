package sqlite

import (
	"context"

	"sluice/sinks/internal/target"
)

// An INTEGER PRIMARY KEY has no index. An expression in an index has no name, so it matches no column.
const findUniqueKeys = `SELECT i.name, k.name FROM pragma_index_list(?1) i, pragma_index_info(i.name) k WHERE i."unique" AND NOT i.partial
	UNION ALL SELECT '', name FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY 1`

func (c conn) UniqueKeys(ctx context.Context, table target.Name) ([][]string, error) {
	rows, err := c.Query(ctx, findUniqueKeys, table.Table)
	return target.GroupKeys(rows), err
}

func (c conn) Upsert(ctx context.Context, into target.Name, columns []target.Column, keys int, rows []target.Row) (int64, error) {
	return c.execEach(ctx, insertInto(into, columns)+target.OnConflict(columns, keys), columns, rows)
}

func (c conn) Delete(ctx context.Context, from target.Name, key []target.Column, rows []target.Row) error {
	matches := target.Join(key, " AND ", func(_ int, name string) string { return name + " = ?" })
	_, err := c.execEach(ctx, "DELETE FROM "+from.SQL()+" WHERE "+matches, key, rows)
	return err
}
