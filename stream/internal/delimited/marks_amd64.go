//go:build !purego

package delimited

import "golang.org/x/sys/cpu"

// mask is maskBytewise with vector instructions, where there are any.
func mask(masks []uint64, text []byte, m marks) {
	if cpu.X86.HasAVX2 {
		maskAVX2(masks, text[:64*len(masks)], &m)
	} else {
		maskBytewise(masks, text, m)
	}
}

//go:noescape
func maskAVX2(masks []uint64, text []byte, m *marks)
