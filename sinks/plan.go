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
