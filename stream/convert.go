package stream

import (
	"context"

	"sluice/stream/internal/convert"
	"sluice/stream/internal/input"
)

type (
	// ConvertOptions say how to read the files, and how to shape their rows.
	ConvertOptions = convert.ConvertOptions
	// DiffOptions have the key, and which changes to write.
	DiffOptions = convert.DiffOptions
	// Difference says how many rows changed in each way.
	Difference = convert.Difference
	// ExtractOptions say which rows to take from which databases.
	ExtractOptions = convert.ExtractOptions
	// Inspection says what a file seems to be.
	Inspection = convert.Inspection
	// ColumnSummary describes one column in an [Inspection].
	ColumnSummary = convert.ColumnSummary
)

// Convert writes the rows of some files into one. They must have the same columns, in any order.
// A column whose type differs among them becomes text.
func Convert(ctx context.Context, inputs []Arrival, path string, o ConvertOptions, writing Writing) (read []FileSummary, err error) {
	return convert.Convert(ctx, inputs, path, o, writing)
}

// Diff writes the inserted and updated rows in the order of the new snapshot, and then the deleted rows of the old one.
func Diff(ctx context.Context, snapshots [2]Arrival, path string, o DiffOptions, writing Writing) (Difference, error) {
	return convert.Diff(ctx, snapshots, path, o, writing)
}

// Inspect reads a whole file, and guesses its phone column and its country, unless they are given.
func Inspect(ctx context.Context, a Arrival, o FileOptions) (Inspection, error) {
	return convert.Inspect(ctx, a, o)
}

// Extract writes the rows of some databases into one file, which appears whole or not at all.
func Extract(ctx context.Context, s Settings, o ExtractOptions, path string, writing Writing) (rows int, _ error) {
	return convert.Extract(ctx, s, o, path, writing)
}

// ExtractBatch writes the rows into a temporary file, which can be audited until discard. The same rows give the same bytes.
func ExtractBatch(ctx context.Context, s Settings, o ExtractOptions) (_ Arrival, discard func(), _ error) {
	file, err := input.NewScratch("")
	if err != nil {
		return Arrival{}, nil, err
	}
	return convert.ExtractBatch(ctx, s, o, file)
}

// ExtractBatch is the function [ExtractBatch], with the temporary file in the state folder's spool.
func (e *Engine) ExtractBatch(ctx context.Context, o ExtractOptions) (_ Arrival, discard func(), _ error) {
	draft, err := e.repo.Store.NewDraft()
	if err != nil {
		return Arrival{}, nil, err
	}
	return convert.ExtractBatch(ctx, e.config.Settings, o, draft)
}
