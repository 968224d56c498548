package stream_test

import (
	"os"
	"sync/atomic"

	"github.com/cockroachdb/pebble/vfs"
)

// A crashingDisk keeps only what was synced before its power is cut.
//
// So a crash at any write leaves what a crash just before the next sync does, when
// the most has been acknowledged. To try each sync, and the end, is to try every write.
type crashingDisk struct {
	*vfs.MemFS
	syncsLeft atomic.Int64
	cut       atomic.Bool
}

func newCrashingDisk() *crashingDisk { return &crashingDisk{MemFS: vfs.NewStrictMem()} }

// stride is how far a sweep moves its crash each time: by one sync if SLUICE_TEST_EXHAUSTIVE is set.
func stride(quick int64) int64 {
	if os.Getenv("SLUICE_TEST_EXHAUSTIVE") != "" {
		return 1
	}
	return quick
}

// cutAt has the power fail just before that sync from now, counted from 1.
func (d *crashingDisk) cutAt(sync int64) { d.syncsLeft.Store(sync) }

// reboot cuts the power if it is still on, and opens r on what is left.
func (d *crashingDisk) reboot(r *rig) {
	d.SetIgnoreSyncs(true)
	r.close()
	d.ResetToSyncedState()
	d.SetIgnoreSyncs(false)
	r.fs = d.MemFS
	r.open()
}

func (d *crashingDisk) Create(name string) (vfs.File, error) { return d.watch(d.MemFS.Create(name)) }

func (d *crashingDisk) OpenDir(name string) (vfs.File, error) { return d.watch(d.MemFS.OpenDir(name)) }

func (d *crashingDisk) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	return d.watch(d.MemFS.Open(name, options...))
}

func (d *crashingDisk) OpenReadWrite(name string, options ...vfs.OpenOption) (vfs.File, error) {
	return d.watch(d.MemFS.OpenReadWrite(name, options...))
}

func (d *crashingDisk) ReuseForWrite(old, name string) (vfs.File, error) {
	return d.watch(d.MemFS.ReuseForWrite(old, name))
}

func (d *crashingDisk) watch(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return &watchedFile{file, d}, nil
}

type watchedFile struct {
	vfs.File
	disk *crashingDisk
}

func (f *watchedFile) SyncData() error { return f.Sync() }

func (f *watchedFile) Sync() error {
	if d := f.disk; d.syncsLeft.Add(-1) == 0 {
		d.cut.Store(true) // first, so that no step counts as acknowledged after a sync was lost
		d.SetIgnoreSyncs(true)
	}
	return f.File.Sync()
}
