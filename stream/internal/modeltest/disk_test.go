package modeltest

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/cockroachdb/pebble/vfs/errorfs"
)

const stateFolder = "/state"

// A disk holds a state in memory. It can forget what was not synced, be full, and start a fault at a chosen access.
type disk struct {
	vfs.FS
	memory *vfs.MemFS
	full   atomic.Bool
	// slow delays each write to the spool, so that other calls commit between a batch's look-ups and its own commit.
	slow atomic.Bool

	mu       sync.Mutex
	accesses int // until trigger is called
	trigger  func()
}

func newDisk() *disk {
	d := &disk{memory: vfs.NewStrictMem()}
	d.FS = errorfs.Wrap(d.memory, errorfs.InjectorFunc(d.access))
	return d
}

// after calls trigger just before a later access: an open, or any write. Other accesses wait until it has returned.
func (d *disk) after(accesses int, trigger func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.accesses, d.trigger = accesses, trigger
}

// fire calls the trigger now, unless it has been called.
func (d *disk) fire() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fireLocked()
}

func (d *disk) fireLocked() {
	if d.trigger != nil {
		d.trigger()
		d.trigger = nil
	}
}

func (d *disk) access(op errorfs.Op, path string) error {
	if op == errorfs.OpOpen || op.OpKind() == errorfs.OpKindWrite && op != errorfs.OpFileClose {
		d.mu.Lock()
		if d.accesses--; d.accesses < 0 {
			d.fireLocked()
		}
		d.mu.Unlock()
	}
	if op == errorfs.OpFileWrite && d.slow.Load() && strings.HasPrefix(path, stateFolder+"/spool") {
		time.Sleep(3 * time.Millisecond)
	}
	// Pebble's own files are left out: a commit checks for room before it writes to them. A disk in memory has no reserve.
	needsRoom := op == errorfs.OpCreate || op == errorfs.OpFileWrite
	if needsRoom && d.full.Load() && strings.HasPrefix(path, stateFolder+"/spool") {
		return syscall.ENOSPC
	}
	return nil
}

func (d *disk) GetDiskUsage(path string) (vfs.DiskUsage, error) {
	if d.full.Load() {
		return vfs.DiskUsage{TotalBytes: 1 << 30, UsedBytes: 1 << 30}, nil
	}
	return d.memory.GetDiskUsage(path)
}

// copyFrom fills the disk's state folder from a real one, durably.
func (d *disk) copyFrom(folder string) {
	var copied []string
	check(fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		check(err)
		path := filepath.Join(stateFolder, name)
		if entry.IsDir() {
			copied = append(copied, path)
			return d.memory.MkdirAll(path, 0o700)
		}
		file := must(d.memory.Create(path))
		must(file.Write(must(os.ReadFile(filepath.Join(folder, name)))))
		check(file.Sync())
		return file.Close()
	}))
	for _, path := range append(copied, "/") {
		dir := must(d.memory.OpenDir(path))
		check(dir.Sync())
		check(dir.Close())
	}
}
