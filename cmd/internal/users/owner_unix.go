//go:build unix

package users

import (
	"io/fs"
	"os"
	"syscall"
)

func copyOwner(to *os.File, from fs.FileInfo) error {
	if stat, ok := from.Sys().(*syscall.Stat_t); ok {
		return to.Chown(int(stat.Uid), int(stat.Gid))
	}
	return nil
}
