package state

import (
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/vfs"
)

// A testDisk is a disk in memory with a quota of bytes and of files, and with ways to fail or delay writes.
type testDisk struct {
	vfs.FS
	refuseTables atomic.Bool  // Pebble cannot create a table, as if the inodes were used up
	refused      atomic.Int64 // how often it has tried
	holdTables   sync.Mutex   // delays that refusal
	onSpool      atomic.Pointer[func()]

	mu           sync.Mutex
	bytes, files int64 // the quotas. With no bytes, there is none
}

func newTestDisk(bytes int64) *testDisk {
	return &testDisk{FS: vfs.NewMem(), bytes: bytes, files: 1 << 30}
}

// used counts a file with several names once.
func (d *testDisk) used() (bytes, files int64) {
	seen := map[os.FileInfo]bool{}
	var walk func(dir string)
	walk = func(dir string) {
		names, _ := d.List(dir)
		for _, name := range names {
			switch info, err := d.Stat(path.Join(dir, name)); {
			case err != nil || seen[info]:
			case info.IsDir():
				walk(path.Join(dir, name))
			default:
				seen[info], bytes, files = true, bytes+info.Size(), files+1
			}
		}
	}
	walk("/")
	return bytes, files
}

// leave sets the quotas so that this much is free, as another program would.
func (d *testDisk) leave(bytes, files int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	usedBytes, usedFiles := d.used()
	d.bytes, d.files = usedBytes+bytes, usedFiles+files
}

func (d *testDisk) free() (bytes, files int64) {
	if d.bytes == 0 {
		return 1 << 40, 1 << 30
	}
	bytes, files = d.used()
	return max(d.bytes-bytes, 0), d.files - files
}

func (d *testDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bytes == 0 {
		return vfs.DiskUsage{}, vfs.ErrUnsupported
	}
	bytes, _ := d.free()
	return vfs.DiskUsage{AvailBytes: uint64(bytes)}, nil
}

func (d *testDisk) Create(name string) (vfs.File, error) {
	if d.refuseTables.Load() && strings.HasSuffix(name, ".sst") {
		d.holdTables.Lock()
		defer d.holdTables.Unlock()
		d.refused.Add(1)
		return nil, &os.PathError{Op: "open", Path: name, Err: syscall.ENOSPC}
	}
	if strings.Contains(name, spoolFolder) {
		if hook := d.onSpool.Swap(nil); hook != nil {
			(*hook)()
		}
	}
	return d.open(name, func() (vfs.File, error) { return d.FS.Create(name) })
}

func (d *testDisk) OpenReadWrite(name string, _ ...vfs.OpenOption) (vfs.File, error) {
	return d.open(name, func() (vfs.File, error) { return d.FS.OpenReadWrite(name) })
}

func (d *testDisk) open(name string, open func() (vfs.File, error)) (vfs.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, absent := d.Stat(name)
	if _, files := d.free(); absent != nil && files <= 0 {
		return nil, syscall.ENOSPC
	}
	file, err := open()
	if err != nil {
		return nil, err
	}
	return quotaFile{file, d}, nil
}

type quotaFile struct {
	vfs.File
	disk *testDisk
}

// Write writes what fits, as a real disk does.
func (f quotaFile) Write(p []byte) (int, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if free, _ := f.disk.free(); free < int64(len(p)) {
		return must(f.File.Write(p[:free])), syscall.ENOSPC
	}
	return f.File.Write(p)
}

func (f quotaFile) WriteAt(p []byte, offset int64) (int, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if free, _ := f.disk.free(); free < offset+int64(len(p))-must(f.Stat()).Size() {
		return 0, syscall.ENOSPC
	}
	return f.File.WriteAt(p, offset)
}
