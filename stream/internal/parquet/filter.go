package parquet

import (
	"context"
	"errors"
	"io"
)

const pageBytes = 1 << 20

// Filter writes a file with f's schema and the rows that keep has true for.
// It copies values as they are stored, so it serves every type and any nesting.
// It writes no dictionaries, which would give away the rows that were left out.
func (f *File) Filter(ctx context.Context, out io.Writer, keep []bool) error {
	return f.rewrite(ctx, out, keep, 0)
}

// Blank is like [File.Filter], but the other rows stay in place. In the leading columns, up to the
// given count, they become null. Where the schema allows no null, they become zero or empty.
func (f *File) Blank(ctx context.Context, out io.Writer, keep []bool, columns int) error {
	return f.rewrite(ctx, out, keep, columns)
}

// A rowAction says what happens to a row that is not kept.
type rowAction int

const (
	dropped rowAction = iota
	blanked
	copied
)

func (f *File) rewrite(ctx context.Context, out io.Writer, keep []bool, blankColumns int) error {
	w := &Writer{out: out}
	w.footer, _, _ = parseStruct(f.footer)
	w.footer.set(i64(fileRows, 0), listOf(fileGroups, kindStruct), text(fileCreatedBy, "sluice"))
	w.write([]byte(magic))
	var unpacked int64
	d, e := &decoder{file: f}, &encoder{}
	for _, g := range f.groups {
		keep, rows := keep[g.firstRow:g.firstRow+g.rows], 0
		for _, kept := range keep {
			if kept || blankColumns > 0 {
				rows++
			}
		}
		if rows == 0 {
			continue
		}
		filtered := newGroup(rows)
		for i := range g.chunks {
			e.leaf = g.chunks[i].leaf
			c, others := w.startChunk(e.leaf), dropped
			if e.leaf.column < blankColumns {
				others = blanked
			} else if blankColumns > 0 {
				others = copied
			}
			if err := errors.Join(ctx.Err(), filterChunk(f.walk(&g.chunks[i], &unpacked), d, e, c, keep, others), w.err); err != nil {
				return err
			}
			addChunk(filtered, c.describe())
		}
		w.addGroup(filtered)
	}
	return w.Close()
}

func filterChunk(walker *pageWalker, d *decoder, e *encoder, out *chunkWriter, keep []bool, others rowAction) error {
	for row := -1; ; {
		stored, err := walker.next()
		if err != nil {
			return err
		} else if stored == nil {
			out.add(e.seal())
			return nil
		}
		p, err := d.read(stored)
		if err != nil {
			return err
		}
		for i, present := 0, 0; i < p.size; i++ {
			repetition, definition := int32(0), e.leaf.maxDefinition
			if p.repetitions != nil {
				repetition = p.repetitions[i]
			}
			if p.definitions != nil {
				definition = p.definitions[i]
			}
			if repetition == 0 {
				row++
			}
			if row < 0 || row >= len(keep) {
				return stored.chunk.damaged(errors.New("its rows do not fit their group"))
			}
			var value []byte
			if definition == e.leaf.maxDefinition {
				value, present = p.value(present), present+1
			}
			if !keep[row] && others != copied {
				if others == dropped || repetition > 0 {
					continue
				}
				definition, value = 0, make([]byte, e.leaf.width)
			}
			if repetition == 0 && (len(e.plain) >= pageBytes || len(e.definitions) >= pageRows) {
				out.add(e.seal())
			}
			e.repetitions, e.definitions = append(e.repetitions, repetition), append(e.definitions, definition)
			if definition == e.leaf.maxDefinition {
				e.addValue(value)
			} else {
				e.nulls++
			}
		}
	}
}
