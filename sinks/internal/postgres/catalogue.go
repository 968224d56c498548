package postgres

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"sluice/sinks/internal/target"
)

const findTable = `SELECT c.oid, n.nspname, c.relname,
	EXISTS (SELECT FROM pg_partitioned_table p JOIN pg_attribute a ON (a.attrelid, a.attnum) = (p.partrelid, p.partattrs[0])
		WHERE p.partrelid = c.oid AND p.partstrat = 'l' AND lower(a.attname) = $3),
	EXISTS (SELECT FROM pg_index i JOIN pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, i.indkey[0])
		WHERE i.indrelid = c.oid AND lower(a.attname) = $3),
	c.relrowsecurity OR c.relkind = 'v' AND EXISTS (SELECT FROM pg_class WHERE relrowsecurity),
	row_security_active(c.oid) OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '3'), c.relispartition
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(c.relname::text COLLATE "C") = lower($2::text COLLATE "C")
	AND CASE $1::text WHEN '' THEN pg_table_is_visible(c.oid) ELSE lower(n.nspname::text COLLATE "C") = lower($1 COLLATE "C") END
ORDER BY n.nspname::text = $1 DESC, c.relname::text = $2 DESC, c.oid LIMIT 1`

// findColumns reads attgenerated through JSON, because PostgreSQL 11 lacks that column.
const findColumns = `SELECT a.attname, format_type(a.atttypid, a.atttypmod), base.oid,
	CASE WHEN t.typtype = 'd' THEN t.typtypmod ELSE a.atttypmod END, base.typcategory IN ('S', 'E'),
	a.attnotnull, a.atthasdef OR a.attidentity <> '', to_jsonb(a) ->> 'attgenerated' <> ''
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid JOIN pg_type base ON base.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`

// findHooks returns [target.Table.InsertHooks] and DeleteHooks. DELETE is the bit 8 of tgtype, and 4 in ev_type.
// Any trigger or rule counts as the former, because an opt-out updates rows during their load.
const findHooks = `WITH hooks (inserts, deletes) AS (
	SELECT true, tgtype & 8 <> 0 FROM pg_trigger WHERE tgrelid = $1 AND NOT tgisinternal
	UNION SELECT true, ev_type = '4' FROM pg_rewrite WHERE ev_class = $1
	UNION SELECT conrelid = $1, confrelid = $1 FROM pg_constraint WHERE contype = 'f' AND $1 IN (conrelid, confrelid)
	UNION SELECT true, false FROM pg_attribute WHERE attrelid = $1 AND attidentity <> '' AND NOT attisdropped
	UNION SELECT true, true FROM pg_publication_rel WHERE prrelid = $1
	UNION SELECT true, true FROM pg_publication_tables WHERE schemaname = $2 AND tablename = $3)
SELECT bool_or(inserts), bool_or(deletes) FROM hooks`

func (c *conn) Describe(ctx context.Context, name target.Name) (target.Table, error) {
	found, err := c.Query(ctx, findTable, name.Schema, name.Table, target.LoadColumn)
	if err != nil {
		return target.Table{}, err
	} else if len(found) == 0 {
		return c.describeAbsent(ctx, name)
	}
	t := target.Table{Name: target.Name{Schema: found[0][1], Table: found[0][2]}, Partitioned: found[0][3] == "t", Indexed: found[0][4] == "t"}
	t.Attached, c.noCopy[t.Name] = found[0][7] == "t", found[0][6] == "t"
	if found[0][5] == "t" {
		if t.Restricted, err = c.restriction(ctx, found[0][0]); err != nil {
			return t, err
		}
	}
	if t.Partitioned {
		hooks, err := c.Query(ctx, findHooks, found[0][0], t.Schema, t.Table)
		if err != nil {
			return t, err
		}
		t.InsertHooks, t.DeleteHooks = hooks[0][0] == "t", hooks[0][1] == "t"
	}
	columns, err := c.Query(ctx, findColumns, found[0][0])
	for _, row := range columns {
		oid, _ := strconv.ParseUint(row[2], 10, 32)
		modifier, _ := strconv.Atoi(row[3])
		column := target.Column{Name: row[0], Declared: row[1], Native: uint32(oid), Required: row[5] == "t", Filled: row[6] == "t", Generated: row[7] == "t"}
		column.Type = typeOf(column.Native, modifier, row[4] == "t")
		if column.Kind == target.Text {
			column.Check = refuseNUL
		}
		t.Columns = append(t.Columns, column)
	}
	return t, err
}

func (c *conn) describeAbsent(ctx context.Context, name target.Name) (target.Table, error) {
	found, err := c.Query(ctx, `SELECT nspname FROM pg_namespace WHERE lower(nspname) = lower(coalesce(nullif($1::text, ''), current_schema()))
		ORDER BY nspname::text = coalesce(nullif($1, ''), current_schema()) DESC LIMIT 1`, name.Schema)
	if len(found) > 0 {
		name.Schema = found[0][0]
	}
	return target.Table{Name: name}, err
}

func refuseNUL(c target.Cell) error {
	if strings.IndexByte(c.Text, 0) >= 0 {
		return errors.New("it has a NUL character, which PostgreSQL cannot store")
	}
	return nil
}

// typeOf maps a PostgreSQL type. A modifier of -1 means no bound.
func typeOf(oid uint32, modifier int, textual bool) target.Type {
	const header = 4
	switch oid {
	case pgtype.VarcharOID, pgtype.BPCharOID:
		return target.Type{Kind: target.Text, MaxChars: max(modifier-header, 0)}
	case pgtype.NumericOID:
		bounds := max(modifier-header, 0)
		if t := (target.Type{Kind: target.Decimal, Precision: bounds >> 16, Scale: bounds & 0xffff}); t.Scale <= t.Precision {
			return t
		}
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		t := target.Type{Kind: target.Timestamp, Scale: int(min(uint(modifier), 6))}
		if oid == pgtype.TimestamptzOID {
			t.Kind = target.Instant
		}
		return t
	case pgtype.JSONOID, pgtype.JSONBOID, pgtype.UUIDOID, pgtype.TimeOID:
		textual = true
	}
	if textual {
		return target.Type{Kind: target.Text}
	}
	return map[uint32]target.Type{
		pgtype.ByteaOID: {Kind: target.Binary}, pgtype.BoolOID: {Kind: target.Boolean}, pgtype.DateOID: {Kind: target.Date},
		pgtype.Int2OID: {Kind: target.Integer, Bits: 16}, pgtype.Int4OID: {Kind: target.Integer, Bits: 32}, pgtype.Int8OID: {Kind: target.Integer, Bits: 64},
		pgtype.Float4OID: {Kind: target.Float, Bits: 32}, pgtype.Float8OID: {Kind: target.Float, Bits: 64},
	}[oid]
}

func (c *conn) Inspect(ctx context.Context, table target.Table, layout target.Layout, create bool) ([]target.Finding, error) {
	rows, err := c.Query(ctx, `SELECT current_setting('server_encoding'),
		(SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = $1),
		(SELECT pg_has_role(relowner, 'USAGE') FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2)`,
		table.Schema, table.Table)
	if err != nil {
		return nil, err
	}
	findings := []target.Finding{{Check: "character set", Result: target.Passed, Detail: rows[0][0]}}
	if rows[0][0] != "UTF8" {
		findings[0].Result, findings[0].Detail = target.Warning, rows[0][0]+": a row with a character that it lacks is refused"
	}
	if (create || layout.Partitioned) && rows[0][1] != "t" {
		findings = append(findings, target.Finding{Check: "grants", Result: target.Failed, Detail: "the schema " + table.Schema + " is not there, or the user lacks CREATE on it"})
	}
	if layout.Partitioned && rows[0][2] == "f" {
		findings = append(findings, target.Finding{Check: "grants", Result: target.Failed, Detail: "only the table's owner can attach partitions"})
	}
	return findings, nil
}
