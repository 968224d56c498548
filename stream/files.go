package stream

import (
	"context"
	"io"
	"os"

	"sluice/stream/internal/blob"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/output"
	"sluice/stream/internal/table"
)

type (
	// Input says how a file is read. The zero value goes by the extension, assumes UTF-8, and finds the delimiter.
	Input = formats.Input
	// Writing says how a file is written. The zero value goes by the extension.
	Writing = formats.Writing
	// Sender says how one sender's files are read, where that differs from the profile.
	Sender = input.Sender
	// Limits bound each input file: rows, unpacked bytes, columns, bytes in a cell, and nesting.
	Limits = table.Limits
	// Arrival is a batch's bytes, and what its sender says about them.
	Arrival = input.Arrival
	// Part is a batch's file, or one of its part files.
	Part = formats.Part
	// FileOptions say how to read files outside an audit.
	FileOptions = input.FileOptions
	// FileSummary describes a file that has been read.
	FileSummary = input.FileSummary
	// Found says what reading a file has shown about its format.
	Found = formats.Found
	// Output is a file that appears whole or not at all.
	Output = output.Output
)

const (
	// StandardInput is the path that stands for standard input.
	StandardInput = input.Stdin
	// ExtractSuffix ends the name of a batch that came from a database.
	ExtractSuffix = input.ExtractSuffix
	// MaxParts bounds the files of one batch.
	MaxParts = input.MaxParts
)

// The choices of rows to write.
const (
	RowsAll       = output.RowsAll
	RowsOK        = output.RowsOK
	RowsFailed    = output.RowsFailed
	RowsUnsampled = output.RowsUnsampled
	RowsRefused   = output.RowsRefused // only for [Engine.Export]: the rows that a database would not take, with the reasons
)

// PathDate returns what follows the last dt= in a path, or "".
func PathDate(path string) (date string) { return input.PathDate(path) }

// IsRemote tells the URL of a file, a folder or a cluster's store from a path.
func IsRemote(path string) bool { return blob.IsURL(path) }

// OpenParts is [Arrival.Open], but a download from S3 or HDFS keeps to the limits, and ends with ctx.
// rows is the count that the arrival or a folder's markers give, or nil.
func OpenParts(ctx context.Context, a Arrival, limits Limits) (_ []Part, rows *int, done func() error, _ error) {
	opened, err := input.Open(ctx, a, limits)
	return opened.Parts, opened.Rows, opened.Close, err
}

// OpenInput opens a plain file that a user has named.
func OpenInput(path string) (*os.File, os.FileInfo, error) { return input.OpenFile(path) }

// Spool reads a whole pipe into a temporary file, which can be read until discard.
func Spool(ctx context.Context, pipe io.Reader, limits Limits) (_ Arrival, discard func(), _ error) {
	return input.Spool(ctx, pipe, limits)
}

// CreateOutput starts the file at path, and removes what a crash left of earlier tries.
func CreateOutput(path string) (*Output, error) { return output.Create(path) }

// CreatePrivateOutput is [CreateOutput] for a file that only its owner may read.
func CreatePrivateOutput(path string) (*Output, error) { return output.CreatePrivate(path) }
