package tee

import (
	"cmp"
	"unsafe"

	"golang.org/x/sys/unix"
)

// newRing asks for huge pages, which let the disk take a block in one request.
func newRing() *[ringSize]byte {
	const hugePage = 2 << 20
	memory := make([]byte, ringSize+hugePage)
	ring := (*[ringSize]byte)(memory[-uintptr(unsafe.Pointer(&memory[0]))%hugePage:])
	_ = unix.Madvise(ring[:], unix.MADV_HUGEPAGE)
	return ring
}

func writeDirect(file File, block []byte) error {
	var info unix.Statx_t
	fd := file.Fd()
	flags, err := unix.FcntlInt(fd, unix.F_GETFL, 0)
	if err == nil {
		err = unix.Statx(int(fd), "", unix.AT_EMPTY_PATH, unix.STATX_DIOALIGN, &info)
	}
	// A file system that states no alignment may not take direct writes.
	direct := err == nil && info.Dio_mem_align != 0 && info.Dio_offset_align != 0 && blockSize%info.Dio_offset_align == 0
	if direct {
		_, err = unix.FcntlInt(fd, unix.F_SETFL, flags|unix.O_DIRECT)
		direct = err == nil
	}
	_, err = file.Write(block)
	if direct {
		_, resetErr := unix.FcntlInt(fd, unix.F_SETFL, flags)
		err = cmp.Or(err, resetErr)
	}
	return err
}
