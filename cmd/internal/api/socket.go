package api

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

const (
	socketName = "api.sock"
	// maxAddress is the longest path that a socket can have on every system.
	maxAddress = 103
)

func listen(folder string) (net.Listener, error) {
	path := filepath.Join(folder, socketName)
	_ = os.Remove(path) // left by a crash; we hold the folder's lock, so nobody is using it
	var listener *net.UnixListener
	err := withAddress(folder, func(address string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot create the socket %s (%w): keep the state on a local disk", path, err)
	}
	listener.SetUnlinkOnClose(false) // by then the address may lead elsewhere
	closing := unlinkingListener{listener, path}
	if err := os.Chmod(path, 0o600); err != nil && runtime.GOOS != "windows" {
		return nil, errors.Join(err, closing.Close())
	}
	return closing, nil
}

type unlinkingListener struct {
	net.Listener
	path string
}

func (l unlinkingListener) Close() error {
	if err := l.Listener.Close(); err != nil {
		return err
	}
	return os.Remove(l.path)
}

func dial(ctx context.Context, folder string) (conn net.Conn, err error) {
	err = withAddress(folder, func(address string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	return conn, err
}

// withAddress calls use with a path to the folder's socket that is short enough for a socket address.
func withAddress(folder string, use func(address string) error) error {
	folder, err := filepath.Abs(folder) // an address that starts with @ would be open to every user
	if err != nil {
		return err
	}
	if address := filepath.Join(folder, socketName); len(address) <= maxAddress {
		return use(address)
	}
	if runtime.GOOS == "linux" {
		return throughDescriptor(folder, use)
	}
	return throughLink(folder, use)
}

func throughDescriptor(folder string, use func(address string) error) error {
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketName))
}

func throughLink(folder string, use func(address string) error) error {
	private, err := os.MkdirTemp("", "sluice")
	if err != nil {
		return err
	}
	defer os.RemoveAll(private)
	link := filepath.Join(private, "s")
	if err := os.Symlink(folder, link); err != nil {
		return err
	}
	return use(filepath.Join(link, socketName))
}
