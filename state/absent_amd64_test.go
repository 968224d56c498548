//go:build !purego

package state

import (
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sys/cpu"
)

func TestCountAbsentAgreesWithAPlainLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 20000 {
		var steps [miniblockSize]int32
		var numbers, wanted []uint64
		first := random.Uint64N(maxNumber)
		last := first
		for i := range steps {
			steps[i] = random.Int32N(1 << (round % 26))
			last += uint64(steps[i])
			numbers = append(numbers, last)
		}
		for range random.IntN(fewWanted + 1) {
			wanted = append(wanted, []uint64{first + random.Uint64N(last-first+9), numbers[random.IntN(miniblockSize)]}[random.IntN(8)/7])
		}
		slices.Sort(wanted)
		bound, want := last+random.Uint64N(4), 0
		for cpu.X86.HasAVX2 && want < len(wanted) && wanted[want] < bound && !slices.Contains(numbers, wanted[want]) {
			want++
		}
		if got := countAbsent(first, &steps, wanted, bound); got != want {
			t.Fatalf("round %d: %d are absent, want %d", round, got, want)
		}
	}
}
