package sinks

import (
	"context"
	"fmt"
	"slices"

	"sluice/sinks/internal/target"
)

// The ledger has a row for each time that a diff was applied to a table. Its audit_batch is the diff's digest,
// and its audit_load counts up from 1. So the ledger knows their order, and its primary key lets only one begin at a time.

// A diffEntry is a diff's row in the ledger.
type diffEntry struct{ id, digest, phase, applied, changed string }

func (p *plan) readDiffs(ctx context.Context, query querier) (entries []diffEntry, _ error) {
	rows, err := query(ctx, p.statement("SELECT audit_load, audit_batch, phase, loaded_rows, "+p.dialect().Traits().UTCText+" FROM %s WHERE table_name = ? ORDER BY audit_load",
		"changed_at", p.ledger.SQL()), p.ledgerKey())
	for _, row := range rows {
		entries = append(entries, diffEntry{row[0], row[1], row[2], row[3], row[4] + " UTC"})
	}
	return entries, err
}

// claim finds or adds the diff's row in the ledger, and claims it as a load does. It changes nothing if it sets Undecided.
func (a *applier) claim(ctx context.Context, c *connection) error {
	if err := c.call(ctx, func(ctx context.Context) error { return ensure(ctx, c.conn, object{&c.ledger, c.createLedger}) }); err != nil {
		return err
	}
	entries, err := c.readDiffs(ctx, c.query)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, a.owns) {
		if err := a.choose(ctx, c, entries); err != nil || a.Undecided != "" {
			return err
		}
	}
	c.ID = a.entry
	return c.claim(ctx, phaseLoading, func(ctx context.Context) error {
		entries, err := c.readDiffs(ctx, c.conn.Query)
		if err == nil && !slices.ContainsFunc(entries, a.owns) {
			return target.Errorf(target.Transient, "another diff has just begun")
		}
		return err
	})
}

func (a *applier) owns(e diffEntry) bool { return e.id == a.entry && e.digest == a.Digest }

// choose sets entry or Undecided. An earlier diff that comes again may be a stale retry, or the same change made
// once more. Only the user knows which.
func (a *applier) choose(ctx context.Context, c *connection, entries []diffEntry) error {
	last, own := diffEntry{id: "0"}, diffEntry{}
	for _, last = range entries {
		if last.digest == a.Digest {
			own = last
		}
	}
	switch {
	case own == last && (own.phase == phaseLoading || own.phase == phaseReady && !a.Again):
		a.entry, a.Replayed = own.id, own.phase == phaseReady
		return nil
	case own.phase == phaseReady && !a.Again:
		a.Undecided = fmt.Sprintf("this diff was applied at %s, and another has come since: pass --again if the table should get these changes once more", own.changed)
		return nil
	case own.phase == phaseWithdrawn && !a.Again:
		a.Undecided = fmt.Sprintf("this diff was abandoned after %s rows: pass --again to apply all of it, over any later changes", own.applied)
		return nil
	case last.phase == phaseLoading && !a.Abandon:
		a.Undecided = fmt.Sprintf("another diff is unfinished, with %s rows applied by %s: let it finish or run its command again, or pass --abandon to leave it as it is", last.applied, last.changed)
		return nil
	}
	var number int64
	if err := parseNumbers([]string{last.id}, &number); err != nil {
		return err
	}
	a.entry = fmt.Sprintf("%0*d", loadIDSize, number+1)
	if last.phase != phaseLoading {
		return nil
	}
	return c.transact(ctx, func(ctx context.Context) error {
		abandon := c.statement("UPDATE %s SET phase = ?, step = step + 1"+ownLedgerRow+" AND phase = ?", c.ledger.SQL())
		_, err := c.conn.Exec(ctx, abandon, phaseWithdrawn, last.id, c.ledgerKey(), phaseLoading)
		return err
	})
}
