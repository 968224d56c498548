package state

import (
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"
)

// addSegments makes a merge due. Version i has released number i, and number 100.
func addSegments(t *testing.T, s *Store) {
	for range mergeWidth {
		version := s.Seq() + 1
		check(t, tryApply(s, Delta{Releases: []Release{{Contact{Version: version, Day: 20000}, []uint64{firstNumber + version, firstNumber + 100}}}}))
	}
}

func TestCommitsContinueDuringAMerge(t *testing.T) {
	for name, c := range map[string]struct {
		delta    Delta
		contacts int // of number 100
	}{
		"an opt-out": {optOut(1), mergeWidth},
		"an undo":    {Delta{Free: []uint64{2}}, mergeWidth - 1},
		"an erasure": {Delta{Forget: &Forget{Numbers: numbers(100, 1)}}, 0},
	} {
		disk := newTestDisk(0)
		s := must(Open("/state", Options{FS: disk}))
		addSegments(t, s)
		disk.onSpool.Store(new(func() { // when the merge starts to write its table
			check(t, errors.Join(tryApply(s, c.delta), s.Tidy(), s.Backup(io.Discard, time.Now())))
		}))
		check(t, errors.Join(s.Tidy(), s.Close()))
		s = must(Open("/state", Options{FS: disk}))
		if got := must(s.Contacts(firstNumber + 100)); len(got) != c.contacts || s.Seq() != mergeWidth+1 || s.catalog.dueMerge() != nil {
			t.Errorf("after %s: contacts %v, %d segments", name, got, len(s.catalog.segments))
		}
		check(t, errors.Join(s.Verify(), s.Close()))
	}
}

func TestScrubWaitsForAMergeThatHasReadErasedData(t *testing.T) {
	disk := newTestDisk(0)
	s := must(Open("/state", Options{FS: disk}))
	defer s.Close()
	addSegments(t, s)
	scrubbed := make(chan error, 1)
	disk.onSpool.Store(new(func() {
		check(t, tryApply(s, Delta{Forget: &Forget{Numbers: numbers(100, 1)}}))
		go func() { scrubbed <- s.Scrub(t.Context()) }()
		time.Sleep(100 * time.Millisecond)
		if len(scrubbed) > 0 {
			t.Error("Scrub returned during the merge")
		}
	}))
	check(t, errors.Join(s.Tidy(), <-scrubbed))
}

func TestACrashBeforeAMergesCommitLeavesNoTable(t *testing.T) {
	fs := vfs.NewMem()
	s := must(Open("/state", Options{FS: fs}))
	addSegments(t, s)
	before, table := takeImage(fs, "/state"), s.catalog.MergeTable
	check(t, s.mergeDue())
	crashed := takeImage(fs, "/state")
	check(t, s.Close())
	for name, content := range before {
		if !strings.Contains(name, "MANIFEST") {
			crashed[name] = content
		}
	}
	s = must(Open("/state", Options{FS: crashed.mount(t)}))
	defer s.Close()
	if s.checkTable(table) == nil {
		t.Error("the merged table is still there")
	}
	check(t, errors.Join(s.Tidy(), s.checkTable(table), s.Verify()))
}

func TestCommitsContinueDuringADNDExport(t *testing.T) {
	s := must(Open("/state", Options{FS: vfs.NewMem()}))
	defer s.Close()
	for number := range uint64(3) {
		apply(t, s, optOut(number))
	}
	var reasons []string
	check(t, s.EachDNDEntry(func(e DNDEntry) error {
		reasons = append(reasons, e.Reason)
		return tryApply(s, Delta{DND: &DNDChange{Erase: firstNumber + 2, Reason: "erased", Groups: []DNDGroup{{Forever, numbers(2, 2)}}}})
	}))
	if !slices.Equal(reasons, []string{"asked", "asked", "asked"}) {
		t.Errorf("got %q", reasons)
	}
}

func TestUpkeepRunsBesideCommits(t *testing.T) {
	t.Parallel()
	s := must(Open("/state", Options{FS: vfs.NewMem()}))
	defer s.Close()
	done := make(chan struct{})
	var others sync.WaitGroup
	for _, work := range []func() error{s.Tidy, s.Tidy, s.Verify, func() error { return s.Scrub(t.Context()) }, func() error { return s.Backup(io.Discard, time.Now()) }} {
		others.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(pollInterval):
				}
				if err := work(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	const rounds = 100
	var failure error
	for round := range uint64(rounds) {
		failure = errors.Join(failure, tryApply(s, optOut(round)), addBatch(s, "a", 100))
		if round%2 == 1 {
			failure = errors.Join(failure, tryApply(s, Delta{Free: []uint64{s.Seq()}}))
		}
	}
	close(done)
	others.Wait()
	check(t, errors.Join(failure, s.Verify()))
	if s.DNDEntries() != rounds || len(s.Cohorts()) != rounds/2 {
		t.Errorf("%d listed, and %d batches have contacts", s.DNDEntries(), len(s.Cohorts()))
	}
}
