package input

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"sluice/stream/internal/column"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// FileOptions say how to read files outside an audit.
type FileOptions struct {
	Sender
	// Country and PhoneColumn are optional. They help to tell the header from a title and from a row.
	Country, PhoneColumn string
	Limits               table.Limits
	// Progress, if set, is called with the number of input bytes as they are read.
	Progress func(bytes int)
}

// A FileSummary describes a file that has been read.
type FileSummary struct {
	File string `json:"file"`
	formats.Found
	Rows int `json:"rows"`
}

// A File is a list in any format, opened as Parquet.
type File struct {
	*parquet.File
	Summary FileSummary
	// Close fails if the list has changed since it was opened.
	Close func() error
}

// OpenAsParquet converts a list that is not Parquet through a temporary file in scratchFolder.
func OpenAsParquet(ctx context.Context, a Arrival, o FileOptions, scratchFolder string) (File, error) {
	return OpenThrough(ctx, a, o, func() (TempFile, error) { return NewScratch(scratchFolder) })
}

// OpenThrough is [OpenAsParquet] with a temporary file from newFile.
func OpenThrough(ctx context.Context, a Arrival, o FileOptions, newFile func() (TempFile, error)) (File, error) {
	opened, err := Open(ctx, a, o.Limits)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", a.Name, err)
	}
	f := File{Close: opened.Close}
	t, err := OpenTable(opened.Parts, o.Sender, o.Limits, o.Country, column.Phone(o.PhoneColumn))
	if err = cmp.Or(err, ValidateSender(o.Sender)); err == nil {
		t.Header.Optional = true
		if o.Progress != nil {
			t.Tap = table.NewProgressMeter(ctx, io.Discard, o.Progress).Tap
		}
		err = f.read(ctx, t, newFile)
	}
	if err == nil {
		err = opened.CheckRows(f.Rows)
	}
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", a.Name, cmp.Or(f.Close(), err))
	}
	f.Summary = FileSummary{a.Name, t.Found, f.Rows}
	return f, nil
}

func (f *File) read(ctx context.Context, t *Table, newFile func() (TempFile, error)) (err error) {
	if t.IsParquet() {
		f.File, _, err = t.Parquet()
		return err
	}
	scratch, err := newFile()
	if err != nil {
		return err
	}
	closeParts := f.Close
	f.Close = func() error {
		scratch.Discard()
		return closeParts()
	}
	var w *parquet.Writer
	err = table.Buffered(scratch, func(out io.Writer) (err error) {
		w, _, err = t.Store(ctx, out, func([]string) error { return nil })
		return err
	})
	if err == nil {
		f.File, err = w.Written(scratch)
	}
	return err
}
