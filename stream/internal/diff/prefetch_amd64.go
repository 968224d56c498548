//go:build !purego

package diff

import "unsafe"

// prefetch starts to load a cache line. Most of a diff's reads miss the cache, and this lets the misses overlap.
//
//go:noescape
func prefetch(address unsafe.Pointer)
