package sinks

import (
	"cmp"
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
