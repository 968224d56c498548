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
)

// CheckFlat refuses columns that cannot be read as arrays.
func (f *File) CheckFlat(columns ...int) error {
	for _, column := range columns {
		if c := f.Columns[column]; c.Type == nil {
			return fault.Refusef("column %q is nested or a decimal of more than 38 digits, which only Parquet can hold", c.Name)
		}
	}
	return nil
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

// Scan gives visit the chosen columns side by side, a run of rows after
// another. The arrays are valid only during its call.
func (f *File) Scan(ctx context.Context, chosen []int, visit func(columns []arrow.Array) error) error {
	if err := f.CheckFlat(chosen...); err != nil {
		return err
	}
	var unpacked int64
	decoders := make([]decoder, len(chosen))
	walkers := make([]*pageWalker, len(chosen))
	rest, run := make([]arrow.Array, len(chosen)), make([]arrow.Array, len(chosen))
	for _, g := range f.groups {
		for i, column := range chosen {
			decoders[i].file, walkers[i] = f, f.walk(&g.chunks[f.Columns[column].leaves.from], &unpacked)
		}
		for left := g.rows; left > 0; {
			rows, err := left, ctx.Err()
			for i := 0; i < len(chosen) && err == nil; i++ {
				if rest[i] == nil || rest[i].Len() == 0 {
					rest[i], err = decoders[i].nextArray(walkers[i])
				}
				if err == nil {
					rows = min(rows, rest[i].Len())
				}
			}
			if err != nil {
				return err
			}
			for i, cells := range rest {
				run[i], rest[i] = array.NewSlice(cells, 0, int64(rows)), array.NewSlice(cells, int64(rows), int64(cells.Len()))
			}
			if err := visit(run); err != nil {
				return err
			}
			left -= rows
		}
	}
	return nil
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
