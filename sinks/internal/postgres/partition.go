package postgres

import (
	"context"
	"fmt"

	"sluice/sinks/internal/target"
)

// Stage adds a CHECK constraint, so that Publish need not scan the rows.
func (c *conn) Stage(ctx context.Context, p target.Partition) error {
	return c.alter(ctx, "CREATE TABLE IF NOT EXISTS %s (LIKE %s INCLUDING ALL, CHECK (%[3]s IS NOT NULL AND %[3]s = %s))",
		p.Staging.SQL(), p.Table.SQL(), p.Key, target.Literal(p.Load))
}

func (c *conn) Publish(ctx context.Context, p target.Partition) error {
	attached, err := c.Query(ctx, "SELECT relispartition FROM pg_class WHERE oid = $1::text::regclass", p.Staging.SQL())
	if err != nil || attached[0][0] == "t" {
		return err
	}
	return c.alter(ctx, "ALTER TABLE %s ATTACH PARTITION %s FOR VALUES IN (%s)", p.Table.SQL(), p.Staging.SQL(), target.Literal(p.Load))
}

func (c *conn) Drop(ctx context.Context, p target.Partition) error {
	return c.alter(ctx, "DROP TABLE IF EXISTS %s", p.Staging.SQL())
}

// alter needs a transaction only for its lock timeout.
func (c *conn) alter(ctx context.Context, format string, args ...any) error {
	return c.Transact(ctx, func() error {
		_, err := c.Exec(ctx, fmt.Sprintf(format, args...))
		return err
	})
}
