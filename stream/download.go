package stream

import (
	"context"
	"io"

	"sluice/stream/internal/query"
	"sluice/stream/internal/rollup"
)

type (
	// Download describes a file that a person opens in a spreadsheet.
	Download = query.Download
	// Language puts sluice's words into a reader's.
	Language = query.Language
	// ReportTable is a [Report] as people read it.
	ReportTable = rollup.Table
	// ReportColumn is a column of a [ReportTable].
	ReportColumn = rollup.TableColumn
)

// DownloadRows is [Engine.Export] for people. Each row starts with its number in the file that was submitted, and its reasons in words.
func (e *Engine) DownloadRows(ctx context.Context, id, rows string, d Download, out io.Writer) error {
	return e.query.DownloadRows(ctx, id, rows, d, out)
}

// ReportTable returns a report with its rates and its total, and up to limit groups. If limit is zero, it has all.
func (e *Engine) ReportTable(ctx context.Context, o ReportOptions, limit int) (*ReportTable, error) {
	return e.query.ReportTable(ctx, o, limit)
}

// DownloadReport writes the whole of [Engine.ReportTable].
func (e *Engine) DownloadReport(ctx context.Context, o ReportOptions, d Download, out io.Writer) error {
	return e.query.DownloadReport(ctx, o, d, out)
}

// DownloadChanges writes what [Engine.SearchChanges] finds.
func (e *Engine) DownloadChanges(ctx context.Context, o LogOptions, d Download, out io.Writer) error {
	return e.query.DownloadChanges(ctx, o, d, out)
}
