//go:build !amd64 || purego

package state

func findCandidates(set *lowSet, m miniblock, wanted []uint64, bound uint64, found *candidates) (compared, count int) {
	return set.findCandidates(m, wanted, bound, found)
}
