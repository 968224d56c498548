package sinks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/sinks/internal/target"
)

// The dialler reads the view, and sluice writes to the table. Someone can part the two at any time, by
// renaming the table or redefining the view, and a trigger can swallow a statement without an error.
// So a job never trusts that its statements have worked. Before it succeeds, it reads the result back from
// the table, and from the view if there is one. A table that is gone together with its view holds nobody.

// A querier runs a query, as [target.Conn] does.
type querier func(ctx context.Context, statement string, args ...any) ([][]string, error)

// hasView is true even for a view that is broken, because its rows come back once it is repaired.
func (p *plan) hasView() bool { return p.view.Exists() || p.viewErr != nil }

// lacking returns those of the names that are not columns of t.
func lacking(t target.Table, names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return findColumn(t.Columns, nil, name) >= 0 })
}

// viewNamesRows reports whether the view says which rows of which loads it shows.
func (p *plan) viewNamesRows() bool {
	return len(lacking(p.view, target.LoadColumn, target.RowColumn)) == 0
}

// viewColumn returns the quoted name of a column that the view has.
func (p *plan) viewColumn(name string) string {
	return target.Quote(p.view.Columns[findColumn(p.view.Columns, nil, name)].Name)
}

// checkTable fails if the table's rows may exist, but cannot be reached.
func (p *plan) checkTable() error {
	switch lost := lacking(p.table, target.LoadColumn, target.RowColumn, target.OKColumn); {
	case !p.table.Exists() && p.hasView():
		return target.Errorf(target.Fatal, "there is no table %s, but its view %s is still there, so the dialler may have its rows: rename the table back, or drop the view too if the table is gone for good",
			p.table.SQL(), p.view.SQL())
	case p.table.Exists() && len(lost) > 0:
		return target.Errorf(target.Fatal, "the table %s has lost %s, so sluice cannot reach its rows: put that back, or drop the table and its view", p.table.SQL(), strings.Join(lost, " and "))
	}
	return nil
}

// checkPolicies fails if a row policy may hide rows, because reading a result back would then prove nothing.
func checkPolicies(tables ...target.Table) error {
	for _, t := range tables {
		if t.Restricted != "" {
			return target.Errorf(target.Fatal, "%s", t.Restricted)
		}
	}
	return nil
}

const recreateView = "create the view again as sluice sink ddl prints it"

// checkView fails if the table cannot be reached, or if there is a view and it does not read that table.
func (p *plan) checkView(ctx context.Context, query querier) error {
	if err := checkPolicies(p.table); err != nil {
		return err
	}
	switch err := p.checkTable(); {
	case err != nil || !p.hasView():
		return err
	case !p.ledger.Exists():
		return target.Errorf(target.Fatal, "there is no ledger %s, but the view %s that needs it is still there: restore the ledger or rename it back, or else drop the view and load its batches again",
			p.ledger.SQL(), p.view.SQL())
	case p.viewErr != nil:
		return p.unreadableView(p.viewErr)
	case !p.viewNamesRows():
		return target.Errorf(target.Fatal, "the view %s lacks %s or %s, so sluice cannot tell whom the dialler has: %s", p.view.SQL(), target.LoadColumn, target.RowColumn, recreateView)
	}
	// If the view reads another table, any one of its rows will show that, unless this table is a copy.
	anyRow := fmt.Sprintf("SELECT %s AS its_load, %s AS its_row FROM %s WHERE 1 = 1"+p.dialect().Traits().Limit, p.viewColumn(target.LoadColumn), p.viewColumn(target.RowColumn), p.view.SQL(), 1)
	foreign, err := count(ctx, query, fmt.Sprintf(" FROM (%s) v WHERE NOT EXISTS (SELECT 1 FROM %s t WHERE t.%s = v.its_load AND t.%s = v.its_row)", anyRow, p.table.SQL(), p.column(loadAt), p.column(rowAt)))
	if err != nil {
		return p.unreadableView(err)
	} else if foreign > 0 {
		return p.viewDisagrees("shows rows that the table lacks")
	}
	return nil
}

func (p *plan) unreadableView(err error) error {
	if classify(p.dialect(), err) == target.Transient {
		return err
	}
	return target.Errorf(target.Fatal, "the view %s cannot be read (%w): grant SELECT on it, or %s", p.view.SQL(), err, recreateView)
}

func (p *plan) viewDisagrees(format string, args ...any) error {
	return target.Errorf(target.Fatal, "the view %s %s, so it has been redefined, or reads another table than %s: rename the table back, or %s",
		p.view.SQL(), fmt.Sprintf(format, args...), p.table.SQL(), recreateView)
}

// fromView is [plan.fromLoad] for the view.
func (p *plan) fromView() string { return p.fromViewAt(1) }

// fromViewAt takes the load's id as the statement's nth parameter.
func (p *plan) fromViewAt(n int) string {
	traits, match := p.dialect().Traits(), "%s = %s"
	if traits.MatchLoad != "" && !p.table.Partitioned { // a partition has its own statistics, and the planner needs the id to find it
		match = traits.MatchLoad
	}
	return " FROM " + p.view.SQL() + " WHERE " + fmt.Sprintf(match, p.viewColumn(target.LoadColumn), fmt.Sprintf(traits.Bind, n))
}

// A tally counts a load's rows in the table and in the view, at one moment.
type tally struct {
	rows, ok, shown int64
	// exact means that the view shows the table's ok rows and no others, judged by their count and the sum of their numbers.
	exact bool
}

func (t tally) plus(other tally) tally {
	return tally{t.rows + other.rows, t.ok + other.ok, t.shown + other.shown, t.exact && other.exact}
}

func (p *plan) tally(ctx context.Context, query querier) (tally, error) {
	return p.tallyWhere(ctx, query, "")
}

// tallyWhere takes more of a WHERE clause, in which {row} stands for the column audit_row.
func (p *plan) tallyWhere(ctx context.Context, query querier, more string) (t tally, _ error) {
	inTable := strings.ReplaceAll(more, "{row}", p.column(rowAt))
	ok, yes, _ := p.okColumn(p.table.Columns)
	okRow := fmt.Sprintf("CASE WHEN %s = %s THEN %s END", ok, yes, p.column(rowAt))
	statement, args := p.statement("SELECT COUNT(*), COUNT(%[1]s), 0 FROM %[2]s WHERE %[3]s = ?", okRow, p.table.SQL(), p.column(loadAt))+inTable, []any{p.ID}
	if p.viewNamesRows() {
		statement, args = p.statement("SELECT t.total, t.ok, v.ok, t.checksum, v.checksum FROM"+
			" (SELECT COUNT(*) AS total, COUNT(%[1]s) AS ok, SUM(%[1]s) AS checksum FROM %[2]s WHERE %[3]s = ?%[4]s) t,"+
			" (SELECT COUNT(*) AS ok, SUM(%[5]s) AS checksum%[6]s) v",
			okRow, p.table.SQL(), p.column(loadAt), inTable,
			p.viewColumn(target.RowColumn), p.fromViewAt(2)+strings.ReplaceAll(more, "{row}", p.viewColumn(target.RowColumn))), []any{p.ID, p.ID}
	}
	rows, err := query(ctx, statement, args...)
	if err != nil {
		return t, err
	}
	err = parseNumbers(rows[0], &t.rows, &t.ok, &t.shown)
	t.exact = p.viewNamesRows() && t.ok == t.shown && rows[0][3] == rows[0][4]
	return t, err
}

// A lag counts the rows that are not as their amendments say.
type lag struct {
	// inTable counts the rows that should be marked or deleted and are not, and inView those that the view should not show.
	inTable, inView int64
	// unrestored counts the restored rows that are still not ok, and unshown those that are ok but not in the view.
	unrestored, unshown int64
}

// measureLag reads amended rows back from table, which may be a staging table, and from the view.
func (p *plan) measureLag(ctx context.Context, query querier, table target.Name, amended []Amendment) (l lag, err error) {
	ok, yes, _ := p.okColumn(p.table.Columns)
	isOK := " AND " + ok + " = " + yes
	counted := func(from string) (found int64) {
		if err == nil {
			found, err = count(ctx, query, from, p.ID)
		}
		return found
	}
	for rows := range alikeRuns(amended) {
		inTable, shown := p.fromRows(table, rows), int64(0)
		if p.viewNamesRows() {
			shown = counted(p.fromView() + " AND " + p.viewColumn(target.RowColumn) + inRows(rows))
		}
		switch {
		case rows[0].Erased:
			l.inTable, l.inView = l.inTable+counted(inTable), l.inView+shown
		case rows[0].Restored:
			restored := counted(inTable + isOK)
			l.unrestored += counted(inTable) - restored
			if p.viewNamesRows() {
				l.unshown += max(restored-shown, 0)
			}
		default:
			l.inTable, l.inView = l.inTable+counted(inTable+isOK), l.inView+shown
		}
	}
	return l, err
}

func swallowed(table target.Name, verb string, rows int64) error {
	return target.Errorf(target.Fatal, "%s took the %s without an error, but %d of its rows did not change: find the trigger, rule or row policy that prevents it", table.SQL(), verb, rows)
}

func count(ctx context.Context, query querier, from string, args ...any) (found int64, _ error) {
	rows, err := query(ctx, "SELECT COUNT(*)"+from, args...)
	if err != nil {
		return 0, err
	}
	err = parseNumbers(rows[0], &found)
	return found, err
}
