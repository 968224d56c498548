package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"sluice/sinks/internal/target"
)

// parseURL handles the options of pgx and pgxpool, which pgconn would send to the server. Its error does not quote the URL.
func parseURL(url string) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, errors.New("its port, an option or a certificate file is wrong: write it as postgres://USER:PASSWORD@HOST:5432/DATABASE?sslmode=require")
	}
	// These keep pgx from caching prepared statements, and a conn never does.
	for _, option := range []string{"default_query_exec_mode", "statement_cache_capacity", "description_cache_capacity"} {
		delete(config.RuntimeParams, option)
	}
	for _, option := range slices.Sorted(maps.Keys(config.RuntimeParams)) {
		if strings.HasPrefix(option, "pool_") {
			return nil, fmt.Errorf("%s is an option of pgxpool, which sluice does not use: remove it, and limit the sessions with the sink's workers", option)
		}
	}
	return config, nil
}

// Connect implements [target.Dialect].
func (Dialect) Connect(ctx context.Context, url string, session target.Session) (target.Conn, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, target.Errorf(target.Fatal, "the URL cannot be used: %w", err)
	}
	label := cmp.Or(session.Load, "sluice")
	config.RuntimeParams["application_name"], config.RuntimeParams["client_encoding"] = label, "UTF8"
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil && needsTLS(config) && strings.Contains(err.Error(), "server refused TLS") {
		return nil, target.Errorf(target.Fatal, "%w: turn it on in the server, or change sslmode", err)
	} else if err != nil {
		return nil, explain(err)
	}
	c := &conn{pg: pg, types: pgtype.NewMap(), noCopy: map[target.Name]bool{}}
	if session.Load != "" {
		// End the load's earlier sessions. If that is not allowed, the load waits until the server notices that they are dead.
		_, _ = c.Query(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE application_name = $1 AND usename = session_user AND pid <> pg_backend_pid() AND xact_start IS NOT NULL`, label)
		return c, nil
	}
	// A check would otherwise pass behind a pooler that allows no transactions.
	if err := c.Transact(ctx, func() error { return nil }); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// needsTLS reports whether TLS is required. With the default sslmode, "server refused TLS" is only the first line of another error.
func needsTLS(c *pgconn.Config) bool {
	return c.TLSConfig != nil && !slices.ContainsFunc(c.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.TLSConfig == nil })
}
