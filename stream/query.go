package stream

import (
	"context"
	"io"

	"sluice/stream/internal/output"
	"sluice/stream/internal/query"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/rollup"
)

// Questions and their answers.
type (
	BatchRules     = query.BatchRules     // the rules that a batch was audited by
	PageOptions    = query.PageOptions    // which rows to show
	Page           = query.Page           // some rows of a batch, as text
	PageRow        = query.PageRow        // one of those rows
	ReportOptions  = query.ReportOptions  // which batches to add up, and how to group them
	Report         = rollup.Report        // the counts of some batches, as they were at their audits
	Group          = rollup.Group         // one line of a report
	ExplainOptions = query.ExplainOptions // how much to look up
	Explanation    = query.Explanation    // all that the state knows about one number
	DNDEntry       = query.DNDEntry       // one change to the number's entry on the DND list
	Contact        = query.Contact        // a batch that released the number
	FreeDay        = query.FreeDay        // the first day on which a profile may call the number
	ExplainedRow   = query.ExplainedRow   // a stored row with the number, and its verdict now
	Cause          = query.Cause          // a reason for one of that row's tags
	Change         = repo.Change          // a line of the change log
)

// Receipts returns the receipts of all batches, in the order of their commits, without their roll-ups.
func (e *Engine) Receipts() ([]Receipt, error) { return e.query.Receipts() }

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

// Explain looks a number up.
func (e *Engine) Explain(ctx context.Context, text string, o ExplainOptions) (*Explanation, error) {
	return e.query.Explain(ctx, text, o)
}

// Changes returns the last lines of the change log, newest first. If last is zero, it returns all.
func (e *Engine) Changes(last int) ([]Change, error) { return e.repo.Changes(last) }

// OrderTags returns the built-in tags in their order, then a profile's own by name, and unsampled last.
func OrderTags(tags []string) []string { return rollup.OrderTags(tags) }
