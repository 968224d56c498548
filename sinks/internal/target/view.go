package target

import "context"

// A ViewReplacer is the [Conn] of a database that expands a view's * only once, when the view is created.
type ViewReplacer interface {
	// ReadView returns a view's query as the catalogue has it, and whether the user may replace the view.
	// The query is "" if a replacement would lose something besides it.
	ReadView(ctx context.Context, view Name) (query string, allowed bool, _ error)
	// ReplaceView runs a CREATE OR REPLACE VIEW. It may return [ErrPending] if the view is in use.
	ReplaceView(ctx context.Context, view Name, statement string) error
}
