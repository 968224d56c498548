//go:build !purego

package state

import "golang.org/x/sys/cpu"

// An unpacking tells where eight packed steps are. The last four count from the byte in which the fifth starts.
type unpacking struct {
	bytes  [8][4]byte
	shifts [8]uint32
	mask   uint32 // of a step's low 16 bits
}

// unpackings has one for each width of a step.
var unpackings = func() (all [32]unpacking) {
	for width := range all {
		all[width].mask = 1<<min(width, 16) - 1
		for i := range 8 {
			bit := i*width - i/4*(width/2*8)
			at := byte(bit / 8)
			all[width].bytes[i], all[width].shifts[i] = [4]byte{at, at + 1, at + 2}, uint32(bit%8)
		}
	}
	return all
}()

// findCandidates is [lowSet.findCandidates] with vector instructions, where it can use them.
func findCandidates(set *lowSet, m miniblock, wanted []uint64, bound uint64, found *candidates) (compared, count int) {
	width := m.stepBits()
	if !cpu.X86.HasAVX2 || m.size() < miniblockSize {
		return set.findCandidates(m, wanted, bound, found)
	}
	packed := m[miniblockHeader : miniblockHeader+8*width+blockPadding]
	return findCandidatesAVX2(m.first(), packed, width, &unpackings[width], wanted, bound, found)
}

//go:noescape
func findCandidatesAVX2(first uint64, packed []byte, width uint, u *unpacking, wanted []uint64, bound uint64, found *candidates) (compared, count int)
