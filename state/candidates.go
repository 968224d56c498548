package state

// Most miniblocks have none of a look-up's numbers, or one. A merge join would mispredict every other step to find
// that out. So the numbers are first compared by their low 16 bits alone, without a branch.

// maxCompared is how many wanted numbers can be compared with one miniblock. With more, a search for each entry is quicker.
const maxCompared = 1024

// candidates are positions among the wanted numbers. The spare one takes a write that is not counted.
type candidates [maxCompared + 1]uint16

// A lowSet is a set of numbers' low 16 bits.
type lowSet [1 << 16]byte

// findCandidates goes through the leading wanted numbers up to bound. It returns how many those are, and how many of
// them may be in the miniblock. Their positions are then in found. The set is empty before and after.
func (set *lowSet) findCandidates(m miniblock, wanted []uint64, bound uint64, found *candidates) (compared, count int) {
	var buffer [miniblockSize]int32
	steps := m.steps(&buffer)
	mark := func(with byte) {
		low := uint16(m.first())
		for _, step := range steps {
			low += uint16(step)
			set[low] = with
		}
	}
	mark(1)
	for ; compared < len(wanted) && wanted[compared] <= bound; compared++ {
		found[count] = uint16(compared)
		count += int(set[uint16(wanted[compared])])
	}
	mark(0)
	return compared, count
}
