package output

import (
	"os"

	"golang.org/x/sys/unix"
)

// startFlush does not wait for the disk, and leaves its errors for the next sync.
func startFlush(file *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}

func clone(file *os.File, source uintptr) error {
	return unix.IoctlFileClone(int(file.Fd()), int(source))
}
