package stream

import (
	"context"
	"io"

	"sluice/stream/internal/audit"
	"sluice/stream/internal/batch"
)

type (
	// Receipt says what became of a batch.
	Receipt = batch.Receipt
	// BatchOptions have the choices that a sender has, however the batch arrives.
	BatchOptions = batch.BatchOptions
	// RunOptions add the output and the targets to [BatchOptions].
	RunOptions = audit.RunOptions
	// ApproveOptions have overrides for what a held batch was run with.
	ApproveOptions = audit.ApproveOptions
	// Ticket stands for a batch that has been submitted.
	Ticket = audit.Ticket
)

// The values of a receipt's Status.
const (
	StatusHeld       = batch.StatusHeld
	StatusDelivering = batch.StatusDelivering
	StatusDone       = batch.StatusDone
	StatusFailed     = batch.StatusFailed
	StatusUndone     = batch.StatusUndone
	StatusRefused    = batch.StatusRefused
	StatusDryRun     = batch.StatusDryRun
)

// What an undo or a replacement does with the old version's contacts.
// Without a choice they are freed, unless an earlier undo kept them.
const (
	ContactsFree = batch.ContactsFree
	ContactsKeep = batch.ContactsKeep
)

// Run audits each file or folder as a batch. The batches are read in parallel, and commit in the order given.
// Run calls report once for each, in that order, with an error if the batch was not recorded or its output not written.
// Run itself fails only for a wrong call, before it reads any file. Deliveries go on after it returns: see [Engine.Await].
func (e *Engine) Run(ctx context.Context, paths []string, options RunOptions, report func(Receipt, error)) error {
	return e.audit.Run(ctx, paths, options, report)
}

// Submit waits until the engine has room for another batch, and audits it in the background.
// If after is not nil, that batch commits first.
func (e *Engine) Submit(ctx context.Context, a Arrival, options RunOptions, after *Ticket) *Ticket {
	return e.audit.Submit(ctx, a, options, after)
}

// Refuse returns a ticket for a batch that its source has refused, so that it gets a receipt in its order.
func (e *Engine) Refuse(a Arrival, options BatchOptions, reason error, after *Ticket) *Ticket {
	return e.audit.Refuse(a, options, reason, after)
}

// Unread returns what [Engine.Run] would report for a file that cannot be opened.
func Unread(path string, o BatchOptions, reason error) (Receipt, error) {
	return audit.Unread(path, o, reason)
}

// Receive copies up to room bytes into the spool, where they stay until discard. It refuses more.
func (e *Engine) Receive(name string, content io.Reader, room int64) (_ Part, discard func(), err error) {
	return e.repo.Receive(name, content, room, e.config.Limits)
}

// ReceiveParts is [Engine.Receive] for the part files of one list. next returns the path and the content of each in turn, and then [io.EOF].
func (e *Engine) ReceiveParts(next func() (path string, content io.Reader, _ error)) (_ []Part, discard func(), _ error) {
	return e.repo.ReceiveParts(next, e.config.Limits)
}

// Approve audits a held batch again, against the state as it is now, and releases it.
// It uses the profile and the targets that the batch was run with, and does not wait for the deliveries.
func (e *Engine) Approve(ctx context.Context, id string, options ApproveOptions) (Receipt, error) {
	return e.audit.Approve(ctx, id, options)
}

// Undo takes back a batch. It removes the stored file, and frees the contacts unless they are to be kept. Other batches keep their tags.
// It starts to remove the delivered rows, which [Engine.Await] waits for. If a replacement is held, it discards only that.
func (e *Engine) Undo(id, contacts string) (Receipt, error) { return e.audit.Undo(id, contacts) }
