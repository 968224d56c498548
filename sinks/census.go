package sinks

import (
	"cmp"
	"context"
	"slices"

	"sluice/sinks/internal/target"
)

// A Census is what a database has of one load.
type Census struct {
	// Phase is the ledger's: loading, publishing, ready or withdrawn, or "" if that lacks the load.
	Phase string
	// Ready means that the view shows it, and Withdrawn that it has been taken back.
	Ready, Withdrawn bool
	// Loaded is the ledger's count, and Rows the table's.
	Loaded, Rows int
	// Unamended counts the rows that are still ok, or still there, though an amendment says otherwise.
	Unamended int
	// Others are the table's other loads, by their ids.
	Others map[string]Stranger
}

// A Stranger is a load of which only the ledger tells.
type Stranger struct {
	Batch     string
	Withdrawn bool
}

// TakeCensus changes nothing. It is not for a topic. With others, it fills [Census.Others].
func TakeCensus(ctx context.Context, s Settings, l Load, amended []Amendment, others bool) (found Census, _ error) {
	err := visitFor(ctx, longestCall, s, l.Address, true, func(ctx context.Context, conn target.Conn) error {
		p, err := survey(ctx, conn, &l)
		if err == nil && p.ledger.Exists() {
			err = found.askLedger(ctx, conn, p, others)
		}
		if err != nil || !p.hasOwnColumns() {
			return err
		}
		rows, err := count(ctx, conn, p.statement(" FROM %s WHERE %s = ?", p.table.SQL(), p.column(loadAt)), l.ID)
		found.Rows = int(rows)
		return cmp.Or(err, found.countUnamended(ctx, conn, p, amended, true), found.countUnamended(ctx, conn, p, amended, false))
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

func (c *Census) countUnamended(ctx context.Context, conn target.Conn, p *plan, amended []Amendment, erased bool) error {
	ok, yes, _ := p.verdict(p.table.Columns)
	for rows := range slices.Chunk(slices.DeleteFunc(slices.Clone(amended), func(a Amendment) bool { return a.Erased != erased }), maxListed) {
		where, columns := p.whereRows(rows)
		from := p.statement(" FROM %s"+where, append([]any{p.table.SQL()}, columns...)...)
		if !erased {
			from += " AND " + ok + " = " + yes
		}
		found, err := count(ctx, conn, from, p.ID)
		c.Unamended += int(found)
		if err != nil {
			return err
		}
	}
	return nil
}
