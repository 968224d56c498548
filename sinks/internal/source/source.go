// Package source is the contract between an extraction and a database's dialect.
package source

import (
	"context"
	"strings"

	"sluice/sinks/internal/target"
)

// A Conn is the connection of a database whose tables can be read.
type Conn interface {
	target.Conn
	// Tables returns those of a schema, or of the user's own, without views and partitions.
	Tables(ctx context.Context, schema string) ([]target.Name, error)
	// Freeze has this connection, and as many of the others as it can, see the tables as they are
	// at one moment, until they are closed. It returns those that do, and comes before all below.
	Freeze(ctx context.Context, tables []target.Table, others []Conn) ([]Conn, error)
	// Ranges returns conditions of which each row of a table meets exactly one, in the order in which
	// the rows are stored. Each should hold a few megabytes. It returns nil if it knows no cheap ones.
	Ranges(ctx context.Context, table target.Name) ([]string, error)
	// Columns returns those of a query's result, and reads no row.
	Columns(ctx context.Context, q Query) ([]target.Column, error)
	// Read gives the rows of a query to a builder, whose columns say which to select, and as what.
	Read(ctx context.Context, q Query, into *Builder) error
	// LostSnapshot reports whether an error means that the moment can no longer be seen.
	LostSnapshot(err error) bool
}

// A Query is a table or else a statement, with conditions that may be empty.
type Query struct {
	Table        target.Table
	Statement    string
	Where, Range string
}

// Select returns the query's SQL. asOf follows a table's name. A line ends after the user's text, in case that ends in a comment.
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

// Between returns the ranges that some ascending bounds cut a column into.
// The outer two are open, so no row depends on the bounds being well chosen.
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
