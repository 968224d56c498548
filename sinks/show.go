package sinks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/sinks/internal/pace"
	"sluice/sinks/internal/target"
)

// countedAtOnce is how many rows one statement may count while others use the database.
const countedAtOnce = 10_000

// show makes the load ready. That commits only if the table has as many rows as the ledger
// says, and if the view then shows exactly the ok ones. So no dialler sees a load that fails here.
func (c *connection) show(ctx context.Context) error {
	ready := c.at
	ready.phase = phaseReady
	if c.counted == nil && c.at.loaded > countedAtOnce && !c.job.sink.health.alone() {
		if err := c.countInRanges(ctx, ready); err != nil {
			return err
		}
	}
	if _, err := c.acquireUnamended(ctx, 0); err != nil {
		return err
	}
	return c.advance(ctx, ready, func(ctx context.Context) error {
		before, rest := tally{exact: true}, ""
		if c.counted != nil {
			before, rest = *c.counted, fmt.Sprint(" AND {row} > ", c.at.lastRow)
		}
		t, err := c.tallyWhere(ctx, c.conn.Query, rest)
		switch t = t.plus(before); {
		case err != nil:
			return err
		case t.rows != c.at.loaded:
			return c.wrongRows(c.table.Name, t.rows)
		case c.hasView() && !t.exact:
			return c.viewDisagrees("shows %d rows of this load instead of its %d ok rows", t.shown, t.ok)
		}
		return nil
	})
}

// countInRanges spares the other users a count of the whole load, which would take seconds. The view shows only a load
// that is ready, so each range is counted in a transaction that makes it so, and is rolled back.
func (c *connection) countInRanges(ctx context.Context, ready position) error {
	if indexed, err := c.indexed(ctx, c.query); err != nil || !indexed { // each range would read the whole table
		return err
	}
	var size pace.Size
	all := tally{exact: true}
	for after := int64(0); after < c.at.lastRow; {
		if _, err := c.job.acquire(ctx, 0); err != nil {
			return err
		}
		start, rows := time.Now(), min(size.Rows(), countedAtOnce)
		last := min(after+int64(rows), c.at.lastRow)
		err := c.advance(ctx, ready, func(ctx context.Context) error {
			t, err := c.tallyWhere(ctx, c.conn.Query, fmt.Sprintf(" AND {row} > %d AND {row} <= %d", after, last))
			if err != nil {
				return err
			}
			all = all.plus(t)
			return errTrial
		})
		if !errors.Is(err, errTrial) {
			return err
		}
		size.Adapt(rows, time.Since(start), c.job.sink.health.chunk())
		c.markProgress()
		after = last
	}
	c.counted = &all
	return nil
}

func (c *connection) wrongRows(table target.Name, found int64) error {
	return target.Errorf(target.Fatal, "%s has %d rows of this load, and %d were loaded: find what else changes the table, and run sluice batch deliver --again", table.SQL(), found, c.at.loaded)
}
