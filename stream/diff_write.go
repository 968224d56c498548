package stream

import (
	"context"
	"runtime"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sync/errgroup"

	"sluice/stream/internal/diff"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// write reads the pieces that have wanted rows side by side. Each gathers its own, and then waits for the one before it.
func (c *comparison) write(ctx context.Context, w table.Writer, fields []arrow.Field, marks [2][]diff.Change, wanted []bool) error {
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(min(runtime.GOMAXPROCS(0)+1, 8))
	previous := make(chan struct{})
	close(previous)
	for _, side := range []int{diff.New, diff.Old} {
		for _, piece := range c.sides[side].Pieces() {
			changes := marks[side][piece.First:][:piece.Rows]
			if !slices.ContainsFunc(changes, func(change diff.Change) bool { return wanted[change] }) {
				continue
			}
			before, done := previous, make(chan struct{})
			previous = done
			gatherer := &table.Gatherer{Fields: fields, Limits: table.Widest(), Full: func(columns []arrow.Array) error {
				select {
				case <-before:
					return w.WriteRows(columns, nil)
				case <-ctx.Done():
					return ctx.Err()
				}
			}}
			readers.Go(func() error {
				if err := gatherChanges(ctx, gatherer, piece, c.orders[side], changes, wanted); err != nil {
					return err
				}
				close(done)
				return nil
			})
		}
	}
	return readers.Wait()
}

func gatherChanges(ctx context.Context, into *table.Gatherer, piece parquet.Piece, order []int, changes []diff.Change, wanted []bool) error {
	var names table.TextBuilder
	var keep []bool
	err := piece.Scan(ctx, order, func(columns []arrow.Array) error {
		keep = keep[:0]
		for _, change := range changes[:columns[0].Len()] {
			keep = append(keep, wanted[change])
			names.Append([]byte(changeNames[change]), false)
		}
		changes = changes[len(keep):]
		return into.WriteRows(append(slices.Clip(columns), names.Take()), keep)
	})
	if err != nil {
		return err
	}
	return into.Flush()
}
