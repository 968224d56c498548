package extractor

import (
	"context"
	"errors"
	"strings"

	"sluice/sinks/internal/target"
)

// A Conn is the connection of a database whose tables can be read.
type Conn interface {
	target.Conn
	// Tables returns the tables of a schema, or of the user's default schema, without views and partitions.
	Tables(ctx context.Context, schema string) ([]target.Name, error)
	// Freeze takes a snapshot of the tables, and shares it with as many of the others as it can, until
	// they are closed. It returns the connections that see the snapshot. Call it before the methods below.
	Freeze(ctx context.Context, tables []target.Table, others []Conn) ([]Conn, error)
	// Ranges returns conditions that split a table into parts of a few megabytes, in storage order. Each
	// row meets exactly one. It returns nil if there is no cheap way to split the table.
	Ranges(ctx context.Context, table target.Name) ([]string, error)
	// Columns returns the columns of a query's result, and reads no rows.
	Columns(ctx context.Context, q Query) ([]target.Column, error)
	// Read adds a query's rows to a builder. The builder's columns say what to select, and in which types.
	Read(ctx context.Context, q Query, into *Builder) error
	// LostSnapshot reports whether an error means that the snapshot can no longer be read.
	LostSnapshot(err error) bool
}

// ErrAltered means that a snapshot was lost to DDL, which no setting of the database prevents.
var ErrAltered = errors.New("a table was altered, moved or truncated")

// A Query is a table or else a statement, with conditions that may be empty.
type Query struct {
	Table        target.Table
	Statement    string
	Where, Range string
}

// Select returns the query's SQL, with asOf after the table's name. A newline follows the user's SQL, which may end in a comment.
func (q Query) Select(list, asOf string) string {
	from := q.Table.SQL() + asOf
	if q.Statement != "" {
		from = "(" + strings.TrimRight(q.Statement, "; \t\r\n") + "\n) q"
	}
	var conditions []string
	if q.Range != "" {
		conditions = append(conditions, q.Range)
	}
	if q.Where != "" {
		conditions = append(conditions, "("+q.Where+"\n)")
	}
	if conditions == nil {
		return "SELECT " + list + " FROM " + from
	}
	return "SELECT " + list + " FROM " + from + " WHERE " + strings.Join(conditions, " AND ")
}

// Between returns the conditions that split a column at the ascending bounds. The first and last
// ranges are open-ended, so every row is covered whatever the bounds are.
func Between(column string, bounds []string) (ranges []string) {
	if len(bounds) == 0 {
		return nil
	}
	ranges = []string{column + " < " + bounds[0]}
	for i, bound := range bounds[1:] {
		ranges = append(ranges, column+" >= "+bounds[i]+" AND "+column+" < "+bound)
	}
	return append(ranges, column+" >= "+bounds[len(bounds)-1])
}
