package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble/vfs"
)

// The reserve is disk space that is set aside for opt-outs and other small commits. It is a number of files, called pieces,
// so it holds inodes too. A write that finds the disk full removes one piece at a time (see [reserveFS]).
// Freeing more would only give it to the program that has filled the disk.
const (
	pieceSize     = 1 << 20
	reservePieces = 16
	// logPieces are only for Pebble's log and manifest, because Pebble cannot continue after a failed write to those.
	logPieces = 4
	// minFreeBytes is what a commit with bulk must leave free, besides the whole reserve.
	minFreeBytes = 4 << 20
)

type reserve struct {
	folder folder

	mu   sync.Mutex
	held int // the pieces from 0 up to here exist
}

func (r *reserve) piecePath(piece int) string {
	return r.folder.join(reserveFolder, strconv.Itoa(piece))
}

// freeBytes reports false for a file system that cannot tell, such as one in memory. That gets no reserve.
func (r *reserve) freeBytes() (free uint64, known bool) {
	usage, err := r.folder.fs.GetDiskUsage(r.folder.path)
	return usage.AvailBytes, err == nil
}

// refill finds the pieces that exist, and adds as many as there is room for.
func (r *reserve) refill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.held < reservePieces && r.addPiece(r.piecePath(r.held)) {
		r.held++
	}
}

func (r *reserve) addPiece(path string) bool {
	fs := r.folder.fs
	info, err := fs.Stat(path)
	exists := err == nil && info.Size() == pieceSize
	if free, known := r.freeBytes(); !known || !exists && free < pieceSize {
		return false
	}
	if err := r.folder.create(reserveFolder); err != nil {
		return false
	}
	file, err := fs.OpenReadWrite(path)
	if err != nil {
		return false
	}
	// Only on Linux does Preallocate do anything. A piece that exists needs it too, since a copy of a folder may be sparse.
	allocated := runtime.GOOS == "linux" && file.Fd() != vfs.InvalidFd && file.Preallocate(0, pieceSize) == nil
	switch {
	case exists:
	case allocated:
		_, err = file.WriteAt([]byte{0}, pieceSize-1)
	default:
		noise := make([]byte, pieceSize) // which a file system cannot compress
		_, _ = rand.Read(noise)
		_, err = file.WriteAt(noise, 0)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		_ = fs.Remove(path)
		return false
	}
	return true
}

// release frees one piece, unless only keep are left.
func (r *reserve) release(keep int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held <= keep {
		return false
	}
	r.held--
	_ = r.folder.fs.Remove(r.piecePath(r.held)) // if this frees nothing, the caller asks again
	return true
}

// checkBulk returns ENOSPC unless the disk has room beside the whole reserve.
func (r *reserve) checkBulk() error {
	return r.check(reservePieces, reservePieces*pieceSize+minFreeBytes)
}

// checkRecords returns ENOSPC unless records of this size fit twice, in the log and then in a table, with the reserve's help.
func (r *reserve) checkRecords(size int) error { return r.check(logPieces, 2*pieceSize+2*uint64(size)) }

func (r *reserve) check(pieces int, room uint64) error {
	r.refill()
	r.mu.Lock()
	defer r.mu.Unlock()
	if free, known := r.freeBytes(); known && (r.held < pieces || free+uint64(r.held)*pieceSize < room) {
		return r.folder.writeError(syscall.ENOSPC)
	}
	return nil
}

func (f folder) writeError(cause error) error {
	return fmt.Errorf("the state folder %s: %w", f.path, cause)
}
