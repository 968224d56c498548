package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/stream/internal/column"
	"sluice/stream/internal/diff"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/table"
)

// DiffOptions need a Key.
type DiffOptions struct {
	input.FileOptions
	Key []string
	// Only lists the changes to write: insert, update or delete. If it is empty, all are written.
	Only []string
	// ChangeColumn names the column that says what changed. The default is change.
	ChangeColumn string
}

// A Difference counts the rows of each kind, and the rows that were written.
type Difference struct {
	Inserted  int `json:"inserted"`
	Updated   int `json:"updated"`
	Deleted   int `json:"deleted"`
	Unchanged int `json:"unchanged"`
	Rows      int `json:"rows"`
}

func (o DiffOptions) wanted() (wanted [diff.Kinds]bool, _ error) {
	if len(o.Key) == 0 || slices.Contains(o.Key, "") {
		return wanted, fault.Usagef("say which columns tell one row from another, with --key")
	} else if len(o.Only) == 0 {
		o.Only = diff.Names
	}
	for _, name := range o.Only {
		change := diff.Parse([]byte(name))
		if change == diff.Kinds {
			return wanted, fault.Usagef("--only has %q: choose from insert, update and delete", name)
		}
		wanted[change] = true
	}
	return wanted, nil
}

// A comparison is two snapshots with the same columns.
type comparison struct {
	DiffOptions
	names  [2]string
	sides  [2]diff.Side
	fields []arrow.Field // those of the new snapshot, and the change column
}

// Diff writes the rows that differ between two snapshots.
func Diff(ctx context.Context, snapshots [2]input.Arrival, path string, o DiffOptions, writing formats.Writing) (d Difference, _ error) {
	target, err := writing.For(path)
	wanted, wantedErr := o.wanted()
	if err := cmp.Or(err, wantedErr); err != nil {
		return d, err
	}
	err = transform(ctx, snapshots[:], o.FileOptions, path, func(files []input.File, out io.Writer) error {
		c, err := o.compare(files)
		if err != nil {
			return err
		}
		newScratch := func() (diff.Scratch, error) { return input.NewScratch(filepath.Dir(path)) }
		changes, err := diff.Job{Sides: c.sides, Keys: len(o.Key), Wanted: wanted, NewScratch: newScratch}.Compare(ctx)
		if bad, is := errors.AsType[diff.BadKey](err); is {
			return fmt.Errorf("%s: %w", c.names[bad.Side], explainKey(ctx, c.sides[bad.Side], c.Key, c.Country, bad))
		} else if err != nil {
			return err
		}
		defer changes.Close()
		d.Inserted, d.Updated, d.Deleted = changes.Counts[diff.Insert], changes.Counts[diff.Update], changes.Counts[diff.Delete]
		d.Unchanged = files[diff.New].Rows - d.Inserted - d.Updated
		for change, count := range changes.Counts {
			if wanted[change] {
				d.Rows += count
			}
		}
		if err := target.Check(files[diff.New].File, d.Rows); err != nil {
			return err
		}
		return target.Write(out, c.fields, func(w table.Writer) error { return c.write(ctx, w, changes) })
	})
	return d, err
}

// compare lines up the columns of the two snapshots, with the key first.
func (o DiffOptions) compare(files []input.File) (*comparison, error) {
	newer := files[diff.New]
	o.ChangeColumn = cmp.Or(o.ChangeColumn, diff.DefaultColumn)
	c := &comparison{DiffOptions: o, names: [2]string{files[diff.Old].Summary.File, newer.Summary.File}, fields: newer.Fields()}
	if column.HasName(newer.Names(), c.ChangeColumn) {
		return nil, fault.Usagef("%s has a column %q already: give --change-column another name", c.names[diff.New], c.ChangeColumn)
	}
	keyFirst, err := findKey(newer, o.Key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.names[diff.New], err)
	}
	orders := [2][]int{diff.New: newer.Positions()}
	if orders[diff.Old], err = matchColumns(c.fields, files[diff.Old].File); err != nil {
		return nil, fmt.Errorf("%s: %w", c.names[diff.Old], err)
	}
	for side, f := range files {
		c.sides[side].File, c.sides[side].Columns = f.File, column.Select(orders[side], keyFirst)
	}
	for i, at := range keyFirst {
		if !diff.SameType(c.sides, i) {
			slog.Warn(fmt.Sprintf("column %q has another type in each file, so it is compared and written as text", c.fields[at].Name))
		}
	}
	c.fields = append(c.fields, table.TextFields([]string{c.ChangeColumn})...)
	return c, nil
}

// findKey returns the positions of all of a file's columns, the key's first.
func findKey(f input.File, names []string) ([]int, error) {
	var wanted []column.Wanted
	for _, name := range names {
		wanted = append(wanted, column.Named("key", name, "--key"))
	}
	key, err := column.Find(f.Names(), wanted...)
	if err := cmp.Or(err, f.CheckReadable(f.Positions()...)); err != nil {
		return nil, err
	}
	for i, at := range key {
		if slices.Contains(key[:i], at) {
			return nil, fault.Usagef("--key has the column %q twice: name it once", f.Columns[at].Name)
		}
	}
	return append(key, slices.DeleteFunc(f.Positions(), func(at int) bool { return slices.Contains(key, at) })...), nil
}

func (c *comparison) write(ctx context.Context, w table.Writer, changes *diff.Changes) error {
	gatherer := &table.Gatherer{Fields: c.fields, Full: func(columns []arrow.Array) error { return w.WriteRows(columns, nil) }}
	row, name := make([][]byte, len(c.fields)), []byte(nil)
	err := changes.Each(ctx, func(change diff.Change, cells [][]byte) error {
		for i, at := range c.sides[diff.New].Columns {
			row[at] = cells[i]
		}
		name = append(name[:0], diff.Names[change]...)
		row[len(cells)] = name
		return gatherer.AddRow(row)
	})
	if err != nil {
		return err
	}
	return gatherer.Flush()
}

// explainKey reads a null or repeated key from its file, to show it in the error.
func explainKey(ctx context.Context, side diff.Side, names []string, country string, bad diff.BadKey) error {
	var cells []string
	row := bad.Rows[0]
	err := side.Scan(ctx, side.Columns[:len(names)], func(columns []arrow.Array) error {
		for i := 0; row >= 0 && row < columns[0].Len() && i < len(columns); i++ {
			text := fmt.Sprintf("%q", redact.Phones(redact.Shorten(string(cell.Format(columns[i])(nil, row))), cmp.Or(country, "CN")))
			if columns[i].IsNull(row) {
				text = "null"
			}
			cells = append(cells, names[i]+" = "+text)
		}
		row -= columns[0].Len()
		return nil
	})
	switch key := strings.Join(cells, ", "); {
	case err != nil:
		return err
	case len(bad.Rows) == 1:
		return fault.Code("null_key", "row", bad.Rows[0]+1).Refusef("row %d has a null key (%s): fill it in, or choose another --key", bad.Rows[0]+1, key)
	default:
		return fault.Code("repeated_key", "first", bad.Rows[0]+1, "second", bad.Rows[1]+1).Refusef("rows %d and %d have the same key (%s): remove one, or add a column to --key", bad.Rows[0]+1, bad.Rows[1]+1, key)
	}
}
