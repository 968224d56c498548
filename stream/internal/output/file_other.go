//go:build !linux

package output

import (
	"errors"
	"os"
)

func startFlush(*os.File, int64, int64) {}

func clone(*os.File, uintptr) error { return errors.ErrUnsupported }
