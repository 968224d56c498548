package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
}

// invalidAuthorization is the class of SQLSTATE for a wrong password, an unknown role, or a host that is not allowed.
const invalidAuthorization = "28"

// Connect implements [target.Dialect].
func (Dialect) Connect(ctx context.Context, url string, session target.Session) (target.Conn, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, target.Errorf(target.Fatal, "the URL, or a file that it names, cannot be read")
	}
	label := cmp.Or(session.Load, "sluice")
	config.RuntimeParams["application_name"], config.RuntimeParams["client_encoding"] = label, "UTF8"
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil && needsTLS(config) && strings.Contains(err.Error(), "server refused TLS") {
		return nil, target.Errorf(target.Fatal, "%w: turn it on in the server, or change sslmode", err)
	}
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(server.Code, invalidAuthorization) {
		return nil, target.LoginError(err)
	} else if err != nil {
		return nil, err
	}
	c := &conn{pg: pg, types: pgtype.NewMap()}
	if session.Load != "" {
		// End the load's earlier sessions. If that is not allowed, the load waits until the server notices that they are dead.
		_, _ = c.Query(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE application_name = $1 AND usename = session_user AND pid <> pg_backend_pid() AND xact_start IS NOT NULL`, label)
	}
	return c, nil
}

// needsTLS reports whether TLS is required. With the default sslmode, "server refused TLS" is only the first line of another error.
func needsTLS(c *pgconn.Config) bool {
	return c.TLSConfig != nil && !slices.ContainsFunc(c.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.TLSConfig == nil })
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
		return err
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
