package state

const filterBits = 1 << 21

// A filter is a bitmap of the added numbers, indexed by their low bits.
type filter [filterBits / 32]uint32

func (f *filter) add(number uint64) { f[number%filterBits/32] |= 1 << (number % 32) }

// clearAround removes a number and its neighbours.
func (f *filter) clearAround(number uint64) { f[number%filterBits/32] = 0 }

// matches returns a bit for each of a miniblock's numbers that may have been added.
func (f *filter) matches(first uint64, steps []int32) (hits uint64) {
	number := uint32(first)
	for entry, step := range steps {
		number += uint32(step)
		if f[number%filterBits/32]&(1<<(number%32)) != 0 {
			hits |= 1 << (uint(entry) % miniblockSize)
		}
	}
	return hits
}
