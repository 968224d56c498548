//go:build !linux

package stream

import "os"

func startFlush(*os.File, int64, int64) {}
