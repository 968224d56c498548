package oracle

import (
	"context"

	"sluice/sinks/internal/target"
)

// CREATE OR REPLACE would drop the view's INSTEAD OF triggers.
const findView = `SELECT v.text, (SELECT COUNT(*) FROM session_privs WHERE privilege = 'CREATE VIEW') FROM all_views v
WHERE v.owner = :1 AND v.view_name = :2 AND NOT EXISTS (SELECT 1 FROM all_triggers t WHERE t.table_owner = v.owner AND t.table_name = v.view_name)`

// ReadView implements [target.ViewReplacer].
func (c *conn) ReadView(ctx context.Context, view target.Name) (query string, allowed bool, _ error) {
	found, err := c.Query(ctx, findView, view.Schema, view.Table)
	if err != nil || len(found) == 0 {
		return "", false, err
	}
	return found[0][0], view.Schema == c.schema && found[0][1] != "0", nil
}

// ReplaceView implements [target.ViewReplacer].
func (c *conn) ReplaceView(ctx context.Context, _ target.Name, statement string) error {
	_, err := c.Exec(ctx, statement)
	return err
}
