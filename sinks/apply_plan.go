package sinks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/sinks/internal/target"
)

// A WrongTable says that a table can take no diff with this key.
type WrongTable struct{ error }

func (w WrongTable) Unwrap() error { return w.error }

func wrongTable(format string, args ...any) error {
	return WrongTable{target.Errorf(target.Fatal, format, args...)}
}

// auditColumns mark a table whose rows only an audit may release.
var auditColumns = []string{target.BatchColumn, target.LoadColumn, target.RowColumn, target.OKColumn, target.TagsColumn, target.PhoneColumn}

// plan finds the table and the ledger, and checks that the diff fits. It creates nothing.
func (a *applier) plan(ctx context.Context, conn target.Conn, l Load) (_ *plan, err error) {
	l.Batch = a.Digest
	p := &plan{Load: &l, merge: &merge{applier: a}}
	if p.table, err = conn.Describe(ctx, l.Table.name(l.dialect())); err != nil {
		return nil, err
	} else if !p.table.Exists() {
		return nil, wrongTable("there is no table %s: create it with a primary key, or check --table and the user's grants", p.table.SQL())
	}
	for _, name := range auditColumns {
		if findColumn(p.table.Columns, nil, name) >= 0 {
			return nil, wrongTable("%s has sluice's column %s, and only an audit may put rows into such a table: use sluice run, or name a table of your own", p.table.SQL(), name)
		}
	}
	if err := checkPolicies(p.table); err != nil {
		return nil, err
	}
	if err := a.fit(p); err != nil {
		return nil, err
	}
	if err := a.checkKey(ctx, conn, p); err != nil {
		return nil, err
	}
	if p.ledger, err = conn.Describe(ctx, p.table.Beside(l.ledgerName())); err == nil && !p.ledger.Exists() {
		p.ledger.Table, err = spell(l.dialect(), l.ledgerName())
	}
	return p, err
}

// fit matches the diff's columns with the table's. A diff that only deletes needs only its key.
func (a *applier) fit(p *plan) error {
	upserts := slices.ContainsFunc(a.Passes, func(pass Pass) bool { return !pass.Delete && pass.Rows > 0 })
	if !upserts {
		p.Columns = p.Columns[:a.Keys]
	}
	left := slices.Clone(p.table.Columns)
	for i, c := range p.Columns {
		at := findColumn(left, p.Columns, c.Name)
		if at < 0 {
			return misfit("%s has no column %q: add it, or leave it out of the diff with sluice convert", p.table.SQL(), c.Name)
		} else if err := checkOneMatch(left, p.Columns, c.Name); err != nil {
			return misfit("the diff does not fit %s: %v", p.table.SQL(), err)
		}
		to := left[at]
		to.Required = to.Required || i < a.Keys
		switch {
		case i < a.Keys && to.Kind == target.Any:
			return wrongTable("the key's column %q has no type, so the number 1 and the text 1 would be two keys: declare its type", to.Name)
		case c.Type.Kind == target.Unsupported:
			return p.checkTypes()
		case c.Type.Kind == target.Text && to.Kind == target.Binary:
			return misfit("the column %q is binary, and the diff has it as text, which does not keep every byte: extract and diff as Parquet", to.Name)
		}
		if err := p.addColumn(c, to); err != nil {
			return misfit("the column %q (%s) cannot take the diff's %s, as %v: fix the file, or alter the table", to.Name, to.Declared, p.dialect().Declare(c.Type), err)
		}
		left = slices.Delete(left, at, at+1)
	}
	if at := slices.IndexFunc(left, func(c target.Column) bool { return c.Required && !c.Filled }); at >= 0 && upserts {
		return misfit("the column %q of %s is NOT NULL, and the diff lacks it: extract that column too, or give it a default", left[at].Name, p.table.SQL())
	}
	return nil
}

// checkKey fails unless the database keeps the key unique. Otherwise one change could hit many rows, and each would read the whole table.
func (a *applier) checkKey(ctx context.Context, conn target.Conn, p *plan) error {
	keys, err := conn.(target.Merger).UniqueKeys(ctx, p.table.Name)
	if err != nil {
		return err
	}
	key, others := p.columns[:a.Keys], []string{}
	for _, names := range keys {
		if len(names) == len(key) && !slices.ContainsFunc(key, func(c target.Column) bool { return !slices.Contains(names, c.Name) }) {
			return nil
		} else if other := strings.Join(names, ","); !slices.Contains(names, "") && !slices.Contains(others, other) {
			others = append(others, other)
		}
	}
	remedy := "create one"
	if len(others) > 0 {
		remedy += fmt.Sprintf(", or pass --key %s", strings.Join(others, " or "))
	}
	return wrongTable("%s has no primary key or unique index on exactly (%s): %s", p.table.SQL(), target.ColumnList(key), remedy)
}
