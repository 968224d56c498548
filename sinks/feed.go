package sinks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// A feed converts rows ahead of the writer, a block at a time, in bounded memory.
type feed struct {
	blocks <-chan block
	stop   func()
	err    error // set before blocks is closed
}

// A block holds converted rows, and the refusals of the rows between them that could not be converted.
type block struct {
	rows    []target.Row
	refused []Refusal
	end     target.Row // the last row, converted or not, without its cells
}

const (
	blockBytes  = 128 << 10
	blocksAhead = chunkBytes / blockBytes
	cellBytes   = int(unsafe.Sizeof(target.Cell{}))
)

// startFeed gives the rows that follow a position.
func (c *connection) startFeed(ctx context.Context, at position) *feed {
	ctx, cancel := context.WithCancel(ctx)
	blocks := make(chan block, blocksAhead)
	f := &feed{blocks: blocks, stop: func() {
		cancel()
		for range blocks { // wait until the source has returned
		}
	}}
	b := &blockBuilder{plan: c.plan, out: blocks, after: at.lastRow}
	b.end = target.Row{Number: at.lastRow, Seen: at.loaded + at.refused + at.skipped, Skipped: at.skipped}
	go func() {
		defer close(blocks)
		f.err = asFatal(b.Source(ctx, b.after, func(run Run) error { return b.addRun(ctx, run) }))
		if f.err == nil {
			f.err = b.send(ctx)
		}
	}()
	return f
}

type blockBuilder struct {
	*plan
	block
	out   chan<- block
	after int64
	bytes int
	cells []target.Cell   // unused cells of the current allocation
	text  strings.Builder // a copy, as a run's text is valid only during its visit
}

func (b *blockBuilder) addRun(ctx context.Context, run Run) error {
	readers := []cells.Reader{
		batchAt: func(int) target.Cell { return target.Cell{Text: b.Batch} },
		loadAt:  func(int) target.Cell { return target.Cell{Text: b.ID} },
		rowAt:   func(row int) target.Cell { return target.Cell{Int: run.First + int64(row)} },
	}
	if b.merge != nil {
		readers = nil
	}
	for i, column := range run.Columns {
		if !slices.Contains(b.omitted, i) {
			readers = append(readers, cells.Read(column))
		}
	}
	for row := int(max(b.after+1-run.First, 0)); row < run.Columns[0].Len(); row++ {
		if run.Wanted != nil && !run.Wanted(row) {
			continue
		}
		b.end.Number, b.end.Seen = run.First+int64(row), b.end.Seen+1
		if run.Skipped != nil && run.Skipped(row) {
			b.end.Skipped++
			continue
		}
		b.addRow(readers, row)
		if b.bytes >= blockBytes {
			if err := b.send(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *blockBuilder) addRow(readers []cells.Reader, row int) {
	width := len(readers)
	if len(b.cells) < width {
		b.cells = make([]target.Cell, max(width, blockBytes/cellBytes))
	}
	r := b.end
	r.Cells, r.Bytes = b.cells[:width:width], width*cellBytes
	b.bytes += r.Bytes
	for i, read := range readers {
		cell := &r.Cells[i]
		*cell = read(row)
		if err := b.converters[i](cell); err != nil {
			b.refused = append(b.refused, Refusal{r.Number, fmt.Sprintf("column %s: %v", b.columns[i].Name, err)})
			return
		}
		if size := len(cell.Text); size > 0 && (i > loadAt || b.merge != nil) {
			cell.Text, r.Bytes, b.bytes = b.keep(cell.Text), r.Bytes+size, b.bytes+size
		}
	}
	b.rows, b.cells = append(b.rows, r), b.cells[width:]
}

func (b *blockBuilder) keep(text string) string {
	if b.text.Cap()-b.text.Len() < len(text) {
		b.text.Reset()
		b.text.Grow(max(len(text), blockBytes/4))
	}
	b.text.WriteString(text)
	return b.text.String()[b.text.Len()-len(text):]
}

func (b *blockBuilder) send(ctx context.Context) error {
	select {
	case b.out <- b.block:
		b.rows, b.refused, b.bytes = make([]target.Row, 0, len(b.rows)+8), nil, 0
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
