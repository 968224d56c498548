//go:build !amd64 || purego

package state

// countAbsent pays only with vector instructions. Without them, every group is sifted.
func countAbsent(uint64, *[miniblockSize]int32, []uint64, uint64) int { return 0 }
