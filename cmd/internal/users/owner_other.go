//go:build !unix

package users

import (
	"io/fs"
	"os"
)

// copyOwner has nothing to do where a new file inherits its folder's rights.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
