package sinks

import (
	"context"
	"time"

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

// claimIfThere is claim, but does nothing if the ledger table is gone.
func (c *connection) claimIfThere(ctx context.Context, phase string) error {
	err := c.call(ctx, func(ctx context.Context) (err error) {
		c.plan, err = describeTables(ctx, c.conn, &c.job.load)
		return err
	})
	switch {
	case err != nil:
		return err
	case !c.ledger.Exists() && c.Moved:
		return errUnknownHere
	case !c.ledger.Exists():
		return nil
	}
	if err = c.claim(ctx, phase); err == nil {
		c.reportCounts()
	}
	return err
}

// remove drops the load's partition, if any. It then deletes its rows too, in case a DBA has moved them to another partition.
func (c *connection) remove(ctx context.Context) error {
	if err := c.withdraw(ctx); err != nil {
		return err
	}
	if c.Table.Partitioned {
		if err := c.alter(ctx, target.Partitioner.Drop); err != nil {
			return err
		}
	}
	if findColumn(c.table.Columns, nil, target.LoadColumn) < 0 {
		return nil // the table has been dropped
	}
	return c.deleteRows(ctx)
}

// Without an index each chunk reads the whole table, and a smaller one would save nothing.
const unindexedChunk = 50_000

// A range of row numbers is at most maxSpread times as wide as its chunk, because the rows in it may be dense.
const maxSpread = 20

// deleteRows deletes by ranges of audit_row, so that every planner uses the index. It records no
// progress in the ledger, because a second attempt finds only the remaining rows.
func (c *connection) deleteRows(ctx context.Context) error {
	names := []any{c.table.SQL(), c.column(loadAt), c.column(rowAt)}
	var left, first, last int64
	if _, err := c.job.acquire(ctx, 0); err != nil {
		return err
	}
	err := c.call(ctx, func(ctx context.Context) error {
		rows, err := c.conn.Query(ctx, c.statement("SELECT COUNT(*), MIN(%[3]s), MAX(%[3]s) FROM %[1]s WHERE %[2]s = ?", names...), c.ID)
		if err == nil && rows[0][0] != "0" {
			err = parseNumbers(rows[0], &left, &first, &last)
		}
		return err
	})
	if err != nil || left == 0 {
		return err
	}
	c.reportLeft(left)
	size, spread := newChunkSize(), min((last-first+1)/left, maxSpread)
	if !c.table.Indexed {
		size.least = unindexedChunk
	}
	for owed := 0; first <= last; {
		rows, err := c.job.acquire(ctx, size.rows())
		if err != nil {
			return err
		} else if owed >= rows { // the last range deleted more rows than it was charged for
			owed -= rows
			continue
		}
		var deleted int64
		start, end := time.Now(), first+int64(rows-owed)*max(spread, 1)
		err = c.transact(ctx, func(ctx context.Context) (err error) {
			deleted, err = c.conn.Exec(ctx, c.statement("DELETE FROM %[1]s WHERE %[2]s = ? AND %[3]s >= ? AND %[3]s < ?", names...), c.ID, first, end)
			return err
		})
		if err != nil {
			return err
		}
		c.resize(&size, rows, time.Since(start))
		first, left, owed = end, left-deleted, max(owed+int(deleted)-rows, 0)
		c.reportLeft(left)
	}
	return nil
}

func (c *connection) reportLeft(rows int64) {
	c.job.update(func(p *Progress) { p.Removed = int(max(c.at.loaded-rows, 0)) })
	c.markProgress()
}
