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
	"sluice/stream/internal/source"
)

// A batch is a sender's staged batch as a [source.Input]. Its checkpoint is its first reply.
type batch struct {
	*Watcher
	id      string               // the sender's id
	ends    []sinks.Announcement // its rows in the end table
	receipt stream.Receipt
	stop    func()

	// The watcher's mutex guards these.
	replied    bool
	waitReason string
}

// start returns when the batch has its first reply or waits, so that new batches are read from the database one at a time.
func (b *batch) start(ctx context.Context) error {
	// If a recorded batch has a reply, do not read its rows again: the sender may have cleared them.
	receipt, err := b.engine().Receipt(b.Options().Batch)
	if b.ends[0].Status == "" || err != nil && fault.Classify(err).Kind == fault.NotFound {
		<-b.runner.Submit(ctx, b)
		return nil
	}
	if err == nil {
		err = b.Checkpoint(ctx, receipt)
	}
	if err == nil {
		b.runner.Resume(ctx, b)
	}
	return err
}

func (b *batch) Options() stream.BatchOptions {
	cells := b.ends[0].Cells
	return stream.BatchOptions{
		Batch: naming.SafeID(b.name + "-" + b.id), Date: cells[dateColumn],
		Profile: cmp.Or(cells[profileColumn], b.settings.Profile), Sender: cmp.Or(cells[senderColumn], b.settings.Sender),
	}
}

func (b *batch) Open(ctx context.Context) (source.Submission, error) {
	cells, s := b.ends[0].Cells, b.settings
	var submission source.Submission
	if err := b.checkDefaults(); err != nil {
		return submission, err
	}
	rows, err := strconv.Atoi(cells[s.CountColumn])
	switch {
	case slices.ContainsFunc(b.ends, func(other sinks.Announcement) bool { return !maps.Equal(other.Cells, cells) }):
		err = fault.Code("bad_marker").Refusef("%s has conflicting rows for this batch: keep only one", s.EndTable)
	case err != nil:
		err = fault.Code("bad_marker").Refusef("its %s is %q: give the number of its rows", s.CountColumn, cells[s.CountColumn])
	default:
		selection := sinks.Selection{Table: s.Table, Columns: s.Columns, Only: &sinks.Match{Column: s.BatchColumn, Value: b.id}, Workers: 1, RowsPerSecond: s.RowsPerSecond}
		err = b.useDatabase(func() (err error) {
			submission.Arrival, submission.Close, err = b.engine().ExtractBatch(ctx, stream.ExtractOptions{From: []string{s.URL}, Selection: selection})
			return err
		})
	}
	submission.Arrival.Name, submission.Arrival.Rows = s.Table, &rows
	return submission, err
}

// checkDefaults keeps the sender from being blamed for a profile or a sender's name that the configuration gave.
func (b *batch) checkDefaults() error {
	var err error
	if b.ends[0].Cells[profileColumn] == "" && b.settings.Profile != "" {
		_, _, err = b.engine().Settings().Profile(b.settings.Profile)
	}
	if err == nil && b.ends[0].Cells[senderColumn] == "" && b.settings.Sender != "" {
		err = naming.CheckName(b.settings.Sender)
	}
	if err != nil {
		return fault.Usagef("staging %s: %v", b.name, err)
	}
	return nil
}

func (b *batch) Checkpoint(ctx context.Context, r stream.Receipt) error {
	if err := b.reply(ctx, r); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.receipt, b.replied = r, true
	return nil
}

func (b *batch) Receipt() (stream.Receipt, error) { return b.receipt, nil }

func (b *batch) Answer(ctx context.Context, r stream.Receipt) error {
	r.Replayed = false // only the first reply reports a replay
	return b.reply(ctx, r)
}

// Reject has nothing to add to the first reply.
func (b *batch) Reject(context.Context, stream.Receipt) error { return nil }

func (b *batch) SetWaiting(reason string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waitReason = reason
}

func (b *batch) Release() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop()
	return nil
}

// drop stops the batch and ends its claim. The caller holds the watcher's mutex.
func (b *batch) drop() {
	b.stop()
	if b.claimed[b.id] == b {
		delete(b.claimed, b.id)
	}
}

func (b *batch) reply(ctx context.Context, r stream.Receipt) error {
	r.Report, r.Sample, r.HeldReplacement = nil, nil, nil // so that it fits in a column
	text, _ := json.Marshal(r)                            // cannot fail: it has only plain values
	replies := []sinks.Reply{{Rows: r.Rows, OK: r.OK, Status: r.Status, Message: r.Error, Receipt: string(text)}}
	if r.Status == stream.StatusRefused {
		replies[0].Message += ". To have the batch read again, delete this reply"
	}
	for _, tag := range stream.OrderTags(slices.Collect(maps.Keys(r.Tags))) {
		replies = append(replies, sinks.Reply{Tag: tag, Rows: r.Tags[tag], Status: r.Status})
	}
	return b.useDatabase(func() error { return b.mailbox.Reply(ctx, b.id, replies) })
}
