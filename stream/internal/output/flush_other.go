//go:build !linux

package output

import "os"

func startFlush(*os.File, int64, int64) {}
