package sinks

import (
	"context"
	"time"

	"sluice/sinks/internal/pace"
	"sluice/sinks/internal/target"
)

// An extent is how many rows a load has in a table, and their lowest and highest audit_row.
type extent struct{ rows, first, last int64 }

func (c *connection) measure(ctx context.Context, table target.Name, load string) (e extent, _ error) {
	if _, err := c.job.acquire(ctx, 0); err != nil {
		return e, err
	}
	rows, err := c.query(ctx, c.statement("SELECT COUNT(*), MIN(%[3]s), MAX(%[3]s) FROM %[1]s WHERE %[2]s = ?", table.SQL(), c.column(loadAt), c.column(rowAt)), load)
	if err == nil && rows[0][0] != "0" {
		err = parseNumbers(rows[0], &e.rows, &e.first, &e.last)
	}
	return e, err
}

// Without an index each chunk reads the whole table, and a smaller one would save nothing.
const unindexedChunk = 50_000

// A range of row numbers is at most maxSpread times as wide as its chunk, because the rows in it may be dense.
const maxSpread = 20

// eachRange goes through a load by ranges of audit_row, so that every planner uses the index. It keeps to the
// sink's pace. No range is wider than widest. work gets a range without its end, and returns how many rows it had.
func (c *connection) eachRange(ctx context.Context, e extent, widest int64, work func(from, to int64) (int64, error)) error {
	if e.rows == 0 {
		return nil
	}
	size, least, spread := pace.Size{}, 0, max(min((e.last-e.first+1)/e.rows, maxSpread), 1)
	if indexed, err := c.indexed(ctx, c.query); err != nil {
		return err
	} else if !indexed {
		least = unindexedChunk
	}
	for from, owed := e.first, 0; from <= e.last; {
		rows, err := c.job.acquire(ctx, int(min(int64(max(size.Rows(), least)), widest/spread, (e.last-from)/spread+1+int64(owed))))
		if err != nil {
			return err
		} else if owed >= rows { // the last range had more rows than it was charged for
			owed -= rows
			continue
		}
		start, to := time.Now(), from+int64(rows-owed)*spread
		found, err := work(from, to)
		if err != nil {
			return err
		}
		size.Adapt(rows, time.Since(start), c.job.sink.health.chunk())
		c.markProgress()
		from, owed = to, max(owed+int(found)-rows, 0)
	}
	return nil
}
