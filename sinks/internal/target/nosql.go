package target

import "context"

// NoSQL implements the methods of [Conn] that an [Opener] does not need.
type NoSQL struct{}

var errNoSQL = Errorf(Fatal, "the sink does not support SQL")

// Exec implements [Conn].
func (NoSQL) Exec(context.Context, string, ...any) (int64, error) { return 0, errNoSQL }

// Query implements [Conn].
func (NoSQL) Query(context.Context, string, ...any) ([][]string, error) { return nil, errNoSQL }

// Transact implements [Conn].
func (NoSQL) Transact(context.Context, func() error) error { return errNoSQL }

// Insert implements [Conn].
func (NoSQL) Insert(context.Context, Name, []Column, []Row) (int64, error) { return 0, errNoSQL }

// Describe implements [Conn].
func (NoSQL) Describe(context.Context, Name) (Table, error) { return Table{}, errNoSQL }

// Inspect implements [Conn].
func (NoSQL) Inspect(context.Context, Table, Layout, bool) ([]Finding, error) { return nil, nil }
