package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"sluice/sinks/internal/target"
)

// Dialect implements [target.Dialect].
type Dialect struct{}

// Traits implements [target.Dialect].
func (Dialect) Traits() target.Traits {
	return target.Traits{
		Name: "PostgreSQL", Bind: "$%d", True: "TRUE", False: "FALSE", Probe: "SELECT 1", DayText: "TO_CHAR(%s, 'YYYY-MM-DD')", PartitionBy: " PARTITION BY LIST (%s)",
		UTCText: "TO_CHAR(%s AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS')", Limit: " LIMIT %d",
		// A standby's sender has no database, and autovacuum no user. Only a role that may see a session's state can leave out a forgotten transaction.
		Sessions: " FROM pg_stat_get_activity(NULL) WHERE COALESCE(backend_xid, backend_xmin) IS NOT NULL" +
			" AND datid IS NOT NULL AND usesysid IS NOT NULL AND pid <> pg_backend_pid() AND application_name NOT LIKE 'sluice%'" +
			" AND (state = 'active' OR state_change > now() - interval '1s') IS NOT FALSE",
		SessionsGrant: "EXECUTE ON FUNCTION pg_stat_get_activity",
		// The statistics lack a new load, so the planner would expect one row, and read the ledger again for each row.
		// With the id in a subquery it expects an average load. The range lowers that estimate, so that it still uses the index.
		MatchLoad: "%[1]s = (SELECT %[2]s::varchar) AND %[1]s BETWEEN (SELECT %[2]s::varchar) AND (SELECT %[2]s::varchar)",
	}
}

// Identify implements [target.Dialect].
func (Dialect) Identify(url string) (string, error) {
	c, err := parseURL(url)
	if err != nil {
		return "", err
	}
	return "postgres://" + net.JoinHostPort(strings.ToLower(c.Host), strconv.Itoa(int(c.Port))) + "/" + cmp.Or(c.Database, c.User), nil
}

// Spell keeps the letter case.
func (Dialect) Spell(name string) (string, error) {
	if len(name) > 63 {
		return "", errors.New("PostgreSQL would cut it at 63 bytes")
	}
	return name, nil
}

// Declare implements [target.Dialect].
func (Dialect) Declare(t target.Type) string {
	switch {
	case t.Kind == target.Text && t.MaxChars > 0:
		return fmt.Sprintf("varchar(%d)", t.MaxChars)
	case t.Kind == target.Decimal:
		return fmt.Sprintf("numeric(%d, %d)", t.Precision, t.Scale)
	case t.Kind == target.Integer && t.Bits == 32:
		return "integer"
	case t.Kind == target.Float && t.Bits == 32:
		return "real"
	}
	return map[target.Kind]string{
		target.Text: "text", target.Binary: "bytea", target.Integer: "bigint", target.Boolean: "boolean", target.Float: "double precision",
		target.Date: "date", target.Timestamp: "timestamp", target.Instant: "timestamptz",
	}[t.Kind]
}

// Literal quotes text so that its meaning does not depend on standard_conforming_strings.
func (Dialect) Literal(text string) string {
	if strings.Contains(text, `\`) {
		return "E" + target.Literal(strings.ReplaceAll(text, `\`, `\\`))
	}
	return target.Literal(text)
}

// Grants implements [target.Dialect].
func (Dialect) Grants(user string, table, ledger, view target.Name, layout target.Layout) []string {
	user, schema := target.Quote(user), "public"
	if table.Schema != "" {
		schema = target.Quote(table.Schema)
	}
	grants := []string{"GRANT SELECT, INSERT, UPDATE ON " + ledger.SQL() + " TO " + user, "GRANT SELECT ON " + view.SQL() + " TO " + user}
	if layout.Partitioned { // only the owner can attach a partition
		return append(grants, "GRANT USAGE, CREATE ON SCHEMA "+schema+" TO "+user, "ALTER TABLE "+table.SQL()+" OWNER TO "+user)
	}
	return append(grants, "GRANT USAGE ON SCHEMA "+schema+" TO "+user, "GRANT SELECT, INSERT, UPDATE, DELETE ON "+table.SQL()+" TO "+user)
}
