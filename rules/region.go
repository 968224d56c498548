package rules

import (
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
)

// A claim is the province and the area code that a row states. They lie together, so that one miss of the cache gets both.
type claim [2]uint16

// A regionColumn reads one half of each claim.
type regionColumn struct {
	kernel cellKernel[uint16]
	half   int
	pieces sync.Pool
}

func (c *regionColumn) expect(half int, ids regionIDs, key func([]byte) string) {
	c.kernel.judge = func(cell []byte) uint16 { return ids.find(key(cell)) }
	c.kernel.fewValues, c.half = true, half
	c.pieces.New = func() any { return new([]uint16) }
}

// isChecked is false if the profile has no such column.
func (c *regionColumn) isChecked() bool { return c.kernel.judge != nil }

func (c *regionColumn) read(claims []claim, firstRow int, cells arrow.Array) error {
	if cells == nil || !c.isChecked() {
		return nil
	}
	piece := c.pieces.Get().(*[]uint16)
	defer c.pieces.Put(piece)
	*piece = slices.Grow((*piece)[:0], cells.Len())[:cells.Len()]
	clear(*piece)
	err := c.kernel.run(cells, *piece)
	claims, half := claims[firstRow:][:len(*piece)], c.half&1
	for i, id := range *piece {
		claims[i][half] = id
	}
	return err
}

// An agreement is the result of comparing a row's region with the table. Of two results, the greater one counts.
type agreement uint8

const (
	agrees agreement = iota
	unknown
	differs
)

func (c *regionColumn) compare(claimed, want uint16) agreement {
	switch {
	case !c.isChecked():
		return agrees
	case claimed == noRegion || want == noRegion:
		return unknown
	case claimed != want:
		return differs
	}
	return agrees
}

func (c *regionColumn) matches(claimed, want uint16) bool {
	return claimed == want && want != noRegion || !c.isChecked()
}

// gather copies the rows' claims. These reads are scattered, and in a loop without branches their cache misses overlap.
func gather(claimed, byRow []claim, rows []uint32) {
	claimed = claimed[:len(rows)]
	for i, row := range rows {
		claimed[i] = byRow[row]
	}
}

func (a *Audit) checkRegions() {
	if a.places == nil {
		return
	}
	const span = 1 << 13
	o := &a.order
	inParallel((len(o.numbers)+span-1)/span, func() func(int) {
		places, claimed := make([]uint32, span), make([]claim, span)
		return func(task int) {
			start, end := task*span, min(task*span+span, len(o.numbers))
			rows := o.firstRows[start:end]
			a.places.locate(places, o.numbers[start:end])
			gather(claimed, a.claims, rows)
			for i, row := range rows {
				if place := places[i]; !a.province.matches(claimed[i][0], uint16(place>>16)) || !a.areaCode.matches(claimed[i][1], uint16(place)) {
					a.checkRegion(row, place, claimed[i])
				}
			}
			for _, r := range o.repeatsOf(start, end) {
				a.checkRegion(r.row, places[int(r.position)-start], a.claims[r.row])
			}
		}
	})
	a.claims = nil
}

func (a *Audit) checkRegion(row, place uint32, claimed claim) {
	switch max(a.province.compare(claimed[0], uint16(place>>16)), a.areaCode.compare(claimed[1], uint16(place))) {
	case unknown:
		a.tagged[tagRegionUnknown].addShared(row)
	case differs:
		a.tagged[tagRegion].addShared(row)
	case agrees:
	}
}
