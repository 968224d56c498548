package sinks

import (
	"context"
	"math"

	"sluice/sinks/internal/target"
)

// withdraw takes the load out of the view, and fences off any session that is still adding rows.
func (c *connection) withdraw(ctx context.Context) error {
	if c.log != nil {
		return c.retract(ctx)
	} else if c.job.load.Address.IsFolder() {
		return c.retractFiles(ctx)
	}
	if err := c.claimIfThere(ctx, phaseWithdrawn); err != nil || !c.ledger.Exists() || c.at.phase == phaseWithdrawn {
		return err
	}
	return c.setPhase(ctx, phaseWithdrawn)
}

// hide withdraws the load, and reports whether that has taken it out of the view. If not, deleting its rows may still do so.
func (c *connection) hide(ctx context.Context) (hidden bool, _ error) {
	if err := c.withdraw(ctx); err != nil {
		return false, err
	} else if !c.Address.IsDatabase() || !c.hasView() {
		return true, nil
	} else if !c.viewNamesRows() {
		return false, nil
	}
	shown, err := count(ctx, c.query, c.fromView(), c.ID)
	if err != nil && classify(c.dialect(), err) == target.Transient {
		return false, err
	}
	return err == nil && shown == 0, nil // remove reports a view that cannot be read
}

// claimIfThere is claim, but does nothing if the ledger table is gone.
func (c *connection) claimIfThere(ctx context.Context, phase string) error {
	err := c.describe(ctx)
	switch {
	case err != nil:
		return err
	case !c.ledger.Exists() && c.Moved:
		return errUnknownHere
	case !c.ledger.Exists():
		return nil
	}
	if err = c.claim(ctx, phase, nil); err == nil && c.at.phase != phaseUnknown {
		c.reportCounts()
	}
	return err
}

// remove drops the load's partition, if any. It then deletes its rows too, in case a DBA has moved them to another partition.
func (c *connection) remove(ctx context.Context) error {
	if err := c.withdraw(ctx); err != nil {
		return err
	}
	if c.table.DeleteHooks && c.checkTable() == nil {
		if err := c.deleteRows(ctx); err != nil {
			return err
		}
	}
	if c.Table.Partitioned {
		if err := c.alter(ctx, target.Partitioner.Drop); err != nil {
			return err
		}
	}
	if err := c.checkTable(); err != nil || !c.table.Exists() {
		return err
	}
	if err := c.deleteRows(ctx); err != nil {
		return err
	}
	if err := c.checkView(ctx, c.query); err != nil {
		return err
	}
	switch t, err := c.tally(ctx, c.query); {
	case err != nil:
		return err
	case t.rows > 0:
		return swallowed(c.table.Name, "delete", t.rows)
	case t.shown > 0:
		return c.viewDisagrees("still shows %d rows of the removed load", t.shown)
	}
	return nil
}

// deleteRows records no progress in the ledger, because a second attempt finds only the remaining rows.
func (c *connection) deleteRows(ctx context.Context) error {
	all, err := c.measure(ctx, c.table.Name, c.ID)
	if err != nil || all.rows == 0 {
		return err
	}
	left := all.rows
	c.reportLeft(left)
	statement := c.statement("DELETE FROM %[1]s WHERE %[2]s = ? AND %[3]s >= ? AND %[3]s < ?", c.table.SQL(), c.column(loadAt), c.column(rowAt))
	return c.eachRange(ctx, all, math.MaxInt64, func(from, to int64) (deleted int64, _ error) {
		times, err := c.timeTransaction(ctx, func(ctx context.Context) (err error) {
			deleted, err = c.conn.Exec(ctx, statement, c.ID, from, to)
			return err
		})
		if err == nil && deleted > 0 {
			c.job.sink.health.wrote(times)
			left -= deleted
			c.reportLeft(left)
		}
		return deleted, err
	})
}

func (c *connection) reportLeft(rows int64) {
	c.job.update(func(p *Progress) { p.Removed = int(max(c.at.loaded-rows, 0)) })
	c.markProgress()
}
