package postgres

import (
	"context"

	"sluice/sinks/internal/target"
)

// ReadView implements [target.ViewReplacer]. CREATE OR REPLACE would reset the view's options.
func (c *conn) ReadView(ctx context.Context, view target.Name) (query string, allowed bool, _ error) {
	found, err := c.Query(ctx, `SELECT pg_get_viewdef(oid), pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE')
		FROM pg_class WHERE oid = $1::text::regclass AND relkind = 'v' AND reloptions IS NULL`, view.SQL())
	if err != nil || len(found) == 0 {
		return "", false, err
	}
	return found[0][0], found[0][1] == "t", nil
}

// ReplaceView implements [target.ViewReplacer].
func (c *conn) ReplaceView(ctx context.Context, view target.Name, statement string) error {
	found, err := c.Query(ctx, "SELECT ARRAY[$1::text::regclass::oid]", view.SQL())
	if err != nil {
		return err
	}
	return c.alter(ctx, found[0][0], statement)
}
