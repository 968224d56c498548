//go:build !amd64 || purego

package diff

import "unsafe"

func prefetch(unsafe.Pointer) {}
