package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/sinks/internal/target"
)

// A shape is what a staging table must share with its table for a partition exchange.
type shape struct {
	listedBy    []string // the columns of the table's partitions
	hash        string   // partitions a staging table as a partition is subpartitioned, or is empty
	keys        []string // the names of the primary key and the unique constraints
	indexes     []*index
	constraints []string
	obstacle    string // what cannot be shared
}

type index struct {
	name, kind string // kind is what precedes INDEX
	local      bool
	columns    []string // quoted
}

const findIndexes = `SELECT i.index_name, i.index_type, i.uniqueness, p.locality, c.column_name
FROM all_indexes i JOIN all_ind_columns c ON c.index_owner = i.owner AND c.index_name = i.index_name
LEFT JOIN all_part_indexes p ON p.owner = i.owner AND p.index_name = i.index_name
WHERE i.table_owner = :1 AND i.table_name = :2 ORDER BY i.index_name, c.column_position`

// search_condition_vc came with Oracle 12.1, so only partitioned tables are asked for it.
const findConstraints = `SELECT constraint_type, index_name, search_condition_vc, constraint_name FROM all_constraints
WHERE owner = :1 AND table_name = :2 AND status = 'ENABLED' ORDER BY constraint_name`

const findPartitionKeys = `SELECT k.column_name, s.column_name, t.subpartitioning_type, t.def_subpartition_count
FROM all_part_tables t JOIN all_part_key_columns k ON k.owner = t.owner AND k.name = t.table_name AND k.object_type = 'TABLE'
LEFT JOIN all_subpart_key_columns s ON s.owner = t.owner AND s.name = t.table_name AND s.object_type = 'TABLE'
WHERE t.owner = :1 AND t.table_name = :2 ORDER BY k.column_position, s.column_position`

// describePartitions completes a table that is partitioned by a list.
func (c *conn) describePartitions(ctx context.Context, t *target.Table) error {
	if !slices.ContainsFunc(t.Columns, func(c target.Column) bool { return strings.EqualFold(c.Name, target.LoadColumn) }) {
		return nil
	}
	s, err := c.readShape(ctx, t.Name)
	if codeOf(err) == noSuchColumn { // Oracle 11.2, where [conn.Lacks] refuses the layout
		err = nil
	}
	t.Partitioned = len(s.listedBy) == 1 && strings.EqualFold(s.listedBy[0], target.LoadColumn)
	if slices.ContainsFunc(t.Columns, func(c target.Column) bool { return c.Filled }) {
		s.obstacle = "a column with a default"
	}
	if s.obstacle != "" {
		t.Unstageable = s.obstacle + ": remove it, or set publish: {parallel: 1}, which inserts the rows instead"
	}
	return err
}

func (s *shape) addPartitionKeys(rows [][]string) {
	var hashedBy []string
	for _, row := range rows {
		s.listedBy, hashedBy = append(s.listedBy, row[0]), append(hashedBy, target.Quote(row[1]))
		if kind := row[2]; kind == "HASH" {
			s.hash = fmt.Sprintf(" PARTITION BY HASH (%s) PARTITIONS %s", strings.Join(hashedBy, ", "), row[3])
		} else if kind != "NONE" {
			s.obstacle = "subpartitions by " + strings.ToLower(kind)
		}
	}
	s.listedBy = slices.Compact(s.listedBy)
}

func (c *conn) readShape(ctx context.Context, table target.Name) (s shape, err error) {
	rows, err := c.Query(ctx, findPartitionKeys, table.Schema, table.Table)
	if err != nil {
		return s, err
	}
	s.addPartitionKeys(rows)
	rows, err = c.Query(ctx, findIndexes, table.Schema, table.Table)
	if err != nil {
		return s, err
	}
	for _, row := range rows {
		if len(s.indexes) == 0 || s.indexes[len(s.indexes)-1].name != row[0] {
			s.addIndex(row[0], row[1], row[2] == "UNIQUE", row[3] == "LOCAL")
		}
		last := s.indexes[len(s.indexes)-1]
		last.columns = append(last.columns, target.Quote(row[4]))
	}
	rows, err = c.Query(ctx, findConstraints, table.Schema, table.Table)
	for _, row := range rows {
		s.addConstraint(row[0], row[1], row[2])
		if row[0] == "P" || row[0] == "U" {
			s.keys = append(s.keys, row[3])
		}
	}
	return s, err
}

func (s *shape) addIndex(name, kind string, unique, local bool) {
	i := &index{name: name, local: local}
	switch {
	case kind == "BITMAP":
		i.kind = "BITMAP "
	case kind != "NORMAL" && local:
		s.obstacle = "a local index of the type " + kind
	case unique:
		i.kind = "UNIQUE "
	}
	s.indexes = append(s.indexes, i)
}

func (s *shape) addConstraint(kind, indexName, condition string) {
	at := slices.IndexFunc(s.indexes, func(i *index) bool { return i.name == indexName && i.local })
	switch key := map[string]string{"P": "PRIMARY KEY", "U": "UNIQUE"}[kind]; {
	case kind == "C" && strings.Count(condition, `"`) == 2 && strings.HasPrefix(condition, `"`) && strings.HasSuffix(condition, `" IS NOT NULL`):
		// It comes with the column.
	case kind == "C":
		s.constraints = append(s.constraints, "CHECK ("+condition+")")
	case key != "" && at >= 0:
		s.constraints = append(s.constraints, key+" ("+strings.Join(s.indexes[at].columns, ", ")+")")
	case key != "":
		s.obstacle = "a key with a global index"
	case kind == "R":
		s.obstacle = "a foreign key"
	}
}

// statements returns the DDL that gives a staging table the shape. The names are fixed, so a retry creates no duplicates.
func (s shape) statements(staging target.Name) (all []string) {
	nextName := func() target.Name { return staging.Beside(fmt.Sprint(staging.Table, "_", len(all)+1)) }
	locality := ""
	if s.hash != "" {
		locality = " LOCAL"
	}
	for _, i := range s.indexes {
		if i.local {
			all = append(all, fmt.Sprintf("CREATE %sINDEX %s ON %s (%s)%s", i.kind, nextName().SQL(), staging.SQL(), strings.Join(i.columns, ", "), locality))
		}
	}
	for _, constraint := range s.constraints {
		all = append(all, fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s %s", staging.SQL(), target.Quote(nextName().Table), constraint))
	}
	return all
}
