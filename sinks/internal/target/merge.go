package target

import (
	"context"
	"strings"
)

// A Merger is the [Conn] of a database that can change rows by their key.
type Merger interface {
	// UniqueKeys returns the columns of each primary key, unique constraint and unique index that Upsert can use.
	UniqueKeys(ctx context.Context, table Name) ([][]string, error)
	// Upsert and Delete are called as [Conn.Insert] is. The first keys columns are the key.
	// Upsert returns how many rows it wrote. If all columns are the key, a row that is there already need not count.
	Upsert(ctx context.Context, into Name, columns []Column, keys int, rows []Row) (int64, error)
	Delete(ctx context.Context, from Name, key []Column, rows []Row) error
}

// GroupKeys takes rows of an index's name and one of its columns, in the order of those names, and returns each index's columns.
func GroupKeys(rows [][]string) (keys [][]string) {
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			keys = append(keys, nil)
		}
		keys[len(keys)-1] = append(keys[len(keys)-1], row[1])
	}
	return keys
}

// Join joins a term for each column. term gets the column's position and its quoted name.
func Join(columns []Column, separator string, term func(i int, name string) string) string {
	terms := make([]string, len(columns))
	for i, c := range columns {
		terms[i] = term(i, Quote(c.Name))
	}
	return strings.Join(terms, separator)
}

// OnConflict returns the clause that makes an INSERT an upsert, in PostgreSQL and SQLite.
func OnConflict(columns []Column, keys int) string {
	clause := " ON CONFLICT (" + ColumnList(columns[:keys]) + ") DO "
	if keys == len(columns) {
		return clause + "NOTHING"
	}
	return clause + "UPDATE SET " + Join(columns[keys:], ", ", func(_ int, name string) string { return name + " = excluded." + name })
}
