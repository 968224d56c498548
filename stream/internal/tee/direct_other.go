//go:build !linux

package tee

func newRing() *[ringSize]byte { return new([ringSize]byte) }

func writeDirect(file File, block []byte) error {
	_, err := file.Write(block)
	return err
}
