package target

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
)

// A SQLConn is the part of a [Conn] that database/sql can supply. It holds one connection and bypasses
// the pool, because the pool may run a statement twice, and reuses broken connections.
type SQLConn struct {
	pool *sql.DB
	conn *sql.Conn
	tx   *sql.Tx
}

// A Runner is a connection, or its open transaction.
type Runner interface {
	ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, statement string, args ...any) (*sql.Rows, error)
	PrepareContext(ctx context.Context, statement string) (*sql.Stmt, error)
}

// OpenSQL takes one connection of a new pool, and owns the pool.
func OpenSQL(ctx context.Context, pool *sql.DB) (*SQLConn, error) {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &SQLConn{pool: pool, conn: conn}, nil
}

// Runner returns the open transaction, or else the connection.
func (c *SQLConn) Runner() Runner {
	if c.tx != nil {
		return c.tx
	}
	return c.conn
}

// Exec implements [Conn].
func (c *SQLConn) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := c.Runner().ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Query implements [Conn].
func (c *SQLConn) Query(ctx context.Context, statement string, args ...any) (all [][]string, err error) {
	rows, err := c.Runner().QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values := make([]any, len(names))
	for i := range values {
		values[i] = new(sql.NullString)
	}
	for rows.Next() {
		if err := rows.Scan(values...); err != nil {
			return nil, err
		}
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = value.(*sql.NullString).String
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// ColumnTypes returns the column types of a query. The query should return no rows.
func (c *SQLConn) ColumnTypes(ctx context.Context, statement string) ([]*sql.ColumnType, error) {
	rows, err := c.Runner().QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	return types, errors.Join(err, rows.Err())
}

// Transact implements [Conn].
func (c *SQLConn) Transact(ctx context.Context, work func() error) (err error) {
	// With ctx itself, database/sql would roll back from a goroutine of its own.
	if c.tx, err = c.conn.BeginTx(context.WithoutCancel(ctx), nil); err != nil {
		return err
	}
	defer func() {
		// A failed rollback may have left good rows in the transaction, so the connection must go.
		if failure := c.tx.Rollback(); failure != nil && !errors.Is(failure, sql.ErrTxDone) && err != nil {
			err = Errorf(Transient, "%w (and the rollback failed)", err)
		}
		c.tx = nil
	}()
	if err := work(); err != nil {
		return err
	}
	return c.tx.Commit()
}

// Close implements [Conn].
func (c *SQLConn) Close() {
	_ = c.conn.Raw(func(any) error { return driver.ErrBadConn })
	_ = c.pool.Close()
}
