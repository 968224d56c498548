package sinks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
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

// amendOnly applies amendments and creates nothing.
func (c *connection) amendOnly(ctx context.Context) error {
	switch {
	case c.job.load.Address.IsFolder():
		return c.amendFiles(ctx)
	case c.log != nil:
		if err := c.readLog(ctx); err != nil {
			return err
		}
		// A ledger that shows no rows may have lost its entry, and a withdraw record too many does no harm.
		return c.amend(ctx, func(a Amendment) bool { return c.isLoaded(a) || c.at.loaded == 0 && c.at.phase != phaseWithdrawn })
	}
	if err := c.claimIfThere(ctx, phaseUnknown); err != nil {
		return err
	}
	// The table may have rows that the ledger has lost, so every amendment is tried.
	return c.amend(ctx, func(Amendment) bool { return true })
}

// isLoaded reports whether the ledger says that the target has an amendment's row. The source covers the other rows.
func (c *connection) isLoaded(a Amendment) bool {
	return a.Row <= c.at.lastRow && c.at.loaded > 0 && c.at.phase != phaseWithdrawn
}

// amend applies the amendments that are due. If the load is being published, amend
// finishes that first, because until then the rows may be in either table.
func (c *connection) amend(ctx context.Context, due func(Amendment) bool) error {
	if c.at.phase == phasePublishing && c.table.Exists() {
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
	all = slices.DeleteFunc(latest(all), func(a Amendment) bool { return !due(a) || a.Restored && c.log != nil })
	switch {
	case len(all) == 0:
	case c.log != nil:
		err = c.eachChunk(ctx, all, func(alike []Amendment) error { return c.amendLog(ctx, alike) })
	default:
		err = c.amendTable(ctx, all)
	}
	if err != nil {
		return err
	}
	return asFatal(applied())
}

// eachChunk hands over amendments of one kind at a time, at the sink's pace.
func (c *connection) eachChunk(ctx context.Context, all []Amendment, apply func(alike []Amendment) error) error {
	for alike := range alikeRuns(all) {
		for len(alike) > 0 {
			rows, err := c.job.acquire(ctx, len(alike))
			if err != nil {
				return err
			}
			if err := apply(alike[:rows]); err != nil {
				return err
			}
			c.markProgress()
			alike = alike[rows:]
		}
	}
	return nil
}

// alikeRuns groups amendments so that one statement serves each group.
func alikeRuns(all []Amendment) iter.Seq[[]Amendment] {
	return func(yield func([]Amendment) bool) {
		byKind := map[string][]Amendment{}
		for _, a := range all {
			kind := fmt.Sprint(a.Restored, a.Erased, a.Tags) // in this order, so that nobody's withdrawal waits for a restored row
			byKind[kind] = append(byKind[kind], a)
		}
		for _, kind := range slices.Sorted(maps.Keys(byKind)) {
			for alike := range slices.Chunk(byKind[kind], maxListed) {
				if !yield(alike) {
					return
				}
			}
		}
	}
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

func inRows(rows []Amendment) string {
	numbers := make([]string, len(rows))
	for i, a := range rows {
		numbers[i] = strconv.FormatInt(a.Row, 10)
	}
	return " IN (" + strings.Join(numbers, ", ") + ")"
}

// fromLoad returns the FROM and WHERE clauses for all rows of the load. The load's id is their parameter.
func (p *plan) fromLoad(table target.Name) string {
	return p.statement(" FROM %s WHERE %s = ?", table.SQL(), p.column(loadAt))
}

// fromRows is fromLoad for the amended rows only.
func (p *plan) fromRows(table target.Name, rows []Amendment) string {
	return p.fromLoad(table) + " AND " + p.column(rowAt) + inRows(rows)
}

func (c *connection) amendLog(ctx context.Context, alike []Amendment) error {
	return c.advance(ctx, c.at, func(context.Context) error {
		for _, a := range alike {
			c.log.Withdraw(c.Batch, c.ID, a.Row, a.Phone)
		}
		return nil
	})
}

// amendTable changes the rows before it checks the view, so that a fault of the view holds up no withdrawal that can be made.
func (c *connection) amendTable(ctx context.Context, all []Amendment) error {
	if err := c.checkTable(); err != nil {
		return err
	} else if !c.table.Exists() {
		return nil
	}
	table, err := c.findRows(ctx, c.at.phase)
	if err != nil {
		return err
	}
	if err := c.eachChunk(ctx, all, func(alike []Amendment) error { return c.amendRows(ctx, table, alike) }); err != nil {
		return err
	}
	if err := c.checkView(ctx, c.query); err != nil {
		return err
	}
	switch l, err := c.measureLag(ctx, c.query, table, all); {
	case err != nil:
		return err
	case l.inTable+l.unrestored > 0:
		return swallowed(table, "change", l.inTable+l.unrestored)
	case l.inView > 0:
		return c.viewDisagrees("still shows %d of the withdrawn rows", l.inView)
	case l.unshown > 0 && c.at.phase == phaseReady:
		return c.viewDisagrees("does not show %d of the restored rows", l.unshown)
	case l.unshown > 0 && c.at.phase == phaseUnknown:
		return c.ledgerBehind(table)
	}
	return nil
}

func (c *connection) amendRows(ctx context.Context, table target.Name, alike []Amendment) error {
	if alike[0].Erased {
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
	update, names = update+" WHERE %s = ? AND %s"+inRows(alike), append(names, c.column(loadAt), c.column(rowAt))
	mark := func(ctx context.Context) error {
		_, err := c.conn.Exec(ctx, c.statement(update, names...), append(args, c.ID)...)
		return err
	}
	if alike[0].Restored && c.at.phase != phaseUnknown { // a session that has been replaced must not undo its successor's withdrawal
		return c.advance(ctx, c.at, mark)
	}
	return c.transact(ctx, mark)
}

// eraseRows deletes rows. It counts them first, because the ledger is updated before the delete and must match it.
func (c *connection) eraseRows(ctx context.Context, table target.Name, alike []Amendment) error {
	from := c.fromRows(table, alike)
	found, err := count(ctx, c.query, from, c.ID)
	if err != nil || found == 0 {
		return err
	}
	erase := func(ctx context.Context) error {
		if _, err := c.conn.Exec(ctx, "DELETE"+from, c.ID); err != nil {
			return err
		}
		left, err := count(ctx, c.conn.Query, from, c.ID)
		if err == nil && left > 0 {
			return swallowed(table, "delete", left)
		}
		return err
	}
	if c.at.phase == phaseUnknown {
		err = c.transact(ctx, erase)
	} else {
		to := c.at
		to.loaded, to.skipped = to.loaded-found, to.skipped+found
		err = c.advance(ctx, to, erase)
	}
	if scrub := c.dialect().Traits().Scrub; err == nil && scrub != "" {
		_, _ = c.conn.Query(ctx, scrub) // if a reader blocks this, the last connection to close does it
	}
	return err
}
