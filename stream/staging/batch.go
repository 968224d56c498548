package staging

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"sluice/sinks"
	"sluice/stream"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/naming"
)

// process is given all ends of one batch. After an error, the next poll tries again.
func (w *Watcher) process(ctx context.Context, ends []sinks.Announcement) error {
	end, engine := ends[0], w.engine()
	options := stream.BatchOptions{
		Batch: naming.SafeID(w.name + "-" + end.Batch), Date: end.Cells[dateColumn],
		Profile: cmp.Or(end.Cells[profileColumn], w.settings.Profile), Sender: cmp.Or(end.Cells[senderColumn], w.settings.Sender),
	}
	// Once there is a reply, the sender may have cleared its rows.
	receipt, err := engine.Receipt(options.Batch)
	if err != nil || end.Status == "" {
		if receipt, err = w.audit(ctx, engine, ends, options); err != nil {
			return err
		}
	}
	if !receipt.Recorded() {
		return w.reply(ctx, end.Batch, receipt)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.claimed[end.Batch] = true
	w.work.Go(func() {
		err := w.reply(ctx, end.Batch, receipt)
		if err == nil {
			err = engine.Follow(ctx, receipt, func(r stream.Receipt) error { return w.reply(ctx, end.Batch, r) })
		}
		w.setProblem(ctx, end.Batch, err)
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.claimed, end.Batch)
	})
	return nil
}

// audit returns the receipt of a batch that is recorded or refused.
func (w *Watcher) audit(ctx context.Context, engine *stream.Engine, ends []sinks.Announcement, options stream.BatchOptions) (stream.Receipt, error) {
	end, s := ends[0], w.settings
	var arrival stream.Arrival
	rows, err := strconv.Atoi(end.Cells[s.CountColumn])
	switch {
	case slices.ContainsFunc(ends, func(other sinks.Announcement) bool { return !maps.Equal(other.Cells, end.Cells) }):
		err = fault.Refusef("%s has rows for it that disagree: keep one", s.EndTable)
	case err != nil:
		err = fault.Refusef("its %s is %q: give the number of its rows", s.CountColumn, end.Cells[s.CountColumn])
	default:
		var discard func()
		selection := sinks.Selection{Table: s.Table, Columns: s.Columns, Only: &sinks.Match{Column: s.BatchColumn, Value: end.Batch}, Workers: 1, RowsPerSecond: s.RowsPerSecond}
		if arrival, discard, err = engine.ExtractBatch(ctx, stream.ExtractOptions{From: []string{s.URL}, Selection: selection}); err == nil {
			defer discard()
		} else if stream.Classify(err).Kind != stream.Refused { // which is no fault of the sender's
			return stream.Receipt{}, err
		}
	}
	var ticket *stream.Ticket
	arrival.Name, arrival.Rows = s.Table, &rows
	if err != nil {
		ticket = engine.Refuse(arrival, options, err, nil)
	} else {
		ticket = engine.Submit(ctx, arrival, stream.RunOptions{BatchOptions: options}, nil)
	}
	receipt, err := ticket.Wait()
	if receipt.Status == stream.StatusRefused || receipt.Recorded() {
		return receipt, nil
	}
	return receipt, err
}

func (w *Watcher) reply(ctx context.Context, batch string, r stream.Receipt) error {
	r.Report, r.Sample, r.HeldReplacement = nil, nil, nil // to fit a column
	text, _ := json.Marshal(r)                            // it has only plain values
	replies := []sinks.Reply{{Rows: r.Rows, OK: r.OK, Status: r.Status, Message: r.Error, Receipt: string(text)}}
	if r.Status == stream.StatusRefused {
		replies[0].Message += ". To have it taken again, delete this reply"
	}
	for _, tag := range stream.OrderTags(slices.Collect(maps.Keys(r.Tags))) {
		replies = append(replies, sinks.Reply{Tag: tag, Rows: r.Tags[tag], Status: r.Status})
	}
	return w.mailbox.Reply(ctx, batch, replies)
}
