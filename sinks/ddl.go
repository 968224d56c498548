package sinks

import (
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
	key, partitioning := fmt.Sprintf("PRIMARY KEY (%s, %s)", p.column(loadAt), p.column(rowAt)), ""
	if p.Table.Partitioned {
		key, partitioning = key+d.Traits().KeyOptions, fmt.Sprintf(d.Traits().PartitionBy, p.column(loadAt))
	}
	return createTable(p.table.Name, append(lines, key)) + partitioning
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
	if err := p.fit(); err != nil {
		return nil, err
	}
	for _, o := range p.objects() {
		statements = append(statements, o.create())
	}
	if l.Address.user == "" {
		return statements, nil
	}
	return append(statements, d.Grants(l.Address.user, p.table.Name, p.ledger.Name, p.view.Name, l.Table.layout())...), nil
}
