package convert

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/sinks"
	"sluice/stream/internal/column"
	"sluice/stream/internal/delimited"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/diff"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/table"
)

// A changeFile is what [Diff] has written.
type changeFile struct {
	input.File
	change  int   // the position of the column of changes
	columns []int // those of the others, the key's first
	guarded bool  // cells that look like formulas have a leading quote
}

// ReadChanges opens what [Diff] has written, checks all of its changes and keys, and passes it to use.
func ReadChanges(ctx context.Context, a input.Arrival, o deliver.ApplyOptions, limits table.Limits, newFile func() (input.TempFile, error), use func(deliver.Changes) error) error {
	opened, err := input.Open(ctx, a, limits)
	if err != nil {
		return fmt.Errorf("%s: %w", a.Name, err)
	}
	defer opened.Close() //nolint:errcheck // by then it has been applied
	a.Parts, a.Rows = opened.Parts, opened.Rows
	o.ChangeColumn = cmp.Or(o.ChangeColumn, diff.DefaultColumn)
	// Every diff has the column of changes, so that tells the header.
	file, err := input.OpenThrough(ctx, a, input.FileOptions{Sender: input.Sender{Input: o.Input}, PhoneColumn: o.ChangeColumn, Limits: limits}, newFile)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // the parts are opened's
	f := &changeFile{File: file, guarded: !o.Raw && (file.Summary.Format == formats.CSV || file.Summary.Format == formats.TSV)}
	changes, err := f.check(ctx, o, newFile)
	if err == nil {
		changes.Digest, err = f.digest(a.Parts, o)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", a.Name, err)
	}
	changes.File = filepath.Base(a.Name)
	return use(changes)
}

func (f *changeFile) check(ctx context.Context, o deliver.ApplyOptions, newFile func() (input.TempFile, error)) (c deliver.Changes, err error) {
	found, err := column.Find(f.Names(), column.Required(o.ChangeColumn, "give a file that sluice diff wrote, with the same --change-column"))
	if err != nil {
		return c, err
	}
	f.change = found[0]
	if f.columns, err = findKey(f.File, o.Key); err != nil {
		return c, err
	} else if slices.Index(f.columns, f.change) < len(o.Key) {
		return c, fault.Usagef("--key has the column of changes: give the key that sluice diff was given")
	}
	f.columns = slices.DeleteFunc(f.columns, func(at int) bool { return at == f.change })
	c.Counts, err = diff.Count(ctx, f.File.File, f.change, func(row int, text []byte) error {
		return fault.Code("not_a_diff", "row", row, "column", o.ChangeColumn).Refusef("row %d has %q in the column %q, and not insert, update or delete: give a file that sluice diff wrote", row, redact.Excerpt(string(text)), o.ChangeColumn)
	})
	if err != nil {
		return c, err
	}
	if err := f.checkKeys(ctx, o.Key, newFile); err != nil {
		return c, err
	}
	for _, field := range column.Select(f.Fields(), f.columns) {
		if f.guarded {
			field.Name = string(delimited.Unguard([]byte(field.Name)))
		}
		c.Columns = append(c.Columns, sinks.NewColumn(field.Name, field.Type))
	}
	// Deletes and updates free the unique values that later rows may take.
	c.Keys, c.Passes = len(o.Key), []sinks.Pass{
		{Delete: true, Rows: c.Counts[diff.Delete], Source: f.source(diff.Delete, f.columns[:len(o.Key)])},
		{Rows: c.Counts[diff.Update], Source: f.source(diff.Update, f.columns)},
		{Rows: c.Counts[diff.Insert], Source: f.source(diff.Insert, f.columns)},
	}
	return c, nil
}

// checkKeys compares the keys with themselves, which finds a null or repeated one in bounded memory.
func (f *changeFile) checkKeys(ctx context.Context, key []string, newFile func() (input.TempFile, error)) error {
	side := diff.Side{File: f.File.File, Columns: f.columns[:len(key)]}
	changes, err := diff.Job{Sides: [2]diff.Side{side, side}, Keys: len(key), NewScratch: func() (diff.Scratch, error) { return newFile() }}.Compare(ctx)
	if bad, is := errors.AsType[diff.BadKey](err); is {
		return explainKey(ctx, side, key, "", bad)
	} else if err != nil {
		return err
	}
	changes.Close()
	return nil
}

// digest covers the bytes, and all that gives them their meaning. The ledger keeps it, so it must never change.
func (f *changeFile) digest(parts []formats.Part, o deliver.ApplyOptions) (string, error) {
	sum, in := sha256.New(), o.Input
	key := slices.Sorted(slices.Values(f.columns[:len(o.Key)]))
	_, _ = fmt.Fprintf(sum, "%d %d %t %q %q\n", key, f.change, f.guarded, f.Names(), []string{in.Encoding, in.Delimiter, in.LineEnd, in.Escape, in.Sheet, in.Null, in.Int96})
	for _, part := range parts {
		_, _ = fmt.Fprintf(sum, "%q %d\n", part.Folder, part.Size())
		if _, err := io.Copy(sum, io.NewSectionReader(part, 0, part.Size())); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// source gives some columns of the rows with one change.
func (f *changeFile) source(change diff.Change, columns []int) sinks.Source {
	return func(ctx context.Context, _ int64, visit func(sinks.Run) error) error {
		var text []byte
		texts, run := make([]table.TextBuilder, len(columns)), sinks.Run{First: 1}
		return f.Scan(ctx, append([]int{f.change}, columns...), func(read []arrow.Array) error {
			format := cell.Format(read[0])
			run.Columns, run.Wanted = slices.Clone(read[1:]), func(row int) bool {
				text = format(text[:0], row)
				return diff.Parse(text) == change
			}
			for i := 0; f.guarded && i < len(columns); i++ {
				run.Columns[i] = unguard(run.Columns[i], &texts[i])
			}
			err := visit(run)
			run.First += int64(read[0].Len())
			return err
		})
	}
}

func unguard(cells arrow.Array, into *table.TextBuilder) arrow.Array {
	var text []byte
	format := cell.Format(cells)
	for row := range cells.Len() {
		text = format(text[:0], row)
		into.Append(delimited.Unguard(text), cells.IsNull(row))
	}
	return into.Take()
}
