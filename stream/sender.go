package stream

import "sluice/stream/internal/batch"

// For returns the same engine for one sender. It submits as that sender, under ids that start with "SENDER.", and logs
// each list and dry run. It finds and lists only that sender's batches, and gives only their failed rows.
// Operations that are not about one batch, such as reports, are not limited: do not offer those to a sender.
func (e *Engine) For(sender string) *Engine { return e.with(e.repo.For(sender), e.config) }

// ReceiptForSender returns a receipt without what it says about other batches. Of a dry run, it keeps only the totals.
func ReceiptForSender(r Receipt) Receipt { return batch.ForSender(r) }
