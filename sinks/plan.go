package sinks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// A Misfit says that a batch's columns do not fit a table.
type Misfit struct{ error }

func (m Misfit) Unwrap() error { return m.error }

func misfit(format string, args ...any) error {
	return Misfit{target.Errorf(target.Fatal, format, args...)}
}

// loadColumns come first in each row.
var loadColumns = []Column{
	{target.BatchColumn, target.Type{Kind: target.Text, MaxChars: 64}},
	{target.LoadColumn, target.Type{Kind: target.Text, MaxChars: loadIDSize}},
	{target.RowColumn, target.Type{Kind: target.Integer, Bits: 64}},
}

// The positions of loadColumns.
const (
	batchAt = iota
	loadAt
	rowAt
)

// IsLoadColumn reports whether a load writes a column of this name itself.
func IsLoadColumn(name string) bool {
	return slices.ContainsFunc(loadColumns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// A plan is a load, matched with the tables in the database's catalogue.
type plan struct {
	*Load
	table, ledger, view target.Table
	// viewErr is why the catalogue cannot describe the view. SQLite cannot, once a table that the view reads is gone.
	viewErr error
	// columns are the table's columns for loadColumns, and then for the batch's columns. converters has one for each.
	columns    []target.Column
	converters []cells.Converter
	// omitted has the positions among the batch's columns of the optional ones that the table lacks.
	omitted []int
	// merge is nil unless the rows are a diff's. They then have no loadColumns.
	merge *merge
	// columnsUnknown means that the load has only the audit's columns, because there is no list to take the others from.
	columnsUnknown bool
}

func (l *Load) dialect() target.Dialect { return l.Address.dialect }

func (l *Load) ledgerName() string { return cmp.Or(l.trialLedger, ledgerName) }

// describeTables finds the table, and its ledger and view beside it.
func describeTables(ctx context.Context, conn target.Conn, l *Load) (*plan, error) {
	p, err := describeOnce(ctx, conn, l)
	if err == nil && p.hasView() && (!p.table.Exists() || !p.ledger.Exists()) {
		return describeOnce(ctx, conn, l) // another load may have created all three meanwhile
	}
	return p, err
}

func describeOnce(ctx context.Context, conn target.Conn, l *Load) (p *plan, err error) {
	describe := func(name target.Name) (t target.Table) {
		if err == nil {
			t, err = conn.Describe(ctx, name)
		}
		if err == nil && !t.Exists() {
			if t.Table, err = spell(l.dialect(), name.Table); err != nil {
				err = misfit("%w: choose a shorter name for the table", err)
			}
		}
		return t
	}
	p = &plan{Load: l, table: describe(l.Table.name(l.dialect()))}
	p.ledger = describe(p.table.Beside(l.ledgerName()))
	if err != nil {
		return p, err
	}
	view := p.table.Beside(p.table.Table + viewSuffix)
	p.view = describe(view)
	if err != nil && ctx.Err() == nil && classify(l.dialect(), err) == target.Fatal && !errors.As(err, new(Misfit)) {
		p.view, p.viewErr = target.Table{Name: view}, err
		return p, nil
	}
	return p, err
}

// prepare finds the table and checks that the load fits and that the view reads it. If create is true, it creates missing objects where that is allowed.
func prepare(ctx context.Context, conn target.Conn, l *Load, create bool) (*plan, error) {
	p, err := describeTables(ctx, conn, l)
	if err != nil {
		return nil, err
	}
	if err := p.fit(); err != nil {
		return nil, err
	}
	if err := p.checkServer(ctx, conn); err != nil {
		return nil, err
	}
	if err := p.checkView(ctx, conn.Query); err != nil {
		return nil, err
	}
	if err := checkPolicies(p.ledger, p.view); err != nil {
		return nil, err
	}
	for _, t := range []target.Table{p.table, p.ledger} {
		if !t.Exists() && !l.Table.Create {
			return nil, target.Errorf(target.Fatal, "there is no table %s, and create is false: have a DBA run what sluice sink ddl prints", t.SQL())
		}
	}
	if !create || !l.Table.Create {
		return p, nil
	}
	for _, object := range p.objects() {
		if object.Table == &p.view && !p.view.Exists() {
			if err := p.ensureLocalIndex(ctx, conn); err != nil {
				return nil, err
			}
		}
		if err := ensure(ctx, conn, object); err != nil {
			return nil, err
		}
		if err := p.fit(); err != nil { // another load may have made the table, with other columns
			return nil, err
		}
	}
	return p, p.widenView(ctx, conn)
}

func ensure(ctx context.Context, conn target.Conn, o object) (err error) {
	if o.Exists() {
		return nil
	}
	failure := conn.Transact(ctx, func() error {
		_, err := conn.Exec(ctx, o.create())
		return err
	})
	// A failure may only mean that another load was quicker.
	name := o.Name
	if *o.Table, err = conn.Describe(ctx, name); err != nil || !o.Exists() {
		return fmt.Errorf("%s cannot be created: %w", name.SQL(), cmp.Or(failure, err, target.Errorf(target.Fatal, "the catalogue does not show it")))
	}
	return nil
}

// fit matches the load's columns with the table's. If the table is absent, it uses the columns that a new table would get.
func (p *plan) fit() error {
	if err := p.checkTypes(); err != nil {
		return err
	}
	wanted := slices.Concat(loadColumns, p.Columns)
	if !p.table.Exists() {
		return p.fitNew(wanted)
	}
	p.columns, p.converters, p.omitted = nil, nil, nil
	left, faults := slices.Clone(p.table.Columns), p.layoutFaults()
	var blamed ColumnFaults
	for i, c := range wanted {
		at := findColumn(left, wanted, c.Name)
		if at < 0 && slices.Contains(p.Optional, c.Name) {
			p.omitted = append(p.omitted, i-len(loadColumns))
			continue
		} else if at < 0 {
			faults = append(faults, fmt.Sprintf("it has no column %q", c.Name))
			blamed.Extra = append(blamed.Extra, c.Name)
			continue
		}
		if err := checkOneMatch(left, wanted, c.Name); err != nil {
			faults = append(faults, err.Error())
		} else if err := p.addColumn(c, left[at]); err != nil {
			faults = append(faults, fmt.Sprintf("its column %q (%s) cannot take the batch's %s, as %v", left[at].Name, left[at].Declared, p.dialect().Declare(c.Type), err))
			if errors.Is(err, cells.ErrNoZone) {
				blamed.Zoneless = append(blamed.Zoneless, c.Name)
			}
		}
		left = slices.Delete(left, at, at+1)
	}
	for _, c := range left {
		if c.Required && !c.Filled {
			faults = append(faults, fmt.Sprintf("its column %q is NOT NULL, and the batch has none for it", c.Name))
			blamed.Missing = append(blamed.Missing, c.Name)
		}
	}
	if len(faults) == 0 {
		return nil
	} else if len(faults) > 8 {
		faults = append(faults[:8], fmt.Sprintf("and %d more", len(faults)-8))
	}
	blamed.error = target.Errorf(target.Fatal, "the batch does not fit the table %s: %s. Fix the file, or alter the table: sluice sink ddl --like FILE prints one that fits", p.table.Table, strings.Join(faults, "; "))
	return Misfit{blamed}
}

func (l *Load) checkTypes() error {
	if at := slices.IndexFunc(l.Columns, func(c Column) bool { return c.Type.Kind == target.Unsupported }); at >= 0 {
		return misfit("column %q has a decimal of more than 38 digits, which no table can take: leave it out of the file", l.Columns[at].Name)
	}
	return nil
}

// findColumn returns a column's position, or -1. It prefers the exact name. Otherwise it ignores case,
// but skips a column whose exact name is in wanted.
func findColumn(columns []target.Column, wanted []Column, name string) int {
	if at := slices.IndexFunc(columns, func(c target.Column) bool { return c.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(columns, func(c target.Column) bool {
		return strings.EqualFold(c.Name, name) && !slices.ContainsFunc(wanted, func(other Column) bool { return other.Name == c.Name })
	})
}

// checkOneMatch fails if [findColumn] would have to choose between columns whose names differ only in case.
func checkOneMatch(columns []target.Column, wanted []Column, name string) error {
	at := findColumn(columns, wanted, name)
	if at < 0 || columns[at].Name == name {
		return nil
	}
	later := columns[at+1:]
	if other := findColumn(later, wanted, name); other >= 0 {
		return fmt.Errorf("%q could be its column %q or %q, so it must be spelt as one of them", name, columns[at].Name, later[other].Name)
	}
	return nil
}

func (p *plan) addColumn(from Column, to target.Column) error {
	if to.Generated {
		return errors.New("the database generates its values")
	}
	if to.Kind == target.Any {
		to.Type = from.Type
	}
	convert, err := cells.Convert(from.Type, to, p.Zone)
	if err != nil {
		return err
	}
	p.columns, p.converters = append(p.columns, to), append(p.converters, convert)
	// Every row has these values. If one does not fit, every row would be refused.
	switch from.Name {
	case target.BatchColumn:
		return convert(&target.Cell{Text: p.Batch})
	case target.LoadColumn:
		if to.Kind != target.Text {
			return fmt.Errorf("it must hold text of %d characters", loadIDSize)
		}
		return convert(&target.Cell{Text: strings.Repeat("f", loadIDSize)})
	case target.RowColumn:
		if to.Kind == target.Text {
			return fmt.Errorf("rows are deleted in the order of their %s, so it must be a number", target.RowColumn)
		}
	case target.OKColumn:
		return convert(&target.Cell{})
	}
	return nil
}

func (p *plan) layoutFaults() []string {
	switch layout := p.Table.layout(); {
	case layout.Partitioned && !p.table.Partitioned:
		return []string{"it is not partitioned by a list of " + target.LoadColumn + ", which partitioned: true needs"}
	case !layout.Partitioned && p.table.Partitioned:
		return []string{"it is partitioned by " + target.LoadColumn + ", so the target needs partitioned: true"}
	case layout.Partitioned && layout.Parallel == 0 && p.table.Unstageable != "":
		return []string{"a staging table cannot copy one of its features, namely " + p.table.Unstageable}
	}
	return nil
}

func (p *plan) fitNew(wanted []Column) error {
	p.columns = nil
	taken := map[string]string{}
	for _, c := range wanted {
		name, err := spell(p.dialect(), c.Name)
		if err != nil {
			return misfit("%w: rename that column", err)
		}
		key := name
		if p.dialect().Traits().CaseBlind {
			key = strings.ToLower(name)
		}
		if other, found := taken[key]; found {
			return misfit("the columns %q and %q would have one name in %s: rename one", other, c.Name, p.dialect().Traits().Name)
		}
		kind, err := p.Table.Types.of(c)
		if err == nil {
			_, err = cells.Convert(c.Type, target.Column{Type: kind}, p.Zone)
		}
		if err != nil {
			return misfit("the column %q cannot have the type that types gives it, as %w", c.Name, err)
		}
		taken[key], p.columns = c.Name, append(p.columns, target.Column{Name: name, Type: kind})
	}
	return p.checkNamed()
}

// checkNamed fails if the target's settings name a column that a new table would lack. A typo would otherwise be built into the table.
func (p *plan) checkNamed() error {
	if p.columnsUnknown {
		return nil
	}
	for _, name := range append(p.Table.Types.names(), cmp.Or(p.Table.Subpartitions.By, target.RowColumn)) {
		if findColumn(p.columns, nil, name) < 0 {
			return misfit("types or subpartitions names the column %q, and the batch has only %s: fix the name, which is the one after shape", name, target.ColumnList(p.columns))
		}
	}
	return nil
}

// checkServer fails if the server is too old for the layout, or for a name that would be created.
func (p *plan) checkServer(ctx context.Context, conn target.Conn) error {
	var names []string
	for _, o := range p.objects() {
		if !o.Exists() && p.Table.Create {
			names = append(names, o.Name.Table)
		}
	}
	if !p.table.Exists() {
		for _, c := range p.columns {
			names = append(names, c.Name)
		}
	}
	return checkServer(ctx, conn, p.Table.layout(), names...)
}

func checkServer(ctx context.Context, conn target.Conn, layout target.Layout, newNames ...string) error {
	server, varies := conn.(target.Versioned)
	if !varies {
		return nil
	}
	reason, err := server.Lacks(ctx, layout, newNames)
	if reason != "" {
		return misfit("%s", reason)
	}
	return err
}

// indexed reports whether an index of the table starts with audit_load.
func (p *plan) indexed(ctx context.Context, query querier) (bool, error) {
	find := p.dialect().Traits().FindIndex
	if find == "" {
		return p.table.Indexed, nil
	}
	rows, err := query(ctx, find, p.table.Schema, p.table.Table)
	return err == nil && rows[0][0] != "0", err
}

// column returns the quoted name of one of loadColumns.
func (p *plan) column(at int) string { return p.quoted(loadColumns[at].Name) }

// quoted returns a column's name as the table spells it, or as a new table would.
func (p *plan) quoted(name string) string {
	if found := findColumn(p.table.Columns, nil, name); found >= 0 {
		return target.Quote(p.table.Columns[found].Name)
	}
	name, _ = p.dialect().Spell(name)
	return target.Quote(name)
}
