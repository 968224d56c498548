package oracle

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"sluice/sinks/internal/target"
)

const findTable = `SELECT owner, object_name FROM all_objects
WHERE object_type IN ('TABLE', 'VIEW') AND owner IN (:1, :2) AND object_name IN (:3, :4) ORDER BY owner DESC, object_name DESC`

const findColumns = `SELECT column_name, data_type, data_length, data_precision, data_scale, char_length, char_used, nullable, default_length
FROM all_tab_columns WHERE owner = :1 AND table_name = :2 ORDER BY column_id`

const findPartitionKey = `SELECT k.column_name FROM all_part_tables t JOIN all_part_key_columns k ON k.owner = t.owner AND k.name = t.table_name
WHERE t.owner = :1 AND t.table_name = :2 AND t.partitioning_type = 'LIST' AND k.object_type = 'TABLE'`

func (c *conn) Describe(ctx context.Context, name target.Name) (target.Table, error) {
	// In descending order, a name with lower case comes before the same in upper case.
	owner := cmp.Or(name.Schema, c.schema)
	found, err := c.Query(ctx, findTable, owner, strings.ToUpper(owner), name.Table, strings.ToUpper(name.Table))
	if err != nil || len(found) == 0 {
		return target.Table{Name: target.Name{Schema: cmp.Or(strings.ToUpper(name.Schema), c.schema), Table: name.Table}}, err
	}
	t := target.Table{Name: target.Name{Schema: found[0][0], Table: found[0][1]}}
	columns, err := c.Query(ctx, findColumns, t.Schema, t.Table)
	if err != nil {
		return t, err
	}
	for _, row := range columns {
		t.Columns = append(t.Columns, c.column(row))
	}
	key, err := c.Query(ctx, findPartitionKey, t.Schema, t.Table)
	if err != nil {
		return t, err
	}
	t.Partitioned = len(key) == 1 && strings.EqualFold(key[0][0], target.LoadColumn)
	s, err := c.readShape(ctx, t.Name)
	t.Indexed = slices.ContainsFunc(s.indexes, func(i *index) bool { return strings.EqualFold(i.columns[0], target.Quote(target.LoadColumn)) })
	if slices.ContainsFunc(t.Columns, func(c target.Column) bool { return c.Filled }) {
		s.obstacle = "a column with a default"
	}
	if s.obstacle != "" {
		t.Unstageable = s.obstacle + ": remove it, or set publish: {parallel: 1}, which inserts the rows instead"
	}
	return t, err
}

func (c *conn) column(row []string) target.Column {
	number := func(i int) int {
		n, _ := strconv.Atoi(row[i]) // zero for a null
		return n
	}
	column := target.Column{Name: row[0], Declared: row[1], Required: row[7] == "N", Filled: number(8) > 0}
	bytes, precision, scale := number(2), number(3), number(4)
	switch declared := row[1]; {
	case declared == "VARCHAR2", declared == "CHAR", declared == "CLOB": // a CLOB's length is given as 4,000, which a bind can carry
		column.Kind, column.Check = target.Text, sizeCheck(bytes, c.charset.size, column.Required)
		if row[6] == "C" {
			column.MaxChars = number(5)
		}
	case declared == "NVARCHAR2", declared == "NCHAR":
		column.Kind, column.Native, column.Check = target.Text, national, sizeCheck(bytes, nationalSize, column.Required)
	case declared == "RAW", declared == "BLOB":
		column.Kind, column.Check = target.Binary, sizeCheck(min(bytes, 2000), binarySize, column.Required)
	case declared == "NUMBER" && row[4] == "", declared == "FLOAT" && precision == 126:
		column.Kind, column.Check = target.Decimal, checkNumber
	case declared == "NUMBER" && scale >= 0 && scale <= cmp.Or(precision, 38):
		column.Type = target.Type{Kind: target.Decimal, Precision: cmp.Or(precision, 38), Scale: scale}
	case strings.HasSuffix(declared, "TIME ZONE"):
		column.Type = target.Type{Kind: target.Instant, Scale: scale}
	case strings.HasPrefix(declared, "TIMESTAMP"), declared == "DATE": // a DATE has seconds
		column.Type = target.Type{Kind: target.Timestamp, Scale: scale}
	default:
		column.Type = map[string]target.Type{
			"BINARY_FLOAT": {Kind: target.Float, Bits: 32}, "BINARY_DOUBLE": {Kind: target.Float, Bits: 64}, "BOOLEAN": {Kind: target.Boolean},
		}[declared]
	}
	return column
}

func (c *conn) Inspect(ctx context.Context, table target.Table, layout target.Layout, create bool) ([]target.Finding, error) {
	findings := []target.Finding{{Check: "character set", Result: target.Passed, Detail: c.charset.name}}
	if c.charset.name != allUnicode {
		findings[0].Result, findings[0].Detail = target.Warning, c.charset.name+": a row with a character that it lacks is refused, unless the column is NVARCHAR2"
	}
	fail := func(detail string) {
		findings = append(findings, target.Finding{Check: "grants", Result: target.Failed, Detail: detail})
	}
	held, err := c.Query(ctx, "SELECT privilege FROM session_privs")
	if err != nil {
		return nil, err
	}
	var needed []string
	if layout.Partitioned {
		needed = slices.Clone(partitionPrivileges)
	}
	if create {
		needed = append(needed, "CREATE TABLE", "CREATE VIEW")
	}
	slices.Sort(needed)
	needed = slices.DeleteFunc(slices.Compact(needed), func(privilege string) bool { return slices.Contains(slices.Concat(held...), privilege) })
	if len(needed) > 0 {
		fail("the user lacks " + strings.Join(needed, ", "))
	}
	if !layout.Partitioned {
		return findings, nil
	}
	if table.Schema != c.schema {
		fail("for a partitioned table, log in as its owner")
	}
	licensed, err := c.Query(ctx, "SELECT value FROM v$option WHERE parameter = 'Partitioning'")
	if len(licensed) > 0 && licensed[0][0] != "TRUE" {
		fail("this edition has no partitioning: leave out partitioned")
	}
	return findings, err
}
