package state

import (
	"math/rand/v2"
	"testing"
)

func randomGroup(random *rand.Rand, stepBits int) (first uint64, steps *[groupSize]int32) {
	steps = new([groupSize]int32)
	for i := range steps {
		steps[i] = int32(random.Int64N(1 << stepBits))
	}
	return random.Uint64N(maxNumber), steps
}

func TestBothSiftsFindWhatWasAdded(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 2)), new(filter)
	for round := range 3200 {
		first, steps := randomGroup(random, round%32)
		added, number := random.Uint64()&random.Uint64(), first
		for entry, step := range steps {
			if number += uint64(step); added>>entry&1 == 1 {
				f.add(number)
			}
		}
		if got, portable := f.sift(first, steps), f.siftPortably(first, steps); got != portable || got&added != added {
			t.Fatalf("round %d: got %x, portably %x, for %x", round, got, portable, added)
		}
	}
}

func BenchmarkSift(b *testing.B) {
	random, f := rand.New(rand.NewPCG(1, 2)), new(filter)
	for range maxSpan {
		f.add(random.Uint64())
	}
	_, steps := randomGroup(random, 11)
	run := func(name string, sift func(uint64, *[groupSize]int32) uint64) {
		b.Run(name, func(b *testing.B) {
			for first := uint64(0); b.Loop(); first += 1<<16 + 1 {
				sift(first, steps)
			}
		})
	}
	run("vector", f.sift)
	run("portable", f.siftPortably)
}
