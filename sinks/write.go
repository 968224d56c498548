package sinks

import (
	"context"
	"errors"
	"time"

	"sluice/sinks/internal/pace"
	"sluice/sinks/internal/target"
)

// A writer moves a load's rows from its feed to a table, with one commit for each chunk.
type writer struct {
	*connection
	into target.Name
	feed *feed
	last block // the feed's latest

	pending  []target.Row
	bytes    int       // of pending
	unsaved  []Refusal // not yet in the journal
	size     pace.Size
	bisector bisector
	// streak counts the rows that a table has refused since it last took one. witness is a row that it has taken.
	streak  int
	witness *target.Row
}

const (
	chunkBytes = 8 << 20
	maxUnsaved = 5000 // the most refused rows that are kept in memory
)

func (c *connection) writeRows(ctx context.Context, into target.Name) error {
	w := &writer{connection: c, into: into, feed: c.startFeed(ctx, c.at)}
	defer w.feed.stop()
	for {
		rows := w.bisector.limit(w.size.Rows())
		more, err := w.gather(rows)
		switch {
		case err != nil:
		case len(w.pending) > 0:
			err = w.writeChunk(ctx, min(rows, len(w.pending)))
		case more:
			err = w.skipTo(ctx, w.last.end)
		case w.last.end.Seen != int64(c.Rows):
			return c.wrongCount(w.last.end.Seen)
		case w.last.end.Number > c.at.lastRow:
			return w.skipTo(ctx, w.last.end)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (l *Load) wrongCount(rows int64) error {
	return target.Errorf(target.Fatal, "the stored file has %d rows for this load, and should have %d: restore the state folder from a backup", rows, l.Rows)
}

// gather fills pending, and reports whether the feed may have more.
func (w *writer) gather(rows int) (more bool, err error) {
	for len(w.pending) < rows && w.bytes < chunkBytes && len(w.unsaved) < maxUnsaved {
		b, open := <-w.feed.blocks
		if !open {
			return false, w.feed.err
		}
		w.last, w.pending, w.unsaved = b, append(w.pending, b.rows...), append(w.unsaved, b.refused...)
		for i := range b.rows {
			w.bytes += b.rows[i].Bytes
		}
	}
	return true, nil
}

func (w *writer) drop(rows int) {
	for i := range rows {
		w.bytes -= w.pending[i].Bytes
	}
	left := copy(w.pending, w.pending[rows:])
	clear(w.pending[left:])
	w.pending = w.pending[:left]
}

func (w *writer) save() error {
	if len(w.unsaved) == 0 {
		return nil
	}
	err := w.Journal.SetAside(w.unsaved)
	w.unsaved = nil
	return asFatal(err)
}

// skipTo commits a position without writing rows, because all rows up to last were refused or skipped.
func (w *writer) skipTo(ctx context.Context, last target.Row) error {
	if err := w.clearTable(ctx); err != nil {
		return err
	}
	if err := w.save(); err != nil {
		return err
	}
	if _, err := w.job.acquire(ctx, 0); err != nil {
		return err
	}
	if err := w.advance(ctx, w.at.upTo(last, 0), nil); err != nil {
		return err
	}
	w.markProgress()
	return nil
}

var errTrial = target.Errorf(target.Refused, "it was only a trial")

func (w *writer) writeChunk(ctx context.Context, rows int) error {
	// In a run of refused rows, saving each refusal would cost one sync a row. So the next chunk is only a trial, which never commits.
	trial := w.bisector.inStretch() && len(w.unsaved) > 0
	if !trial {
		if err := w.save(); err != nil {
			return err
		}
	}
	rows, err := w.acquireUnamended(ctx, rows)
	if err != nil {
		return err
	}
	start := time.Now()
	err = w.commit(ctx, w.pending[:rows], trial)
	took := time.Since(start)
	switch {
	case err == nil:
		w.size.Adapt(rows, took, w.job.sink.health.chunk())
		w.markProgress()
		w.bisector.passed(rows)
		w.drop(rows)
		w.streak = 0
		return nil
	case classify(w.dialect(), err) != target.Refused:
		return err
	}
	if errors.Is(err, errTrial) {
		return w.save()
	} else if !w.bisector.failed(rows) {
		return nil
	}
	refused := w.pending[0]
	w.drop(1)
	w.unsaved = append(w.unsaved, Refusal{refused.Number, oneLine(err)})
	if err := w.countRefusal(ctx); err != nil {
		return err
	}
	if len(w.unsaved) >= maxUnsaved {
		return w.skipTo(ctx, refused)
	}
	return nil
}

func (w *writer) commit(ctx context.Context, chunk []target.Row, trial bool) error {
	return w.advance(ctx, w.at.upTo(chunk[len(chunk)-1], len(chunk)), func(ctx context.Context) error {
		if err := w.insert(ctx, chunk); err != nil || !trial {
			return err
		}
		return errTrial
	})
}

func (w *writer) insert(ctx context.Context, rows []target.Row) (err error) {
	var arrived int64
	if w.merge != nil {
		arrived, err = w.merge.write(ctx, w.connection, rows)
	} else {
		arrived, err = w.conn.Insert(ctx, w.into, w.columns, rows)
	}
	if err == nil && arrived != int64(len(rows)) {
		return target.Errorf(target.Refused, "the database dropped the row without an error, perhaps in a trigger")
	}
	return err
}
