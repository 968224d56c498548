package rules

// A regionColumn holds the province or the area code that each row states.
type regionColumn struct {
	kernel cellKernel[uint16]
	byRow  []uint16 // nil if the profile has no such column
}

func (c *regionColumn) expect(rows int, ids regionIDs, key func([]byte) string) {
	c.kernel.judge = func(cell []byte) uint16 { return ids.find(key(cell)) }
	c.kernel.fewValues = true
	c.byRow = make([]uint16, rows)
}

// An agreement is the result of comparing a row's region with the table. Of two results, the greater one counts.
type agreement uint8

const (
	agrees agreement = iota
	unknown
	differs
)

func (c *regionColumn) compare(row uint32, want uint16) agreement {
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

func (c *regionColumn) matches(claimed, want uint16) bool {
	return claimed == want && want != noRegion || c.byRow == nil
}

// gather copies the rows' regions into claimed. These reads are scattered, and in a loop without branches their cache misses overlap.
func (c *regionColumn) gather(claimed []uint16, rows []uint32) {
	if c.byRow != nil {
		for i, row := range rows {
			claimed[i] = c.byRow[row]
		}
	}
}

func (a *Audit) checkRegions() {
	if a.places == nil {
		return
	}
	const span = 1 << 13
	o := &a.order
	inParallel((len(o.numbers)+span-1)/span, func() func(int) {
		places, provinces, areaCodes := make([]uint32, span), make([]uint16, span), make([]uint16, span)
		return func(task int) {
			start, end := task*span, min(task*span+span, len(o.numbers))
			rows := o.firstRows[start:end]
			a.places.locate(places, o.numbers[start:end])
			a.province.gather(provinces, rows)
			a.areaCode.gather(areaCodes, rows)
			for i, row := range rows {
				if place := places[i]; !a.province.matches(provinces[i], uint16(place>>16)) || !a.areaCode.matches(areaCodes[i], uint16(place)) {
					a.checkRegion(row, place)
				}
			}
			for _, r := range o.repeatsOf(start, end) {
				a.checkRegion(r.row, places[int(r.position)-start])
			}
		}
	})
	a.province.byRow, a.areaCode.byRow = nil, nil
}

func (a *Audit) checkRegion(row, place uint32) {
	switch max(a.province.compare(row, uint16(place>>16)), a.areaCode.compare(row, uint16(place))) {
	case unknown:
		a.tagged[tagRegionUnknown].addShared(row)
	case differs:
		a.tagged[tagRegion].addShared(row)
	case agrees:
	}
}
