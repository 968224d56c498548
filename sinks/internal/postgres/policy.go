package postgres

import (
	"context"
	"fmt"
	"strings"

	"sluice/sinks/internal/target"
)

// findRestriction returns a table and a role, if row-level security may keep rows of the relation $1 from sluice.
// A table is used as the current user, with each command that is granted. A view reads its table and its ledger, which both have the
// column $2, as its owner, unless it has security_invoker. Only a policy of "true" is sure to admit rows that do not exist yet.
const findRestriction = `WITH used AS (
	SELECT $1::oid AS relation, current_user AS who, command FROM (VALUES ('r', 'SELECT'), ('a', 'INSERT'), ('w', 'UPDATE'), ('d', 'DELETE')) c (command, privilege)
	WHERE has_table_privilege($1::oid, privilege)
	UNION SELECT d.refobjid, CASE WHEN EXISTS (SELECT FROM pg_options_to_table(v.reloptions) WHERE CASE option_name WHEN 'security_invoker' THEN option_value::boolean END)
		THEN current_user ELSE pg_get_userbyid(v.relowner) END, 'r'
	FROM pg_class v JOIN pg_rewrite w ON w.ev_class = v.oid AND w.ev_type = '1'
		JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = ('pg_rewrite'::regclass, w.oid, 'pg_class'::regclass)
		JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid) AND lower(a.attname) = $2
	WHERE v.oid = $1::oid AND v.relkind = 'v')
SELECT t.oid::regclass, r.oid::regrole FROM used JOIN pg_class t ON t.oid = relation JOIN pg_roles r ON r.rolname = who
WHERE t.relrowsecurity AND NOT (r.rolsuper OR r.rolbypassrls) AND (t.relforcerowsecurity OR NOT pg_has_role(r.oid, t.relowner, 'USAGE'))
	AND (SELECT bool_or(polpermissive AND admits) AND bool_and(polpermissive OR admits) FROM (
		SELECT polpermissive, coalesce(pg_get_expr(CASE command WHEN 'a' THEN coalesce(polwithcheck, polqual) ELSE polqual END, t.oid) = 'true', NOT polpermissive)
			AND (command <> 'w' OR coalesce(pg_get_expr(polwithcheck, t.oid) = 'true', true)) AS admits
		FROM pg_policy WHERE polrelid = t.oid AND polcmd::text IN ('*', command)
			AND EXISTS (SELECT FROM unnest(polroles) g WHERE CASE g WHEN 0 THEN true ELSE pg_has_role(r.oid, g, 'USAGE') END)) p) IS NOT TRUE
LIMIT 1`

// restriction returns [target.Table.Restricted] for the relation with this oid.
func (c *conn) restriction(ctx context.Context, oid string) (string, error) {
	found, err := c.Query(ctx, findRestriction, oid, target.LoadColumn)
	if err != nil || len(found) == 0 {
		return "", err
	}
	return fmt.Sprintf("row-level security on %s does not open every row to the role %s: exempt that role from any restrictive policy, and run CREATE POLICY %s ON %[1]s TO %[2]s USING (true)",
		found[0][0], found[0][1], target.Quote("sluice_"+strings.Trim(found[0][1], `"`))), nil
}
