package stream

import (
	"context"
	"io"

	"sluice/stream/internal/lists"
	"sluice/stream/internal/output"
)

type (
	// List is a file of numbers.
	List = lists.List
	// DNDOptions have the reason and the last day of new entries, and say how to import a list.
	DNDOptions = lists.DNDOptions
	// HistoryOptions say when earlier calls were made, and for which profile.
	HistoryOptions = lists.HistoryOptions
	// ResultsOptions say whose results a list has, and in which columns.
	ResultsOptions = lists.ResultsOptions
	// BatchResults count the contacts that results have changed in one batch.
	BatchResults = lists.BatchResults
	// Tally says what became of the entries of a list.
	Tally = lists.Tally
	// Recovery says what [Engine.RecoverLoss] has read back.
	Recovery = lists.Recovery
	// Problem is an entry that could not be taken as it was.
	Problem = lists.Problem
)

// MaxProblems bounds the problems in a [Tally].
const MaxProblems = lists.MaxProblems

// The faults of an entry whose number is usable.
const (
	FaultDate     = lists.FaultDate       // its date cannot be read, so no contact was recorded
	FaultUntil    = lists.FaultUntil      // its last day cannot be read, so it is listed with no end
	FaultOutcome  = lists.FaultOutcome    // the profile does not know its outcome
	FaultStranger = lists.FaultNotInBatch // the batch did not release it

	FaultElsewhere = lists.FaultElsewhere // it is not in a phone column, so it was not listed
	FaultWhen      = lists.FaultWhen      // its flag says yes in other words than the option When, so it was not listed
)

// AddDND lists numbers, and withdraws them from every batch that released them. It never shortens an entry.
// It waits while the targets make progress. What they have not confirmed by then is in the tally's Pending.
func (e *Engine) AddDND(ctx context.Context, numbers []string, options DNDOptions) (*Tally, error) {
	return e.lists.AddDND(ctx, numbers, options)
}

// RemoveDND takes numbers off the list. It ignores the options' Until. Rows that were withdrawn stay withdrawn.
func (e *Engine) RemoveDND(ctx context.Context, numbers []string, options DNDOptions) (*Tally, error) {
	return e.lists.RemoveDND(ctx, numbers, options)
}

// ShortenDND gives the entries of numbers the options' Until as their last day, if theirs is later. They stay listed throughout.
func (e *Engine) ShortenDND(ctx context.Context, numbers []string, options DNDOptions) (*Tally, error) {
	return e.lists.ShortenDND(ctx, numbers, options)
}

// ImportDND is [Engine.AddDND] for every number in the phone columns of a list. The tally has the import's id.
func (e *Engine) ImportDND(ctx context.Context, list List, options DNDOptions) (*Tally, error) {
	return e.lists.ImportDND(ctx, list, options)
}

// UndoDND takes back one import, by its id. A number stays listed if anyone else has listed it.
// Otherwise the rows that the import withdrew are ok again. It uses the options' Reason, DryRun and NoWithdraw.
func (e *Engine) UndoDND(ctx context.Context, id string, options DNDOptions) (*Tally, error) {
	return e.lists.UndoDND(ctx, id, options)
}

// ExportDND writes the list in a form that [Engine.ImportDND] reads back. The extension of name gives the format.
func (e *Engine) ExportDND(ctx context.Context, name string, writing Writing, out io.Writer) error {
	return e.lists.ExportDND(ctx, output.Export{Name: name, Writing: writing}, out)
}

// ImportHistory records earlier contacts as a batch, with one contact for each number and day in the list.
func (e *Engine) ImportHistory(ctx context.Context, list List, options HistoryOptions) (*Tally, error) {
	return e.lists.ImportHistory(ctx, list, options)
}

// RecoverLoss reads the contacts and opt-outs that a restored state lacks back from its targets' tables, and lets it release people again.
// If a target cannot be read, new batches stay held. With acceptLoss it reads nothing, and lifts the hold.
func (e *Engine) RecoverLoss(ctx context.Context, acceptLoss bool) (*Recovery, error) {
	return e.lists.RecoverLoss(ctx, acceptLoss)
}

// ImportResults applies the outcomes of calls. Importing the same file again changes nothing.
func (e *Engine) ImportResults(ctx context.Context, list List, o ResultsOptions) (*Tally, error) {
	return e.lists.ImportResults(ctx, list, o)
}
