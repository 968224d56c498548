package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"sluice/sinks/internal/target"
)

// A conn keeps no prepared statement and no session setting, so it works behind a pooler.
type conn struct {
	pg     *pgconn.PgConn
	types  *pgtype.Map
	buffer []byte
	// noCopy has the described tables that need [conn.insertValues].
	noCopy map[target.Name]bool
	// awaited is what [conn.awaitHolders] last waited for, and cancels counts the tries of [conn.alterConcurrently] that took too long.
	awaited [][]string
	cancels int
}

func (c *conn) run(ctx context.Context, statement string, args []any) *pgconn.Result {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = fmt.Append([]byte{}, arg)
	}
	return c.pg.ExecParams(ctx, statement, values, nil, nil, nil).Read()
}

func (c *conn) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result := c.run(ctx, statement, args)
	return result.CommandTag.RowsAffected(), result.Err
}

func (c *conn) Query(ctx context.Context, statement string, args ...any) ([][]string, error) {
	result := c.run(ctx, statement, args)
	rows := make([][]string, len(result.Rows))
	for i, values := range result.Rows {
		for _, value := range values {
			rows[i] = append(rows[i], string(value))
		}
	}
	return rows, result.Err
}

// Live queries queue behind a statement that waits for a lock, so lock_timeout is short. Without
// backend_flush_after, the server's kernel would write half a minute of rows at once, and stall every
// commit. Commits are synchronous, because rows that a receipt reports as done must be on disk.
const begin = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '1s'; SET LOCAL backend_flush_after = '256kB';
	SELECT set_config('synchronous_commit', 'local', true) WHERE current_setting('synchronous_commit') = 'off'`

func (c *conn) Transact(ctx context.Context, work func() error) error {
	if err := c.pg.Exec(ctx, begin).Close(); err != nil {
		return explain(err)
	}
	if err := work(); err != nil {
		if c.pg.Exec(ctx, "ROLLBACK").Close() != nil {
			c.Close()
		}
		return err
	}
	return c.pg.Exec(ctx, "COMMIT").Close()
}

func (c *conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.pg.Close(ctx)
}
