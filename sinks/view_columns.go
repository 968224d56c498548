package sinks

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sluice/sinks/internal/target"
)

// A viewGap is the columns that the table has and its view lacks.
type viewGap struct {
	columns []string
	// own means that the view is still as sluice made it, and replaceable that sluice may also replace it.
	own, replaceable bool
}

func (g viewGap) String() string { return strings.Join(g.columns, ", ") }

// findViewGap needs a plan that fits.
func (p *plan) findViewGap(ctx context.Context, conn target.Conn) (g viewGap, _ error) {
	for _, c := range p.table.Columns {
		if p.view.Exists() && !c.Invisible && findColumn(p.view.Columns, nil, c.Name) < 0 {
			g.columns = append(g.columns, c.Name)
		}
	}
	replacer, ok := conn.(target.ViewReplacer)
	if !ok || len(g.columns) == 0 {
		return g, nil
	}
	query, allowed, err := replacer.ReadView(ctx, p.view.Name)
	g.own = p.isOwnView(query)
	g.replaceable = g.own && allowed && p.Table.Create
	return g, err
}

func (p *plan) replaceView() string {
	return "CREATE OR REPLACE" + strings.TrimPrefix(p.createView(), "CREATE")
}

// widenView gives sluice's own view the columns that were added to the table. If the view
// is in use, a load waits only if it writes one of them. Otherwise a later load adds them.
func (p *plan) widenView(ctx context.Context, conn target.Conn) error {
	gap, err := p.findViewGap(ctx, conn)
	if err != nil || !gap.replaceable {
		return err
	}
	switch err := conn.(target.ViewReplacer).ReplaceView(ctx, p.view.Name, p.replaceView()); {
	case err == nil:
		return nil
	case !errors.Is(err, target.ErrPending):
		return fmt.Errorf("the view %s cannot gain %s (%w): set create: false, and have a DBA run what sluice sink check prints", p.view.SQL(), gap, err)
	case slices.ContainsFunc(p.columns, func(c target.Column) bool { return slices.Contains(gap.columns, c.Name) }):
		return target.Errorf(target.Transient, "the view %s must gain %s, but %w", p.view.SQL(), gap, err)
	}
	return nil
}

// checkViewGap says what will become of the columns that the view lacks.
func (c *checker) checkViewGap(ctx context.Context, p *plan) error {
	switch gap, err := p.findViewGap(ctx, c.conn); {
	case err != nil || len(gap.columns) == 0:
		return err
	case gap.replaceable:
		c.add("view", target.Passed, "it will gain %s with the next load", gap)
	case gap.own:
		c.add("view", target.Warning, "it lacks %s: have its owner run %s", gap, strings.NewReplacer("\n  ", " ", "\n", " ").Replace(p.replaceView()))
	default:
		c.add("view", target.Warning, "it lacks %s, and has been customised, so sluice leaves it alone: add what the dialler needs", gap)
	}
	return nil
}

// isOwnView reports whether a query is that of [plan.createView], with the table's first columns in place of the *.
func (p *plan) isOwnView(query string) bool {
	if len(p.view.Columns) > len(p.table.Columns) {
		return false
	}
	first := p.table.Columns[:len(p.view.Columns)]
	_, own, _ := strings.Cut(p.createView(), "\nSELECT *")
	own = strings.Replace(own, p.dialect().Literal(p.table.Table), target.Literal(p.table.Table), 1) // as the catalogue spells it
	return slices.EqualFunc(first, p.view.Columns, func(a, b target.Column) bool { return a.Name == b.Name }) &&
		slices.Equal(p.tokens(query), p.tokens("SELECT "+target.ColumnList(first)+own))
}

// sqlToken matches a literal, a quoted name, a cast, a word, or any other character.
var sqlToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`'(?:[^']|'')*'|"(?:[^"]|"")*"|::\w+(?: varying)?|[\pL\pN_$#]+|\S`)
})

// tokens splits a view's query, and leaves out what a catalogue adds or omits: brackets, casts, quotes, and the schema or table before a name.
func (p *plan) tokens(query string) (tokens []string) {
	for _, token := range sqlToken().FindAllString(query, -1) {
		last := len(tokens) - 1
		switch {
		case token == "(", token == ")", token == ";", strings.HasPrefix(token, "::"):
		case token == "." && last >= 0 && (tokens[last] == p.table.Schema || tokens[last] == p.table.Table):
			tokens = tokens[:last]
		case token[0] == '\'':
			tokens = append(tokens, token)
		case token[0] == '"' && len(token) > 1:
			tokens = append(tokens, strings.ReplaceAll(token[1:len(token)-1], `""`, `"`))
		default:
			word, _ := p.dialect().Spell(strings.ToLower(token))
			tokens = append(tokens, word)
		}
	}
	return tokens
}
