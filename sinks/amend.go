package sinks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sluice/sinks/internal/target"
)

// An Amendment is a change to one row of a load, which may have been loaded already.
type Amendment struct {
	Row int64
	// Erased means that the row is deleted. Restored means that it is ok again. Otherwise it is marked as not ok.
	// A folder takes a restored row off its list of withdrawn rows, and a topic is not told.
	Erased, Restored bool
	// Tags are the row's new tags. If they are empty, audit_tags becomes null.
	Tags, Phone string
}

// Amendments gives a load's amendments. The load's [Source] must reflect all that were taken. One may be applied twice.
type Amendments interface {
	// Fresh reports whether there are new amendments since the last Take. It is called before each chunk.
	Fresh() bool
	// Take returns the amendments that may not be applied yet, and a function to call once they are.
	Take(ctx context.Context) (_ []Amendment, applied func() error, _ error)
}

// errAmended means that the rows which were read ahead are out of date.
var errAmended = errors.New("the load has been amended")

func (c *connection) acquireUnamended(ctx context.Context, rows int) (int, error) {
	rows, err := c.job.acquire(ctx, rows)
	if err == nil && c.Amendments != nil && c.Amendments.Fresh() {
		err = errAmended
	}
	return rows, err
}

// amendOnly applies amendments and creates nothing: a dropped table has no row to amend.
func (c *connection) amendOnly(ctx context.Context) (err error) {
	switch {
	case c.job.load.Address.IsFolder():
		return c.amendFiles(ctx)
	case c.log != nil:
		err = c.claimLog(ctx, phaseLoading, func() error { return nil })
	default:
		err = c.claimIfThere(ctx, phaseLoading)
	}
	if err != nil {
		return err
	}
	return c.amend(ctx)
}

// amend applies the amendments of rows that are already loaded. The source covers the other rows. If the
// load is being published, amend finishes that first, because until then the rows may be in either table.
func (c *connection) amend(ctx context.Context) error {
	if c.at.phase == phasePublishing {
		if err := c.alter(ctx, target.Partitioner.Publish); err != nil {
			return err
		}
	}
	if c.Amendments == nil {
		return nil
	}
	all, applied, err := c.Amendments.Take(ctx)
	if err != nil {
		return asFatal(err)
	}
	all = slices.DeleteFunc(latest(all), func(a Amendment) bool { return a.Row > c.at.lastRow || a.Restored && c.log != nil })
	if c.at.loaded == 0 || c.at.phase == phaseWithdrawn || c.log == nil && !c.hasOwnColumns() {
		all = nil
	}
	// Sort amendments of one kind together, so that one statement serves many.
	kind := func(a Amendment) string { return fmt.Sprint(a.Erased, a.Restored, a.Tags) }
	slices.SortStableFunc(all, func(a, b Amendment) int { return strings.Compare(kind(a), kind(b)) })
	for len(all) > 0 {
		rows := 1
		for rows < min(len(all), maxListed) && kind(all[rows]) == kind(all[0]) {
			rows++
		}
		if rows, err = c.job.acquire(ctx, rows); err != nil {
			return err
		}
		if err := c.amendRows(ctx, all[:rows]); err != nil {
			return err
		}
		c.markProgress()
		all = all[rows:]
	}
	return asFatal(applied())
}

// latest returns the amendment that counts for each row, in the order of the rows. That is the last one, but an erasure is final.
func latest(all []Amendment) []Amendment {
	byRow := make(map[int64]Amendment, len(all))
	for _, a := range all {
		if !byRow[a.Row].Erased {
			a.Restored = a.Restored && !a.Erased
			byRow[a.Row] = a
		}
	}
	return slices.SortedFunc(maps.Values(byRow), func(a, b Amendment) int { return cmp.Compare(a.Row, b.Row) })
}

// maxListed is the most values that Oracle takes after IN.
const maxListed = 1000

func (p *plan) hasOwnColumns() bool {
	return findColumn(p.table.Columns, nil, target.LoadColumn) >= 0 && findColumn(p.table.Columns, nil, target.OKColumn) >= 0
}

// whereRows returns a WHERE clause that selects the rows. The load's id is its parameter.
func (p *plan) whereRows(rows []Amendment) (format string, names []any) {
	numbers := make([]string, len(rows))
	for i, a := range rows {
		numbers[i] = strconv.FormatInt(a.Row, 10)
	}
	return " WHERE %s = ? AND %s IN (" + strings.Join(numbers, ", ") + ")", []any{p.column(loadAt), p.column(rowAt)}
}

// fromLoad returns the FROM and WHERE clauses for all rows of the load. The load's id is their parameter.
func (p *plan) fromLoad(table target.Name) string {
	return p.statement(" FROM %s WHERE %s = ?", table.SQL(), p.column(loadAt))
}

// fromRows is fromLoad for the amended rows only.
func (p *plan) fromRows(table target.Name, rows []Amendment) string {
	where, columns := p.whereRows(rows)
	return p.statement(" FROM %s"+where, append([]any{table.SQL()}, columns...)...)
}

func (c *connection) amendRows(ctx context.Context, alike []Amendment) error {
	table := c.table.Name
	if c.Table.Partitioned && c.at.phase == phaseLoading {
		table = c.partition().Staging
	}
	switch {
	case c.log != nil:
		return c.advance(ctx, c.at, func(context.Context) error {
			for _, a := range alike {
				c.log.Withdraw(c.Batch, c.ID, a.Row, a.Phone)
			}
			return nil
		})
	case alike[0].Erased:
		return c.eraseRows(ctx, table, alike)
	}
	tags := findColumn(c.table.Columns, nil, target.TagsColumn)
	err := c.markRows(ctx, table, alike, tags)
	if err != nil && tags >= 0 && !alike[0].Restored && classify(c.dialect(), err) == target.Refused { // a column too short for the tag must not keep a row ok
		return c.markRows(ctx, table, alike, -1)
	}
	return err
}

// markRows sets audit_ok. tags is the position of audit_tags, or -1 to leave that column alone.
func (c *connection) markRows(ctx context.Context, table target.Name, alike []Amendment, tags int) error {
	ok, yes, value := c.okColumn(c.table.Columns)
	if alike[0].Restored {
		value = yes
	}
	update, names, args := "UPDATE %s SET %s = "+value, []any{table.SQL(), ok}, []any{}
	if tags >= 0 && alike[0].Tags == "" {
		update, names = update+", %s = NULL", append(names, c.quoted(target.TagsColumn))
	} else if tags >= 0 {
		update, names, args = update+", %s = ?", append(names, c.quoted(target.TagsColumn)), append(args, alike[0].Tags)
	}
	where, columns := c.whereRows(alike)
	return c.transact(ctx, func(ctx context.Context) error {
		_, err := c.conn.Exec(ctx, c.statement(update+where, append(names, columns...)...), append(args, c.ID)...)
		return err
	})
}

// eraseRows deletes rows. It counts them first, because the ledger is updated before the delete and must match it.
func (c *connection) eraseRows(ctx context.Context, table target.Name, alike []Amendment) error {
	from := c.fromRows(table, alike)
	found, err := c.count(ctx, from)
	if err != nil || found == 0 {
		return err
	}
	to := c.at
	to.loaded, to.skipped = to.loaded-found, to.skipped+found
	err = c.advance(ctx, to, func(ctx context.Context) error {
		_, err := c.conn.Exec(ctx, "DELETE"+from, c.ID)
		return err
	})
	if scrub := c.dialect().Traits().Scrub; err == nil && scrub != "" {
		_, _ = c.conn.Query(ctx, scrub) // if a reader blocks this, the last connection to close does it
	}
	return err
}

func (c *connection) count(ctx context.Context, from string) (found int64, _ error) {
	err := c.call(ctx, func(ctx context.Context) (err error) {
		found, err = count(ctx, c.conn, from, c.ID)
		return err
	})
	return found, err
}

func count(ctx context.Context, conn target.Conn, from string, args ...any) (found int64, _ error) {
	rows, err := conn.Query(ctx, "SELECT COUNT(*)"+from, args...)
	if err != nil {
		return 0, err
	}
	err = parseNumbers(rows[0], &found)
	return found, err
}
