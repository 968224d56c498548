package sinks

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"sluice/sinks/internal/target"
)

// A load into a [target.Log] uses the same lanes, rate limit, chunks and bisector as a load into a
// table. Its ledger differs, and its rows cannot be counted or deleted.

// A logEntry is a position, as a log or a folder keeps it.
type logEntry struct {
	Batch   string `json:"audit_batch"`
	Phase   string `json:"phase"`
	LastRow int64  `json:"last_row"`
	Loaded  int64  `json:"loaded_rows"`
	Refused int64  `json:"refused_rows"`
	Skipped int64  `json:"skipped_rows"`
	// Folder is the name under which its files are published, if it has any.
	Folder string `json:"folder,omitempty"`
}

func planLog(l *Load) (*plan, error) {
	p := &plan{Load: l, table: target.Table{Name: target.Name{Table: l.Table.Name}}}
	for _, c := range slices.Concat(loadColumns, l.Columns) {
		if err := p.addColumn(c, target.Column{Name: c.Name, Type: c.Type}); err != nil {
			return nil, misfit("column %q: %w", c.Name, err)
		}
	}
	return p, nil
}

// openLog opens a target that is to take rows.
func openLog(ctx context.Context, opener target.Opener, l *Load, create bool) error {
	err := openAsItIs(ctx, opener, l, create)
	if log, isLog := opener.(target.Log); isLog && err == nil {
		return log.CheckSettings()
	}
	return err
}

// openAsItIs is for an opt-out or an undo, which must not wait for someone to correct the settings.
func openAsItIs(ctx context.Context, log target.Opener, l *Load, create bool) error {
	err := log.Open(ctx, l.Table.Name, create && l.Table.Create)
	switch {
	case !errors.Is(err, target.ErrAbsent):
		return err
	case l.Moved:
		return errUnknownHere
	case !l.Table.Create:
		return target.Errorf(target.Fatal, "%w, and create is false: sluice sink ddl prints what it needs", err)
	}
	return nil
}

// claimLog begins a job that adds rows. Without its entry, it would send them all again.
func (c *connection) claimLog(ctx context.Context, beforeWrite func() error) error {
	if err := c.planAndOpen(ctx, openLog); err != nil {
		return err
	}
	if err := beforeWrite(); err != nil {
		return asFatal(err)
	}
	if err := c.readLogEntry(ctx); err != nil || c.at.phase != phaseUnknown {
		return err
	} else if loaded := c.knownLoaded(); loaded > 0 {
		return target.Errorf(target.Fatal, "the ledger topic has lost its record of the %d rows that %s already has: run sluice batch deliver --again", loaded, c.Table.Name)
	}
	return c.setPhase(ctx, phaseLoading)
}

func (c *connection) knownLoaded() int64 { return int64(max(c.Loaded, c.job.Progress().Loaded)) }

// readLog is claimLog for a job that only withdraws rows. It goes on without the entry.
func (c *connection) readLog(ctx context.Context) error {
	if err := c.planAndOpen(ctx, openAsItIs); err != nil {
		return err
	}
	return c.readLogEntry(ctx)
}

func (c *connection) planAndOpen(ctx context.Context, open func(context.Context, target.Opener, *Load, bool) error) (err error) {
	if c.plan, err = planLog(&c.job.load); err != nil {
		return err
	}
	return c.call(ctx, func(ctx context.Context) error { return open(ctx, c.log, c.Load, !c.Moved) })
}

// readLogEntry fences off the load's earlier sessions, and reads its position. That stays unknown if the entry is absent or out of date.
func (c *connection) readLogEntry(ctx context.Context) error {
	var stored []byte
	err := c.call(ctx, func(ctx context.Context) (err error) {
		stored, err = c.log.Claim(ctx, c.ID+" "+c.Table.Name)
		return err
	})
	switch {
	case err != nil:
		return err
	case stored == nil && c.Moved:
		return errUnknownHere
	case stored == nil:
		return nil
	}
	var entry logEntry
	err = json.Unmarshal(stored, &entry)
	if entry.Loaded >= c.knownLoaded() || entry.Phase == phaseWithdrawn {
		c.at = position{phase: entry.Phase, lastRow: entry.LastRow, loaded: entry.Loaded, refused: entry.Refused, skipped: entry.Skipped}
	}
	return asFatal(err)
}

func (c *connection) recordInLog(to position) {
	if to.phase == phaseUnknown { // an entry that is made up would hide the loss
		return
	}
	entry, _ := json.Marshal(logEntry{c.Batch, to.phase, to.lastRow, to.loaded, to.refused, to.skipped, ""}) // it has only text and numbers
	c.log.Record(entry)
}

func (c *connection) retract(ctx context.Context) error {
	if err := c.readLog(ctx); err != nil {
		return err
	}
	c.reportCounts()
	if c.at.phase == phaseWithdrawn {
		return nil
	}
	to := c.at
	to.phase = phaseWithdrawn
	return c.advance(ctx, to, func(context.Context) error {
		c.log.Retract(c.Batch, c.ID) // even if the ledger shows no rows, since it may have lost its entry
		return nil
	})
}
