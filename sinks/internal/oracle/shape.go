package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/sinks/internal/target"
)

// A shape is the indexes and constraints that a staging table must share with its table for a partition exchange.
type shape struct {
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

const findConstraints = `SELECT constraint_type, index_name, search_condition_vc FROM all_constraints
WHERE owner = :1 AND table_name = :2 AND status = 'ENABLED' ORDER BY constraint_name`

func (c *conn) readShape(ctx context.Context, table target.Name) (s shape, err error) {
	rows, err := c.Query(ctx, findIndexes, table.Schema, table.Table)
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
	for _, i := range s.indexes {
		if i.local {
			all = append(all, fmt.Sprintf("CREATE %sINDEX %s ON %s (%s)", i.kind, nextName().SQL(), staging.SQL(), strings.Join(i.columns, ", ")))
		}
	}
	for _, constraint := range s.constraints {
		all = append(all, fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s %s", staging.SQL(), target.Quote(nextName().Table), constraint))
	}
	return all
}
