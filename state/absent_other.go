//go:build !amd64 || purego

package state

// countAbsent is worthwhile only with vector instructions. Without them, every miniblock goes through the filter.
func countAbsent(uint64, *[miniblockSize]int32, []uint64, uint64) int { return 0 }
