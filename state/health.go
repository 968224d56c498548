package state

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble"
)

// Health returns nil if the state can take a batch. It fails while the disk is too full for one, although smaller
// changes still commit then, and while the database's background work fails. It recovers when the cause is gone.
func (s *Store) Health() error {
	if err := s.background.failure(); err != nil {
		return err
	}
	if err := s.reserve.checkBulk(); err != nil {
		return err
	}
	// Free bytes say nothing about inodes, quotas, or a disk that has become read-only.
	return s.folder.probe(s.spoolPath())
}

// probe writes a small file, and removes it.
func (f folder) probe(path string) error {
	file, err := f.fs.Create(path)
	if err != nil {
		return f.writeError(err)
	}
	_, err = file.Write([]byte{0})
	if err := errors.Join(err, file.Close(), f.fs.Remove(path)); err != nil {
		return f.writeError(err)
	}
	return nil
}

// checkWritable fails unless records of this size can be committed now.
func (s *Store) checkWritable(size int) error {
	if err := s.background.flushFailure(); err != nil {
		return err
	}
	return s.reserve.checkRecords(size)
}

// flush is Pebble's Flush, but it returns a failure, where Pebble would wait for a retry to succeed.
func (s *Store) flush() error {
	if err := s.checkWritable(0); err != nil {
		return err
	}
	defer s.background.skipPauses()()
	done, err := s.db.AsyncFlush()
	for err == nil {
		select {
		case <-done:
			return nil
		case <-time.After(pollInterval):
			err = s.background.flushFailure()
		}
	}
	return err
}

const (
	retryPause   = time.Second
	pollInterval = 5 * time.Millisecond
	// Pebble does not retry all background work, so a failure that is not repeated for this long is over.
	failureLifetime = 5 * retryPause
	warnInterval    = time.Minute
)

// background watches Pebble's flushes and compactions, and paces their retries.
//
// While a flush fails, commits are refused, because they would pile up in memory. A failing compaction only makes
// reads slower, so it stops no commit.
type background struct {
	callers atomic.Int32 // see skipPauses

	mu        sync.Mutex
	lastFlush error // how the last flush ended. Pebble also reports one that had nothing to write with an error
	flushErr  error
	otherErr  error
	failedAt  time.Time // of otherErr
	warnedAt  time.Time
}

func (b *background) onFlushEnd(info pebble.FlushInfo) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastFlush = info.Err
	if info.Err == nil && b.flushErr != nil {
		b.flushErr, b.warnedAt = nil, time.Time{}
		slog.Info("the state can be written again")
	}
}

// onError pauses, because Pebble retries as soon as it returns.
func (b *background) onError(err error) {
	b.record(err)
	for start := time.Now(); time.Since(start) < retryPause && b.callers.Load() == 0; {
		time.Sleep(pollInterval)
	}
}

// skipPauses must surround whatever writes to the database, because Pebble holds its own lock during onError.
func (b *background) skipPauses() (end func()) {
	b.callers.Add(1)
	return func() { b.callers.Add(-1) }
}

func (b *background) record(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if errors.Is(err, b.lastFlush) {
		err = fmt.Errorf("the state's database cannot write to its disk, and takes no change until it can: %w", err)
		b.flushErr = err
	} else {
		err = fmt.Errorf("the state's upkeep fails: %w", asDamage(err))
		b.otherErr, b.failedAt = err, time.Now()
	}
	if time.Since(b.warnedAt) >= warnInterval {
		b.warnedAt = time.Now()
		slog.Error("background work on the state failed, and will be tried again", "error", err)
	}
}

func (b *background) flushFailure() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.flushErr
}

func (b *background) failure() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.flushErr == nil && time.Since(b.failedAt) < failureLifetime {
		return b.otherErr
	}
	return b.flushErr
}
