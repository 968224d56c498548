package stream

import (
	"context"
	"io"

	"sluice/stream/internal/output"
	"sluice/stream/internal/query"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/rollup"
)

type (
	// BatchRules have the rules that a batch was audited by.
	BatchRules = query.BatchRules
	// PageOptions say which rows to show.
	PageOptions = query.PageOptions
	// Page is some rows of a batch, as text.
	Page = query.Page
	// PageRow is one row of a [Page].
	PageRow = query.PageRow
	// ReportOptions say which batches to add up, and how to group them.
	ReportOptions = query.ReportOptions
	// Report has the counts of some batches as they were at their audits, and their outcomes as they are now.
	Report = rollup.Report
	// Group is one line of a report.
	Group = rollup.Group
	// ExplainOptions say how much to look up.
	ExplainOptions = query.ExplainOptions
	// Explanation is all that the state knows about one number.
	Explanation = query.Explanation
	// DNDEntry is one change to a number's entry on the DND list.
	DNDEntry = query.DNDEntry
	// Contact is a batch that released a number.
	Contact = query.Contact
	// FreeDay is the first day on which a profile may call a number.
	FreeDay = query.FreeDay
	// ExplainedRow is a stored row with a number, and its verdict now.
	ExplainedRow = query.ExplainedRow
	// RowRefusal says why a target did not take an [ExplainedRow].
	RowRefusal = query.RowRefusal
	// Cause is a reason for a tag of an [ExplainedRow].
	Cause = query.Cause
	// Change is a line of the change log.
	Change = repo.Change
	// LogOptions say which lines of the change log to return.
	LogOptions = query.LogOptions
	// ChangeList is a page of the change log.
	ChangeList = query.ChangeList
	// BatchSearch says which batches to list.
	BatchSearch = query.BatchSearch
	// BatchList is a page of batches.
	BatchList = query.BatchList
	// BatchCounts count all batches, beside a [BatchList].
	BatchCounts = query.BatchCounts
)

// Receipts returns the receipts of all batches, in the order of their commits, without their roll-ups.
func (e *Engine) Receipts() ([]Receipt, error) { return e.query.LastReceipts(0) }

// LastReceipts is [Engine.Receipts] for the batches that were committed last. It reads no others. If last is zero, it returns all.
func (e *Engine) LastReceipts(last int) ([]Receipt, error) { return e.query.LastReceipts(last) }

// SearchBatches returns a page of the batches that match. Only its first call reads the records of other batches.
func (e *Engine) SearchBatches(o BatchSearch) (BatchList, error) { return e.query.SearchBatches(o) }

// Receipt returns one batch's receipt.
func (e *Engine) Receipt(id string) (Receipt, error) { return e.query.Receipt(id) }

// Rules returns the profile as it was when a batch was audited.
func (e *Engine) Rules(id string) (BatchRules, error) { return e.query.Rules(id) }

// Export writes some of a batch's tagged rows. The extension of name gives the format.
func (e *Engine) Export(ctx context.Context, id, name, rows string, writing Writing, out io.Writer) error {
	return e.query.Export(ctx, id, output.Export{Name: name, Rows: rows, Writing: writing}, out)
}

// Page returns some rows of a batch. It stops reading when the page is full.
func (e *Engine) Page(ctx context.Context, id string, o PageOptions) (*Page, error) {
	return e.query.Page(ctx, id, o)
}

// Report adds up the stored roll-ups. It reads no rows.
func (e *Engine) Report(ctx context.Context, o ReportOptions) (*Report, error) {
	return e.query.Report(ctx, o)
}

// Explain looks a number up, or the options' Person.
func (e *Engine) Explain(ctx context.Context, text string, o ExplainOptions) (*Explanation, error) {
	x, err := e.query.Explain(ctx, text, o)
	if err == nil && x.Erased {
		x.Pending, err = e.withUnscrubbed(x.Pending, nil)
	}
	return x, err
}

// Changes returns the last lines of the change log, newest first. If last is zero, it returns all.
// They have no whole number and no reason.
func (e *Engine) Changes(last int) ([]Change, error) {
	list, err := e.SearchChanges(context.Background(), LogOptions{Last: last, Masked: true})
	return list.Changes, err
}

// SearchChanges returns a page of the lines of the change log that match.
func (e *Engine) SearchChanges(ctx context.Context, o LogOptions) (ChangeList, error) {
	return e.query.SearchChanges(ctx, o)
}

// OrderTags returns the built-in tags in their order, then a profile's own by name, and unsampled last.
func OrderTags(tags []string) []string { return rollup.OrderTags(tags) }
