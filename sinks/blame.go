package sinks

import (
	"context"

	"sluice/sinks/internal/target"
)

// A database gives the same kind of error for a bad row as for a table that takes no rows at all. So before the
// position moves past refused rows, the writer checks the table. If the table is at fault, the load fails,
// and the next attempt forgets those refusals. One accepted row clears the table, so scattered bad rows cost nothing.

// longStreak is how many rows the database must refuse in a row before the table is suspected. It is a power of two.
const longStreak = 16

// countRefusal checks the table each time that a long streak has doubled.
func (w *writer) countRefusal(ctx context.Context) error {
	w.streak++
	if w.streak < longStreak || w.streak&(w.streak-1) != 0 {
		return nil
	}
	return w.clearTable(ctx)
}

// clearTable fails if the streak is the table's fault.
func (w *writer) clearTable(ctx context.Context) error {
	if w.streak == 0 || w.log != nil {
		return nil
	} else if w.merge != nil {
		return w.merge.checkTable(ctx, w.connection)
	}
	err := w.call(ctx, func(ctx context.Context) error {
		now, err := describeTables(ctx, w.conn, w.Load)
		if err != nil {
			return err
		}
		return now.fit()
	})
	if err != nil || w.streak < longStreak {
		return err
	}
	return w.retryLoadedRow(ctx)
}

// retryLoadedRow finds the faults that the catalogue does not show, such as a trigger that refuses everything.
// It deletes a row that the table has taken, inserts it again, and rolls both back.
func (w *writer) retryLoadedRow(ctx context.Context) error {
	if w.at.loaded == 0 {
		return nil
	}
	if err := w.findWitness(ctx); err != nil || w.witness == nil {
		return err
	}
	var refusal error
	err := w.advance(ctx, w.at, func(ctx context.Context) error {
		deleted, err := w.conn.Exec(ctx, "DELETE"+w.fromRows(w.into, []Amendment{{Row: w.witness.Number}}), w.ID)
		if err != nil {
			return err
		} else if deleted != 1 {
			return errTrial
		}
		if refusal = w.insert(ctx, []target.Row{*w.witness}); refusal != nil {
			return refusal
		}
		return errTrial
	})
	switch {
	case classify(w.dialect(), err) != target.Refused:
		return err
	case refusal != nil:
		return target.Errorf(target.Fatal, "%s has changed during the load, and now refuses even row %d, which it took before (%w): fix its constraint or trigger", w.into.SQL(), w.witness.Number, refusal)
	}
	return nil
}

// findWitness reads the load's first row in the table from the source again. The witness stays nil if there is none.
func (w *writer) findWitness(ctx context.Context) error {
	if w.witness != nil {
		return nil
	}
	loaded, err := w.measure(ctx, w.into, w.ID)
	if err != nil || loaded.rows == 0 {
		return err
	}
	f := w.startFeed(ctx, position{lastRow: loaded.first - 1})
	defer f.stop()
	for b := range f.blocks {
		if len(b.rows) > 0 {
			w.witness = &b.rows[0]
			return nil
		}
	}
	return f.err
}
