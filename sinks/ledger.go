package sinks

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"sluice/sinks/internal/target"
)

// The ledger makes each row arrive exactly once. It is a table beside the target, with one row for
// each load, which holds the load's position.
//
// Every transaction of a load first updates that row, on the condition that its step is the one that
// the loader last saw. So rows and progress commit together, and an out-of-date loader changes nothing.
//
// When an outcome is unknown, as after a commit without an answer, the loader reconnects and claims the row: it increments the step,
// and reads the position. If the old session still has an open transaction, that holds the row's lock, so the claim waits until it
// commits or dies. After the claim, no statement of an old session can match the step. The loader never trusts its own memory.
const ledgerName = "sluice_ledger"

// The phases of a load. Only those that are ready are in the view.
const (
	phaseUnknown    = "" // the ledger lacks the load
	phaseLoading    = "loading"
	phasePublishing = "publishing" // all rows are staged
	phaseReady      = "ready"
	phaseWithdrawn  = "withdrawn" // final, during and after the removal of its rows
)

// A position is a load's row in the ledger.
type position struct {
	phase           string
	step, lastRow   int64
	loaded, refused int64
	skipped         int64 // never loaded, or deleted since
}

// upTo returns the position after the row last, when loaded more rows have been written.
func (at position) upTo(last target.Row, loaded int) position {
	to := position{phase: phaseLoading, lastRow: last.Number, loaded: at.loaded + int64(loaded), skipped: last.Skipped}
	to.refused = last.Seen - to.loaded - to.skipped
	return to
}

func (p *plan) createLedger() string {
	d := p.dialect()
	text := func(chars int) string {
		return d.Declare(target.Type{Kind: target.Text, MaxChars: chars}) + " NOT NULL"
	}
	number := d.Declare(target.Type{Kind: target.Integer, Bits: 64}) + " DEFAULT 0 NOT NULL"
	return createTable(p.ledger.Name, []string{
		"audit_load " + text(loadIDSize), "table_name " + text(128), "audit_batch " + text(64), "phase " + text(16),
		"step " + number, "last_row " + number, "loaded_rows " + number, "refused_rows " + number, "skipped_rows " + number,
		"changed_at " + d.Declare(target.Type{Kind: target.Instant, Scale: 6}) + " DEFAULT CURRENT_TIMESTAMP NOT NULL",
		"PRIMARY KEY (audit_load, table_name)",
	})
}

// statement numbers each ? in format as a parameter. It inserts the names afterwards, because a name may contain a ?.
func (p *plan) statement(format string, names ...any) string {
	parts := strings.Split(format, "?")
	for n := 1; n < len(parts); n++ {
		parts[n] = fmt.Sprintf(p.dialect().Traits().Bind, n) + parts[n]
	}
	return fmt.Sprintf(strings.Join(parts, ""), names...)
}

const ownLedgerRow = " WHERE audit_load = ? AND table_name = ?"

// ledgerKey returns the table_name of the plan's rows in the ledger. Every reader of loads, in any
// release, asks for a table's exact name. So the rows of diffs have another, which fits the column.
func (p *plan) ledgerKey() string {
	if p.merge == nil {
		return p.table.Table
	}
	return fmt.Sprintf("apply %.24s %.8x", p.table.Table, sha256.Sum256([]byte(p.table.Table)))
}

var errUnknownHere = target.Errorf(target.Fatal, "this target does not know the load, which began in another: give the sink its old URL. In a cluster, mount the same folder on every node")

// claim fences off the load's earlier sessions, and reads its position. A new load gets a ledger row in the given
// phase, unless that is phaseUnknown. If check is not nil, it runs while the row is locked, and can undo the claim.
func (c *connection) claim(ctx context.Context, phase string, check func(context.Context) error) error {
	times, err := c.timeTransaction(ctx, func(ctx context.Context) error {
		found, err := c.conn.Exec(ctx, c.statement("UPDATE %s SET step = step + 1"+ownLedgerRow, c.ledger.SQL()), c.ID, c.ledgerKey())
		switch {
		case err != nil || found > 0:
		case c.Moved:
			return errUnknownHere
		case phase == phaseUnknown:
			return nil
		default:
			err = c.addLedgerRow(ctx, phase)
		}
		if err != nil {
			return err
		}
		rows, err := c.readLedger(ctx, c.conn)
		if err != nil {
			return err
		}
		if err := c.at.parse(rows); err != nil || check == nil {
			return err
		}
		return check(ctx)
	})
	if err == nil && phase != phaseUnknown {
		c.job.sink.health.wrote(times)
	}
	return err
}

func (c *connection) addLedgerRow(ctx context.Context, phase string) error {
	_, err := c.conn.Exec(ctx, c.statement("INSERT INTO %s (audit_load, table_name, audit_batch, phase) VALUES (?, ?, ?, ?)", c.ledger.SQL()), c.ID, c.ledgerKey(), c.Batch, phase)
	if err != nil && classify(c.dialect(), err) == target.Refused {
		return target.Errorf(target.Transient, "the ledger would not take the load: %w", err) // an old session was quicker
	}
	return err
}

func (p *plan) ledgerBehind(table target.Name) error {
	return target.Errorf(target.Fatal, "%s has rows of this load that %s does not record: restore the load's row in that ledger, or run sluice batch deliver --again", table.SQL(), p.ledger.SQL())
}

func (p *plan) readLedger(ctx context.Context, conn target.Conn) ([][]string, error) {
	return conn.Query(ctx, p.statement("SELECT phase, step, last_row, loaded_rows, refused_rows, skipped_rows FROM %s"+ownLedgerRow, p.ledger.SQL()), p.ID, p.ledgerKey())
}

func (at *position) parse(rows [][]string) error {
	if len(rows) != 1 {
		return target.Errorf(target.Fatal, "%s has %d rows for the load: give it the primary key that sluice sink ddl prints", ledgerName, len(rows))
	}
	at.phase = rows[0][0]
	return parseNumbers(rows[0][1:], &at.step, &at.lastRow, &at.loaded, &at.refused, &at.skipped)
}

func parseNumbers(texts []string, into ...*int64) (err error) {
	for i, number := range into {
		if *number, err = strconv.ParseInt(texts[i], 10, 64); err != nil {
			return target.Errorf(target.Fatal, "the database returned another value where sluice wrote a whole number: %w", err)
		}
	}
	return nil
}

// advance commits a new position in one transaction with work, which may be nil.
func (c *connection) advance(ctx context.Context, to position, work func(context.Context) error) error {
	to.step = c.at.step + 1
	times, err := c.timeTransaction(ctx, func(ctx context.Context) error {
		if err := c.record(ctx, to); err != nil || work == nil {
			return err
		}
		return work(ctx)
	})
	if err == nil {
		c.at = to
		c.job.sink.health.wrote(times)
	}
	return err
}

func (c *connection) record(ctx context.Context, to position) error {
	if c.log != nil {
		c.recordInLog(to)
		return nil
	}
	update := c.statement("UPDATE %s SET phase = ?, step = ?, last_row = ?, loaded_rows = ?, refused_rows = ?, skipped_rows = ?, changed_at = CURRENT_TIMESTAMP"+ownLedgerRow+" AND step = ?", c.ledger.SQL())
	switch found, err := c.conn.Exec(ctx, update, to.phase, to.step, to.lastRow, to.loaded, to.refused, to.skipped, c.ID, c.ledgerKey(), c.at.step); {
	case err != nil && classify(c.dialect(), err) == target.Refused:
		return target.Errorf(target.Fatal, "%s cannot be written: %w", ledgerName, err) // no row is to blame
	case err == nil && found != 1:
		return target.Errorf(target.Transient, "another session has claimed the load")
	default:
		return err
	}
}

func (c *connection) setPhase(ctx context.Context, phase string) error {
	to := c.at
	to.phase = phase
	return c.advance(ctx, to, nil)
}
