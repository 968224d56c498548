package sinks

import (
	"context"

	"sluice/sinks/internal/target"
)

// A Census is what a database holds of one load.
type Census struct {
	// Phase is the load's phase in the ledger: loading, publishing, ready or withdrawn. It is "" if the ledger lacks the load.
	Phase string
	// Ready means that the view shows the load, and Withdrawn that the load was undone.
	Ready, Withdrawn bool
	// Loaded is the number of rows according to the ledger, and Rows the number found in the table.
	Loaded, Rows int
	// Unamended counts the rows that are still ok, or still there, though an amendment says otherwise.
	Unamended int
	// Unrestored counts the rows that are not ok, though an amendment has restored them.
	Unrestored int
	// OK counts the table's ok rows, and Shown the view's rows. Exact means that they are the same rows.
	// Shown and Exact are zero if there is no view, or if it lacks audit_load or audit_row.
	OK, Shown int
	Exact     bool
	// Others are the table's other loads, by their ids.
	Others map[string]Stranger
}

// A Stranger is another load in the table's ledger, which the caller may not know.
type Stranger struct {
	Batch     string
	Withdrawn bool
}

// TakeCensus counts a load's rows, and changes nothing. It does not work on a topic. If others is true, it fills [Census.Others].
func TakeCensus(ctx context.Context, s Settings, l Load, amended []Amendment, others bool) (found Census, _ error) {
	err := withConnFor(ctx, longestCall, s, l.Address, true, func(ctx context.Context, conn target.Conn) error {
		p, err := describeTables(ctx, conn, &l)
		if err == nil && p.ledger.Exists() {
			err = found.askLedger(ctx, conn, p, others)
		}
		if err != nil || !p.table.Exists() || p.checkTable() != nil {
			return err
		}
		t, err := p.tally(ctx, conn.Query)
		if err != nil {
			return err
		}
		found.Rows, found.OK, found.Shown, found.Exact = int(t.rows), int(t.ok), int(t.shown), t.exact
		lag, err := p.measureLag(ctx, conn.Query, p.table.Name, latest(amended))
		found.Unamended, found.Unrestored = int(max(lag.inTable, lag.inView)), int(lag.unrestored)
		return err
	})
	return found, err
}

func (c *Census) askLedger(ctx context.Context, conn target.Conn, p *plan, others bool) error {
	var at position
	rows, err := p.readLedger(ctx, conn)
	if len(rows) > 0 {
		err = at.parse(rows)
	}
	c.Withdrawn = at.phase == phaseWithdrawn
	c.Phase, c.Ready, c.Loaded = at.phase, at.phase == phaseReady, int(at.loaded)
	if err != nil || !others {
		return err
	}
	rows, err = conn.Query(ctx, p.statement("SELECT audit_load, audit_batch, phase FROM %s WHERE table_name = ?", p.ledger.SQL()), p.table.Table)
	c.Others = map[string]Stranger{}
	for _, row := range rows {
		c.Others[row[0]] = Stranger{row[1], row[2] == phaseWithdrawn}
	}
	delete(c.Others, p.ID)
	return err
}
