//go:build !purego

package state

import "golang.org/x/sys/cpu"

func (f *filter) sift(first uint64, steps *[groupSize]int32) uint64 {
	if !cpu.X86.HasAVX2 {
		return f.siftPortably(first, steps)
	}
	return siftAVX2(f, first, steps)
}

//go:noescape
func siftAVX2(f *filter, first uint64, steps *[groupSize]int32) uint64
