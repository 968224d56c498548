package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/sinks/internal/target"
)

// shortName is the most bytes in a name before Oracle 12.2, or with COMPATIBLE below 12.2.
const shortName = 30

// hasLongNames tries one. Unlike reading COMPATIBLE, that needs no grant.
func (c *conn) hasLongNames(ctx context.Context) (bool, error) {
	_, err := c.Query(ctx, "SELECT 1 AS a_name_of_more_than_thirty_bytes FROM dual")
	if codeOf(err) == nameTooLong {
		return false, nil
	}
	return err == nil, err
}

// Lacks implements [target.Versioned].
func (c *conn) Lacks(ctx context.Context, layout target.Layout, newNames []string) (string, error) {
	var long []string
	for _, name := range newNames {
		size, err := c.charset.size(name)
		if err != nil {
			return fmt.Sprintf("the name %q cannot be used, as %v: rename it", name, err), nil
		} else if size > shortName {
			long = append(long, target.Quote(name))
		}
	}
	if len(long) == 0 && !layout.Partitioned {
		return "", nil
	}
	const server = "Oracle 12.2 with COMPATIBLE at 12.2 or above, and this server is older"
	switch isNew, err := c.hasLongNames(ctx); {
	case isNew || err != nil:
		return "", err
	case layout.Partitioned:
		return "partitioned: true needs " + server + ": use a plain table", nil
	}
	return fmt.Sprintf("a name of more than %d bytes (%s) needs %s: choose a shorter name for the table, or rename the column under shape", shortName, strings.Join(long, ", "), server), nil
}

type inspection struct {
	*conn
	findings []target.Finding
}

func (i *inspection) add(check, result, format string, args ...any) {
	i.findings = append(i.findings, target.Finding{Check: check, Result: result, Detail: fmt.Sprintf(format, args...)})
}

func (c *conn) Inspect(ctx context.Context, table target.Table, layout target.Layout, create bool) ([]target.Finding, error) {
	i := &inspection{conn: c}
	if err := i.checkServer(ctx); err != nil {
		return i.findings, err
	}
	rows, err := c.Query(ctx, "SELECT privilege FROM session_privs")
	if err != nil || table.Table == "" {
		return i.findings, err
	}
	held := slices.Concat(rows...)
	i.checkPrivileges(table, layout, create, held)
	if table.Schema != c.schema || !slices.Contains(held, "UNLIMITED TABLESPACE") {
		err = i.checkQuota(ctx, table)
	}
	if err == nil && layout.Partitioned {
		err = i.checkPartitions(ctx, table, layout)
	}
	return i.findings, err
}

func (i *inspection) checkServer(ctx context.Context) error {
	banner, err := i.Query(ctx, "SELECT banner FROM v$version WHERE banner LIKE 'Oracle%'")
	if err != nil && codeOf(err) != noSuchTable {
		return err
	}
	isNew, err := i.hasLongNames(ctx)
	if err != nil {
		return err
	}
	about := append(slices.Concat(banner...), "names of up to 128 bytes")
	if !isNew {
		about[len(about)-1] = fmt.Sprintf("names of up to %d bytes", shortName)
	}
	i.add("server", target.Passed, "%s", strings.Join(about, ", "))
	if i.charset.name == allUnicode {
		i.add("character set", target.Passed, "%s", i.charset.name)
	} else {
		i.add("character set", target.Warning, "%s: a row with a character that it lacks is refused, unless the column is NVARCHAR2", i.charset.name)
	}
	return nil
}

func (i *inspection) checkPrivileges(table target.Table, layout target.Layout, create bool, held []string) {
	var needed []string
	if layout.Partitioned {
		needed = slices.Clone(partitionPrivileges)
	}
	if create && table.Schema == i.schema {
		needed = append(needed, "CREATE TABLE", "CREATE VIEW")
	} else if create {
		needed = append(needed, "CREATE ANY TABLE", "CREATE ANY VIEW")
	}
	slices.Sort(needed)
	needed = slices.DeleteFunc(slices.Compact(needed), func(privilege string) bool { return slices.Contains(held, privilege) })
	if len(needed) > 0 {
		i.add("grants", target.Failed, "the user lacks %s", strings.Join(needed, ", "))
	}
}

const findSegment = `SELECT NVL(t.tablespace_name, p.def_tablespace_name), t.segment_created
FROM all_tables t LEFT JOIN all_part_tables p ON p.owner = t.owner AND p.table_name = t.table_name WHERE t.owner = :1 AND t.table_name = :2`

// checkQuota is needed because Oracle creates a table without a quota, and fails only at its first row.
func (i *inspection) checkQuota(ctx context.Context, table target.Table) error {
	segment, err := i.Query(ctx, findSegment, table.Schema, table.Table)
	if err != nil {
		return err
	}
	if table.Schema != i.schema { // only a DBA can read another user's quota
		if len(segment) == 0 || segment[0][1] == "NO" {
			i.add("quota", target.Warning, "the table has never had a row, and its owner's quota cannot be read: ask the DBA whether %s has one", table.Schema)
		}
		return nil
	}
	own, err := i.Query(ctx, "SELECT default_tablespace FROM user_users")
	if err != nil {
		return err
	}
	spaces := []string{own[0][0]} // new tables go there, and so do staging tables
	if len(segment) > 0 && !table.Partitioned {
		spaces = segment[0][:1]
	} else if len(segment) > 0 {
		spaces = append(spaces, segment[0][0])
	}
	for _, space := range slices.Compact(spaces) {
		if space == "" { // an index-organised table names none
			continue
		}
		hasRoom, err := i.count(ctx, "SELECT COUNT(*) FROM user_ts_quotas WHERE tablespace_name = :1 AND (max_bytes < 0 OR max_bytes > bytes)", space)
		switch {
		case err != nil:
			return err
		case hasRoom:
			i.add("quota", target.Passed, "the user has room in the tablespace %s", space)
		default:
			i.add("quota", target.Failed, "the user has no quota left in the tablespace %s: have a DBA run %s", space, grantQuota(target.Quote(i.schema), target.Quote(space)))
		}
	}
	return nil
}

func grantQuota(user, tablespace string) string {
	return "ALTER USER " + user + " QUOTA UNLIMITED ON " + tablespace
}

func (i *inspection) checkPartitions(ctx context.Context, table target.Table, layout target.Layout) error {
	if table.Schema != i.schema {
		i.add("grants", target.Failed, "for a partitioned table, log in as its owner")
	}
	licensed, err := i.Query(ctx, "SELECT value FROM v$option WHERE parameter = 'Partitioning'")
	if len(licensed) > 0 && licensed[0][0] != "TRUE" {
		i.add("grants", target.Failed, "this edition has no partitioning: leave out partitioned")
	}
	if err != nil || !table.Partitioned || layout.Parallel > 0 {
		return err
	}
	s, err := i.readShape(ctx, table.Name)
	for _, key := range s.keys {
		i.add("exchange", target.Warning, "because of the key %s, each exchange reads all of the batch's rows: while no batch is loading, run ALTER TABLE %s DROP CONSTRAINT %s KEEP INDEX",
			key, table.SQL(), target.Quote(key))
	}
	return err
}
