package state

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCandidatesAreTheNumbersWithAnEntrysLowBits(t *testing.T) {
	t.Parallel()
	random, set := rand.New(rand.NewPCG(1, 2)), new(lowSet)
	for round := range 10000 {
		numbers := []uint64{random.Uint64N(maxNumber / 2)}
		for size := miniblockSize - round%5/4*random.IntN(miniblockSize); len(numbers) < size; {
			numbers = append(numbers, numbers[len(numbers)-1]+random.Uint64N(1<<(round%32)))
		}
		var w blockWriter
		check(t, w.add(run{numbers, make([]int32, len(numbers))}))
		w.endMiniblock()
		m, first, last := miniblock(append(w.block, make([]byte, blockPadding)...)), numbers[0], numbers[len(numbers)-1]

		var wanted []uint64
		for range random.IntN(40) {
			entry := numbers[random.IntN(len(numbers))]
			wanted = append(wanted, []uint64{first + random.Uint64N(last-first+9), entry, entry + 1<<16}[random.IntN(3)])
		}
		slices.Sort(wanted)
		bound := last + random.Uint64N(4)
		within, _ := slices.BinarySearch(wanted, bound+1)
		var want []uint16
		for i, number := range wanted[:within] {
			if slices.ContainsFunc(numbers, func(entry uint64) bool { return uint16(entry) == uint16(number) }) {
				want = append(want, uint16(i))
			}
		}
		for _, find := range []func(*lowSet, miniblock, []uint64, uint64, *candidates) (int, int){findCandidates, (*lowSet).findCandidates} {
			var found candidates
			if compared, count := find(set, m, wanted, bound, &found); compared != within || !slices.Equal(found[:count], want) {
				t.Fatalf("round %d: %d are compared and %v found, want %d and %v", round, compared, found[:count], within, want)
			}
		}
	}
}
