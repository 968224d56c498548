package oracle

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"sluice/sinks/internal/target"
)

// Each batch describes three objects, and the dictionary's views are costly. So a plain table takes only this query.
const findColumns = `SELECT c.column_name, c.data_type, c.data_length, c.data_precision, c.data_scale, c.char_length, c.char_used, c.nullable, c.default_length,
c.column_id, c.owner, c.table_name, p.partitioning_type
FROM all_tab_columns c LEFT JOIN all_part_tables p ON p.owner = c.owner AND p.table_name = c.table_name
WHERE c.owner IN (:1, :2) AND c.table_name IN (:3, :4) ORDER BY c.column_id`

const findSynonym = `SELECT owner, table_owner, table_name, db_link FROM all_synonyms WHERE owner IN (:1, :2) AND synonym_name IN (:3, :4)`

const maxSynonyms = 8 // in a chain, which may be a loop

// Describe resolves a name as Oracle does: a table or a view, or else a private synonym, or else a public one.
func (c *conn) Describe(ctx context.Context, name target.Name) (target.Table, error) {
	absent := target.Table{Name: target.Name{Schema: cmp.Or(strings.ToUpper(name.Schema), c.schema), Table: name.Table}}
	at := name
	for hops := range maxSynonyms {
		t, err := c.describe(ctx, at)
		if err != nil || t.Exists() {
			return t, err
		}
		next, err := c.follow(ctx, at)
		if err != nil || next.Table == "" && hops == 0 {
			return absent, err
		} else if next.Table == "" {
			break
		}
		at = next
	}
	return absent, target.Errorf(target.Fatal, "%s is a synonym for %s, which is no table that the user can see: have that table granted, drop the synonym, or put a schema and a dot before the name",
		name.Table, at.SQL())
}

// follow returns what a synonym stands for, or an empty name if there is no such synonym.
func (c *conn) follow(ctx context.Context, name target.Name) (target.Name, error) {
	const public = "PUBLIC"
	rows, err := c.Query(ctx, findSynonym, cmp.Or(name.Schema, c.schema), cmp.Or(strings.ToUpper(name.Schema), public), name.Table, strings.ToUpper(name.Table))
	if err != nil || len(rows) == 0 {
		return target.Name{}, err
	}
	row := rows[max(slices.IndexFunc(rows, func(row []string) bool { return row[0] != public }), 0)]
	if row[3] != "" {
		return target.Name{}, target.Errorf(target.Fatal, "%s is a synonym for a table behind the database link %s: give the URL of that database", name.Table, row[3])
	}
	return target.Name{Schema: row[1], Table: row[2]}, nil
}

func (c *conn) describe(ctx context.Context, name target.Name) (t target.Table, _ error) {
	const idAt, ownerAt, tableAt, partitioningAt = 9, 10, 11, 12
	owner := cmp.Or(name.Schema, c.schema)
	rows, err := c.Query(ctx, findColumns, owner, strings.ToUpper(owner), name.Table, strings.ToUpper(name.Table))
	if err != nil || len(rows) == 0 {
		return t, err
	}
	// The name as it was given is greater than the same in upper case.
	best := slices.MaxFunc(rows, func(a, b []string) int { return slices.Compare(a[ownerAt:tableAt+1], b[ownerAt:tableAt+1]) })
	t.Name = target.Name{Schema: best[ownerAt], Table: best[tableAt]}
	for _, row := range rows {
		if row[ownerAt] == t.Schema && row[tableAt] == t.Table {
			column := c.column(row)
			column.Invisible = row[idAt] == ""
			t.Columns = append(t.Columns, column)
		}
	}
	if best[partitioningAt] != "LIST" {
		return t, nil
	}
	err = c.describePartitions(ctx, &t)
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
