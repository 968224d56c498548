//go:build !amd64 || purego

package state

func (f *filter) sift(first uint64, steps *[groupSize]int32) uint64 {
	return f.siftPortably(first, steps)
}
