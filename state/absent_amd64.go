//go:build !purego

package state

import "golang.org/x/sys/cpu"

// countAbsent returns how many of the leading wanted numbers are below bound and certainly not in a
// miniblock. It compares only their low 32 bits.
func countAbsent(first uint64, steps *[miniblockSize]int32, wanted []uint64, bound uint64) int {
	if !cpu.X86.HasAVX2 {
		return 0
	}
	return countAbsentAVX2(first, steps, wanted, bound)
}

//go:noescape
func countAbsentAVX2(first uint64, steps *[miniblockSize]int32, wanted []uint64, bound uint64) int
