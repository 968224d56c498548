package target

import "strings"

// The columns that a load adds, and the audit's.
const (
	BatchColumn = "audit_batch"
	LoadColumn  = "audit_load"
	RowColumn   = "audit_row"
	OKColumn    = "audit_ok"
	TagsColumn  = "audit_tags"
	PhoneColumn = "audit_phone"
)

// A Name names a table or a view. Schema is empty for the user's default schema.
type Name struct{ Schema, Table string }

// Quote makes any text an identifier, in every dialect.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Literal makes any text a string, as standard SQL does.
func Literal(text string) string { return `'` + strings.ReplaceAll(text, `'`, `''`) + `'` }

// SQL returns the name, quoted.
func (n Name) SQL() string {
	if n.Schema == "" {
		return Quote(n.Table)
	}
	return Quote(n.Schema) + "." + Quote(n.Table)
}

// Beside returns another name in the same schema.
func (n Name) Beside(table string) Name { return Name{n.Schema, table} }

// A Table is a table as the catalogue describes it.
type Table struct {
	Name
	Columns []Column
	// Partitioned means list-partitioned by [LoadColumn]. Indexed means that an index starts with that column.
	Partitioned, Indexed bool
	// Unstageable names a feature of the table that a staging table cannot have, or is empty.
	Unstageable string
	// InsertHooks means that a partitioned table must see each row arrive, as for a trigger or a foreign key, which
	// attaching a full partition would skip. DeleteHooks means the same for the rows of a dropped partition.
	InsertHooks, DeleteHooks bool
	// Attached means that the table is a partition of another.
	Attached bool
	// Restricted says which row policy may keep rows from sluice, and what to do about it, or is empty.
	Restricted string
}

// Exists reports whether the catalogue has the table.
func (t Table) Exists() bool { return len(t.Columns) > 0 }

// A Column is a column of a table.
type Column struct {
	Name string
	Type
	Declared string // its type as the database spells it
	Native   uint32 // for the dialect's own use
	// Required means NOT NULL, and Filled that it has a default or is generated.
	Required, Filled bool
	// Generated means that it takes no value.
	Generated bool
	// Invisible means that SELECT * leaves it out.
	Invisible bool
	// Check refuses a value that the database or its driver would change or fail on. It may be nil.
	Check func(Cell) error
}

// ColumnList returns the names, quoted, with commas.
func ColumnList(columns []Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = Quote(c.Name)
	}
	return strings.Join(names, ", ")
}
