package sinks

import (
	"context"
	"encoding/json"
	"time"

	"sluice/sinks/internal/target"
)

// A LedgerEntry is what a target's ledger says about one load.
type LedgerEntry struct {
	Batch     string
	Withdrawn bool
	Loaded    int
	// Changed is when the entry was last written, by the target's clock and to the second. It is zero if that is unknown.
	Changed time.Time
}

// Loads returns every load that the target's ledger has for l.Table, by id. It creates nothing, and
// returns no loads if there is no ledger. If the target is down, it fails with [ErrUnreachable].
func Loads(ctx context.Context, s Settings, l Load) (loads map[string]LedgerEntry, _ error) {
	err := withConnFor(ctx, s.Timeout, s, l.Address, true, func(ctx context.Context, conn target.Conn) (err error) {
		if log, isLog := conn.(target.Opener); isLog {
			loads, err = loadsInLog(ctx, log, l.Table.Name)
			return err
		}
		p, err := describeTables(ctx, conn, &l)
		if err == nil {
			loads, err = p.loadsInLedger(ctx, conn)
		}
		return err
	})
	return loads, err
}

func (p *plan) loadsInLedger(ctx context.Context, conn target.Conn) (map[string]LedgerEntry, error) {
	loads := map[string]LedgerEntry{}
	if !p.ledger.Exists() {
		return loads, nil
	}
	query := p.statement("SELECT audit_load, audit_batch, phase, loaded_rows, "+p.dialect().Traits().UTCText+" FROM %s WHERE table_name = ?", "changed_at", p.ledger.SQL())
	rows, err := conn.Query(ctx, query, p.table.Table)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		var loaded int64
		if err := parseNumbers(row[3:], &loaded); err != nil {
			return nil, err
		}
		changed, _ := time.Parse(time.DateTime, row[4]) // zero if it cannot be read
		loads[row[0]] = LedgerEntry{Batch: row[1], Withdrawn: row[2] == phaseWithdrawn, Loaded: int(loaded), Changed: changed}
	}
	return loads, nil
}

func loadsInLog(ctx context.Context, log target.Opener, table string) (map[string]LedgerEntry, error) {
	positions, err := log.Positions(ctx, table)
	if err != nil {
		return nil, err
	}
	loads := map[string]LedgerEntry{}
	for id, stored := range positions {
		var entry logEntry
		if err := json.Unmarshal(stored.Content, &entry); err != nil {
			return nil, target.Errorf(target.Fatal, "the ledger's entry for the load %s cannot be read: %w", id, err)
		}
		loads[id] = LedgerEntry{Batch: entry.Batch, Withdrawn: entry.Phase == phaseWithdrawn, Loaded: int(entry.Loaded), Changed: stored.Changed.UTC().Truncate(time.Second)}
	}
	return loads, nil
}
