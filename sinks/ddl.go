package sinks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/sinks/internal/target"
)

const viewSuffix = "_ready"

// An object is a table or view that a load needs. One statement creates it, so a crash cannot leave half of it.
type object struct {
	*target.Table
	create func() string
}

func (p *plan) objects() []object {
	return []object{{&p.ledger, p.createLedger}, {&p.table, p.createTable}, {&p.view, p.createView}}
}

func (p *plan) createTable() string {
	d, own := p.dialect(), len(loadColumns)
	var lines []string
	for _, c := range slices.Concat(p.columns[own:], p.columns[:own]) {
		line := target.Quote(c.Name) + " " + d.Declare(c.Type)
		if IsLoadColumn(c.Name) {
			line += " NOT NULL"
		}
		lines = append(lines, line)
	}
	if !p.hasLocalIndex() {
		lines = append(lines, fmt.Sprintf("PRIMARY KEY (%s, %s)", p.column(loadAt), p.column(rowAt)))
	}
	return createTable(p.table.Name, lines) + p.partitioning()
}

func (p *plan) partitioning() string {
	if !p.Table.Partitioned {
		return ""
	}
	traits := p.dialect().Traits()
	clause := fmt.Sprintf(traits.PartitionBy, p.column(loadAt))
	if count := p.Table.Subpartitions.Count; count > 0 {
		clause += fmt.Sprintf(traits.SubpartitionBy, p.hashedBy(), count)
	}
	return clause + traits.FirstPartition
}

func (p *plan) hashedBy() string { return p.quoted(cmp.Or(p.Table.Subpartitions.By, target.RowColumn)) }

func (p *plan) hasLocalIndex() bool {
	return p.Table.Partitioned && p.dialect().Traits().LocalIndex != ""
}

func (p *plan) createLocalIndex() string {
	columns := []string{p.column(loadAt), p.column(rowAt)}
	if by := p.hashedBy(); !slices.Contains(columns, by) { // a local unique index must have it
		columns = append(columns, by)
	}
	name, _ := p.dialect().Spell(ownName("key", p.table.Table))
	return fmt.Sprintf(p.dialect().Traits().LocalIndex, p.table.Beside(name).SQL(), p.table.SQL(), strings.Join(columns, ", "))
}

// ensureLocalIndex comes between a new table and its view, so a crash cannot leave it out. It never indexes a table that has rows.
func (p *plan) ensureLocalIndex(ctx context.Context, conn target.Conn) error {
	if !p.hasLocalIndex() {
		return nil
	}
	if indexed, err := p.indexed(ctx, conn.Query); indexed || err != nil {
		return err
	}
	if rows, err := count(ctx, conn.Query, " FROM "+p.table.SQL()+" WHERE 1 = 1"+fmt.Sprintf(p.dialect().Traits().Limit, 1)); rows > 0 || err != nil {
		return err
	}
	_, failure := conn.Exec(ctx, p.createLocalIndex())
	if indexed, err := p.indexed(ctx, conn.Query); !indexed { // a failure may only mean that another load was quicker
		return cmp.Or(failure, err)
	}
	return nil
}

func createTable(name target.Name, lines []string) string {
	return "CREATE TABLE " + name.SQL() + " (\n  " + strings.Join(lines, ",\n  ") + "\n)"
}

// okColumn returns the quoted name of the column audit_ok, and its SQL values for true and false.
func (p *plan) okColumn(among []target.Column) (name, yes, no string) {
	ok := among[findColumn(among, nil, target.OKColumn)]
	name = target.Quote(ok.Name)
	switch ok.Kind {
	case target.Boolean:
		return name, p.dialect().Traits().True, p.dialect().Traits().False
	case target.Text:
		return name, "'true'", "'false'"
	}
	return name, "1", "0"
}

func (p *plan) createView() string {
	d := p.dialect()
	ok, yes, _ := p.okColumn(p.columns)
	return fmt.Sprintf("CREATE VIEW %s AS\nSELECT * FROM %s WHERE %s = %s\n  AND %s IN (SELECT l.audit_load FROM %s l WHERE l.table_name = %s AND l.phase = '%s')",
		p.view.SQL(), p.table.SQL(), ok, yes, p.column(loadAt), p.ledger.SQL(), d.Literal(p.table.Table), phaseReady)
}

// DDL returns the statements that a DBA must run to prepare for a load. It does not connect.
func DDL(l Load) (statements []string, err error) {
	d, name := l.dialect(), l.Table.name(l.dialect())
	if !l.Address.IsDatabase() {
		return d.Grants(l.Address.user, name, name, name, l.Table.layout()), l.checkTypes()
	}
	spelt := func(table string) target.Table {
		schema, _ := d.Spell(name.Schema)
		table, _ = d.Spell(table) // Table.Validate has checked both names
		return target.Table{Name: target.Name{Schema: schema, Table: table}}
	}
	p := &plan{Load: &l, table: spelt(name.Table), ledger: spelt(ledgerName), view: spelt(name.Table + viewSuffix)}
	p.columnsUnknown = !slices.ContainsFunc(l.Columns, func(c Column) bool { return !strings.HasPrefix(c.Name, "audit_") })
	if err := p.fit(); err != nil {
		return nil, err
	}
	for _, o := range p.objects() {
		statements = append(statements, o.create())
		if o.Table == &p.table && p.hasLocalIndex() {
			statements = append(statements, p.createLocalIndex())
		}
	}
	if l.Address.user == "" {
		return statements, nil
	}
	return append(statements, d.Grants(l.Address.user, p.table.Name, p.ledger.Name, p.view.Name, l.Table.layout())...), nil
}
