package stream

import (
	"context"
	"io"
	"os"

	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/output"
	"sluice/stream/internal/table"
)

// How files are read and written.
type (
	Input       = formats.Input     // how a file is read; the zero value goes by the extension, assumes UTF-8, and finds the delimiter
	Writing     = formats.Writing   // how a file is written; the zero value goes by the extension
	Sender      = input.Sender      // how one sender's files are read, where that differs from the profile
	Limits      = table.Limits      // bounds on each input file: rows, unpacked bytes, columns, bytes in a cell, and nesting
	Arrival     = input.Arrival     // a batch's bytes, and what its sender says about them
	Part        = formats.Part      // a batch's file, or one of its part files
	FileOptions = input.FileOptions // how to read files outside an audit
	FileSummary = input.FileSummary // a file that has been read
	Found       = formats.Found     // what reading a file has shown about its format
	Output      = output.Output     // a file that appears whole or not at all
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
	RowsAll     = output.RowsAll
	RowsOK      = output.RowsOK
	RowsFailed  = output.RowsFailed
	RowsRefused = output.RowsRefused // only for [Engine.Export]: the rows that a database would not take, with the reasons
)

// PathDate returns what follows the last dt= in a path, or "".
func PathDate(path string) (date string) { return input.PathDate(path) }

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
