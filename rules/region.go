package rules

// A claim is one region column: what each row says about itself.
type claim struct {
	kernel cellKernel[uint16]
	byRow  []uint16 // nil if the profile has no such column
}

func (c *claim) expect(rows int, ids regionIDs, key func([]byte) string) {
	c.kernel.judge = func(cell []byte) uint16 { return ids.find(key(cell)) }
	c.kernel.fewValues = true
	c.byRow = make([]uint16, rows)
}

// An agreement is how a claim compares with the table. Of two, the greater counts.
type agreement uint8

const (
	agrees agreement = iota
	unknown
	differs
)

func (c *claim) compare(row uint32, want uint16) agreement {
	switch {
	case c.byRow == nil:
		return agrees
	case c.byRow[row] == noRegion || want == noRegion:
		return unknown
	case c.byRow[row] != want:
		return differs
	}
	return agrees
}

func (a *Audit) checkRegions() {
	if a.places == nil {
		return
	}
	found := a.places.locate(a.order.numbers)
	check := func(row, place uint32) {
		switch max(a.province.compare(row, uint16(place>>16)), a.areaCode.compare(row, uint16(place))) {
		case unknown:
			a.tagged[tagRegionUnknown].add(row)
		case differs:
			a.tagged[tagRegion].add(row)
		case agrees:
		}
	}
	for position, row := range a.order.firstRows {
		check(row, found[position])
	}
	for _, r := range a.order.repeats {
		check(r.row, found[r.position])
	}
	a.province.byRow, a.areaCode.byRow = nil, nil
}
