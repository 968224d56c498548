package diff

import (
	"context"
	"slices"
	"sync"
)

// Changes are the result of a comparison.
type Changes struct {
	Counts [Kinds]int // wanted or not

	columns int
	// stretches has the first positions of runs of rows that fit in memory. The spills have a bucket for each.
	stretches  []int
	spills     []*spill
	discarding sync.WaitGroup
}

// Each visits the wanted changes: the new table's rows in their order, and then the old one's.
// A cell is nil for a null, and else has the value's bytes as Arrow stores it, with a byte for a boolean.
func (c *Changes) Each(ctx context.Context, visit func(change Change, cells [][]byte) error) error {
	var records []byte
	var order []uint64 // each record's position, and then where it starts
	cells := make([][]byte, c.columns)
	for stretch := 0; stretch < len(c.stretches) && ctx.Err() == nil; stretch++ {
		records, order = records[:0], order[:0]
		err := eachBlock(c.spills, stretch, func(s *spill, b block) (err error) {
			records, err = s.appendBlock(records, b)
			return err
		})
		if err != nil {
			return err
		}
		for at := 0; at < len(records); at += len(first(records[at:])) {
			order = append(order, uint64(record(records[at:]).number(positionAt))<<32|uint64(at))
		}
		slices.Sort(order)
		for _, place := range order {
			r := first(records[uint32(place):])
			r.split(cells)
			if err := visit(Change(r.number(changeAt)), cells); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// discard deletes in the background, because the system takes a while to free gigabytes.
func (c *Changes) discard(spills []*spill) {
	for _, s := range spills {
		if s.file != nil {
			c.discarding.Go(s.file.Discard)
		}
	}
}

// Close discards the scratch files.
func (c *Changes) Close() {
	c.discard(c.spills)
	c.discarding.Wait()
}
