package api

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The link is what systems other than Linux use.
func TestALongPathIsReachedThroughALink(t *testing.T) {
	folder := filepath.Join(t.TempDir(), strings.Repeat("long", 40))
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	listener, err := listen(folder)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	err = throughLink(folder, func(address string) error {
		conn, err := new(net.Dialer).DialContext(t.Context(), "unix", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if _, missing := os.Stat(filepath.Join(folder, socketName)); err != nil || missing != nil {
		t.Fatal(err, missing)
	}
}
