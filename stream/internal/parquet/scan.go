package parquet

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"golang.org/x/sync/errgroup"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// CheckReadable refuses columns that cannot be scanned.
func (f *File) CheckReadable(columns ...int) error {
	for _, column := range columns {
		if c := f.Columns[column]; c.Type == nil {
			return fault.Code("column_needs_parquet", "column", c.Name).Refusef("column %q has a decimal of more than 38 digits, which only Parquet can hold", c.Name)
		}
	}
	return nil
}

// CheckFlat is [File.CheckReadable] for columns that must have one value a row.
func (f *File) CheckFlat(columns ...int) error {
	for _, column := range columns {
		if c := f.Columns[column]; c.Nested != nil {
			return fault.Code("nested_column", "column", c.Name).Refusef("column %q is nested, and must have one value a row: export that value as a column of its own", c.Name)
		}
	}
	return f.CheckReadable(columns...)
}

// ReadPages decodes every page of the file on all cores, so it finds whatever
// damage can be found. It gives visit the pages of the chosen columns, in any
// order and at the same time. An array is valid only during its call.
func (f *File) ReadPages(ctx context.Context, chosen []int, visit func(column, firstRow int, cells arrow.Array) error) error {
	if err := f.CheckFlat(chosen...); err != nil {
		return err
	}
	wanted := func(l *leaf) bool { return !f.fresh || slices.Contains(chosen, l.column) }
	workers, ctx := errgroup.WithContext(ctx)
	pages := make(chan *storedPage, 64)
	workers.Go(func() error {
		defer close(pages)
		return f.listPages(ctx, wanted, chosen, pages)
	})
	rowsRead := make([]atomic.Int64, len(f.leaves)) // the footer does not prove a nested column's row count
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() error {
			d := &decoder{file: f}
			for stored := range pages {
				l := stored.chunk.leaf
				d.checkOnly = !slices.Contains(chosen, l.column)
				p, err := d.read(stored)
				if err == nil && !d.checkOnly {
					err = visit(l.column, stored.firstRow, d.arrays.array(l, p))
				}
				if err != nil {
					return err
				}
				rowsRead[l.index].Add(int64(p.rows()))
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	for i, l := range f.leaves {
		if rows := rowsRead[i].Load(); rows != int64(f.Rows) && wanted(l) {
			return (&chunk{leaf: l}).damaged(fmt.Errorf("it has %d rows of %d", rows, f.Rows))
		}
	}
	return nil
}

// rows returns how many rows start in a page.
func (p *page) rows() int {
	rows := p.size
	for _, level := range p.repetitions {
		if level != 0 {
			rows--
		}
	}
	return rows
}

func (f *File) listPages(ctx context.Context, wanted func(*leaf) bool, chosen []int, pages chan<- *storedPage) error {
	var unpacked int64
	checkers := &sync.Pool{New: func() any { return &decoder{file: f, checkOnly: true} }}
	for _, g := range f.groups {
		for i := range g.chunks {
			walker := f.walk(&g.chunks[i], &unpacked)
			if !slices.Contains(chosen, g.chunks[i].leaf.column) {
				walker.checkers = checkers
			}
			for wanted(g.chunks[i].leaf) {
				stored, err := walker.next()
				if err != nil {
					return err
				} else if stored == nil {
					break
				}
				select {
				case pages <- stored:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		}
	}
	return nil
}

// Scan gives visit the chosen columns side by side, a run of rows after another.
// A nested column comes as JSON text. The arrays are valid only during its call.
func (f *File) Scan(ctx context.Context, chosen []int, visit func(columns []arrow.Array) error) error {
	texts := make([]table.TextBuilder, len(chosen))
	return f.ScanNested(ctx, chosen, func(columns []arrow.Array) error {
		for i, column := range chosen {
			if f.Columns[column].Nested == nil {
				continue
			}
			if err := texts[i].AppendJSON(columns[i]); err != nil {
				return fmt.Errorf("column %q: %w", f.Columns[column].Name, err)
			}
			columns[i] = texts[i].Take()
		}
		return visit(columns)
	})
}

// ScanNested is [File.Scan] with lists, structs and maps as they are.
func (f *File) ScanNested(ctx context.Context, chosen []int, visit func(columns []arrow.Array) error) error {
	if err := f.CheckReadable(chosen...); err != nil {
		return err
	}
	var unpacked int64
	scanners, run := make([]columnScanner, len(chosen)), make([]arrow.Array, len(chosen))
	for _, g := range f.groups {
		for i, column := range chosen {
			scanners[i].startGroup(f, f.Columns[column], g, &unpacked)
		}
		for left := g.rows; left > 0; {
			rows, err := left, ctx.Err()
			for i := 0; i < len(chosen) && err == nil; i++ {
				if err = scanners[i].fill(left); err == nil {
					rows = min(rows, scanners[i].rest.Len())
				}
			}
			if err != nil {
				return err
			}
			for i := range scanners {
				cells := scanners[i].rest
				run[i], scanners[i].rest = array.NewSlice(cells, 0, int64(rows)), array.NewSlice(cells, int64(rows), int64(cells.Len()))
			}
			if err := visit(run); err != nil {
				return err
			}
			left -= rows
		}
	}
	return nil
}

// A columnScanner holds the rows of a column that have been read and not yet visited.
type columnScanner struct {
	rest    arrow.Array
	decoder decoder
	walker  *pageWalker
	nested  *nestedReader // nil for a flat column
}

func (s *columnScanner) startGroup(f *File, c Column, g group, unpacked *int64) {
	if c.Nested == nil {
		s.decoder.file, s.walker = f, f.walk(&g.chunks[c.leaves.from], unpacked)
		return
	}
	if s.nested == nil {
		s.nested = &nestedReader{file: f, root: newAssembler(c.root)}
	}
	s.nested.startGroup(g, unpacked)
}

// fill reads more rows if there are none. left is how many the group still has.
func (s *columnScanner) fill(left int) (err error) {
	switch {
	case s.rest != nil && s.rest.Len() > 0:
	case s.nested != nil:
		s.rest, err = s.nested.read(min(left, nestedRunRows), left <= nestedRunRows)
	default:
		s.rest, err = s.decoder.nextArray(s.walker)
	}
	return err
}

// nextArray must not be called after a chunk's last row.
func (d *decoder) nextArray(walker *pageWalker) (arrow.Array, error) {
	stored, err := walker.next()
	if err != nil {
		return nil, err
	}
	p, err := d.read(stored)
	if err != nil {
		return nil, err
	}
	return d.arrays.array(stored.chunk.leaf, p), nil
}
