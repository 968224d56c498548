package sinks

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/extractor"
	"sluice/sinks/internal/target"
)

const maxWorkers = 64

func (s Selection) validate(origins []Origin) error {
	switch {
	case (s.Table == "") == (s.Query == ""):
		return badSelection("say what to read, with either a table or --query")
	case s.Workers < 1 || s.Workers > maxWorkers:
		return badSelection("--workers is %d: it must be from 1 to %d", s.Workers, maxWorkers)
	case s.RowsPerSecond < 0:
		return badSelection("--rows-per-second is negative: give a rate, or 0 for no cap")
	}
	for i, o := range origins {
		if !o.Address.IsDatabase() {
			return badSelection("%s is not a database: give a URL that starts with oracle://, postgres:// or sqlite:", o.Name)
		} else if slices.ContainsFunc(origins[:i], func(other Origin) bool { return other.Address.String() == o.Address.String() }) {
			return badSelection("%s is given twice, so its rows would be read twice: leave one out", o.Name)
		}
	}
	return nil
}

func (s Selection) isPattern() bool { return strings.ContainsAny(s.Table, "*?[") }

// Extract connects to each database, takes a snapshot, and finds the columns. It reads no rows, and writes nothing.
func Extract(ctx context.Context, origins []Origin, s Selection) (*Extraction, error) {
	if err := s.validate(origins); err != nil {
		return nil, err
	}
	x, shards := &Extraction{selection: s}, make([][]*shard, len(origins))
	opening, ctx := errgroup.WithContext(ctx)
	for i, origin := range origins {
		d := &database{Origin: origin}
		x.databases = append(x.databases, d)
		opening.Go(func() (err error) {
			shards[i], err = d.open(ctx, s, len(origins) > 1)
			return d.wrapError(ctx, err)
		})
	}
	err := opening.Wait()
	x.shards = slices.Concat(shards...)
	if err == nil {
		err = x.matchColumns()
	}
	if err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

func (d *database) connect(ctx context.Context) error {
	conn, err := d.Address.connect(ctx, DefaultSettings().Timeout, target.Session{ReadOnly: true})
	if err == nil {
		d.conns = append(d.conns, conn.(extractor.Conn))
	}
	return err
}

func (d *database) open(ctx context.Context, s Selection, oneOfSeveral bool) (shards []*shard, _ error) {
	if err := d.connect(ctx); err != nil {
		return nil, err
	}
	first := d.conns[0]
	tables, err := d.findTables(ctx, s)
	for err == nil && len(tables) > 0 && len(d.conns) < s.Workers {
		err = d.connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	frozen := tables
	if s.Only != nil { // one statement is consistent by itself, and needs no grant for a snapshot
		frozen = nil
	}
	inSnapshot, err := first.Freeze(ctx, frozen, d.conns[1:])
	if err != nil {
		return nil, err
	}
	if s.Query != "" {
		tables = []target.Table{{}}
	}
	for _, table := range tables {
		sh := &shard{database: d, name: d.Name, query: extractor.Query{Table: table, Statement: s.Query, Where: s.Where}}
		if s.isPattern() && oneOfSeveral {
			sh.name += "/" + table.Table
		} else if s.isPattern() {
			sh.name = table.Table
		}
		if s.Only != nil {
			at := findColumn(table.Columns, nil, s.Only.Column)
			if at < 0 {
				return nil, badSelection("table %s has no column %q: fix batch_column", table.Table, s.Only.Column)
			}
			if err := checkOneMatch(table.Columns, nil, s.Only.Column); err != nil {
				return nil, badSelection("table %s: %v", table.Table, err)
			}
			sh.query.Where = target.Quote(table.Columns[at].Name) + " = " + d.Address.dialect.Literal(s.Only.Value)
		}
		if sh.columns, err = first.Columns(ctx, sh.query); err == nil && s.Query == "" && s.Only == nil {
			sh.ranges, err = first.Ranges(ctx, table.Name)
		}
		if err != nil {
			return nil, err
		} else if sh.ranges == nil {
			sh.ranges = []string{""}
		}
		shards = append(shards, sh)
	}
	d.idle = make(chan extractor.Conn, len(inSnapshot))
	if s.RowsPerSecond > 0 {
		d.bucket = rate.NewLimiter(rate.Limit(s.RowsPerSecond), max(s.RowsPerSecond/chunksPerSecond, 1))
	}
	for _, conn := range inSnapshot {
		d.idle <- conn
	}
	return shards, nil
}

func (d *database) findTables(ctx context.Context, s Selection) (tables []target.Table, err error) {
	if s.Query != "" {
		return nil, nil
	}
	given := Table{Name: s.Table}.name(d.Address.dialect)
	names := []target.Name{given}
	if s.isPattern() {
		if names, err = d.conns[0].Tables(ctx, given.Schema); err != nil {
			return nil, err
		}
		names = slices.DeleteFunc(names, func(name target.Name) bool {
			matches, _ := path.Match(strings.ToLower(given.Table), strings.ToLower(name.Table))
			return !matches || strings.EqualFold(name.Table, ledgerName)
		})
		// So that calls_2 comes before calls_10.
		slices.SortFunc(names, func(a, b target.Name) int {
			return cmp.Or(len(a.Table)-len(b.Table), strings.Compare(a.Table, b.Table))
		})
	}
	for _, name := range names {
		table, err := d.conns[0].Describe(ctx, name)
		if err != nil {
			return nil, err
		} else if table.Exists() {
			tables = append(tables, table)
		}
	}
	if tables == nil {
		return nil, badSelection("it has no table %q that the user can see: check the name, put its schema and a dot in front, or have it granted", s.Table)
	}
	return tables, nil
}

// choose keeps only the shard's columns with these names, in this order.
func (s *shard) choose(names []string) error {
	var chosen []target.Column
	for _, name := range names {
		if err := checkOneMatch(s.columns, nil, name); err != nil {
			return badSelection("%s: %v", s.title(), err)
		}
		at := findColumn(s.columns, nil, name)
		switch {
		case at < 0:
			return badSelection("%s has no column %q, only %s: choose with --columns among those that every shard has", s.title(), name, target.ColumnList(s.columns))
		case slices.ContainsFunc(chosen, func(c target.Column) bool { return c.Name == s.columns[at].Name }):
			return badSelection("the column %q comes twice: leave one out, or give it another name in --query", name)
		}
		chosen = append(chosen, s.columns[at])
		chosen[len(chosen)-1].Type = cells.Readable(s.columns[at].Type)
	}
	s.columns = chosen
	return nil
}

func (s *shard) title() string {
	if s.query.Statement != "" {
		return "the query of " + s.Name
	}
	return "table " + s.query.Table.Table + " of " + s.Name
}

// matchColumns matches the shards' columns by name. By default it takes those of the widest shard, so that none is silently lost.
func (x *Extraction) matchColumns() error {
	names := slices.Clone(x.selection.Columns)
	if len(names) == 0 {
		for _, c := range slices.MaxFunc(x.shards, func(a, b *shard) int { return len(a.columns) - len(b.columns) }).columns {
			names = append(names, c.Name)
		}
	}
	for _, s := range x.shards {
		if err := s.choose(names); err != nil {
			return err
		}
	}
	first := x.shards[0]
	for i := range first.columns {
		x.unifyType(i)
		x.Fields = append(x.Fields, arrow.Field{Name: first.columns[i].Name, Type: cells.ArrowOf(first.columns[i].Type), Nullable: true})
	}
	if name := x.selection.ShardColumn; name != "" {
		if findColumn(first.columns, nil, name) >= 0 {
			return badSelection("there is a column %q already: give --shard-column another name", name)
		}
		x.Fields = append(x.Fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true})
	}
	return nil
}

// unifyType gives a column one type in all shards. Integers are widened, and any other difference makes it text.
func (x *Extraction) unifyType(column int) {
	first := x.shards[0]
	common, warned := first.columns[column].Type, false
	for _, s := range x.shards {
		switch own := s.columns[column].Type; {
		case own == common:
		case own.Kind == target.Integer && common.Kind == target.Integer:
			common.Bits = 64
		case !warned:
			common, warned = target.Type{Kind: target.Text}, true
			x.Warnings = append(x.Warnings, fmt.Sprintf("column %q has another type in %s than in %s, so it becomes text", first.columns[column].Name, s.title(), first.title()))
		}
	}
	for _, s := range x.shards {
		s.columns[column].Type = common
	}
}
