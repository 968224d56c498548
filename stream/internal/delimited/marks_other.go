//go:build !amd64 || purego

package delimited

func mask(masks []uint64, text []byte, m marks) { maskBytewise(masks, text, m) }
