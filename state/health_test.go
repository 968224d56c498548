package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"syscall"
	"testing"
	"time"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(pollInterval) {
		if time.Since(start) > 30*time.Second {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

func wantNoRoom(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("%s: got %v, want ENOSPC", what, err)
	}
}

const plenty = 1 << 26

func TestSmallChangesCommitOnAFullDisk(t *testing.T) {
	for name, free := range map[string][2]int64{"no bytes": {0, plenty}, "no inodes": {plenty, 0}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disk := newTestDisk(plenty)
			s := must(Open("/state", Options{FS: disk}))
			check(t, errors.Join(addBatch(s, "a", 100), addBatch(s, "b", 100), s.Health()))
			for i, delta := range []Delta{
				optOut(1),
				{Sink: &Sink{"crm", json.RawMessage(`"paused"`)}},
				{Refusals: []RefusalChange{{Delivery: "a", Rows: []Refusal{{1, "too long"}}}}},
				{Free: []uint64{1}, Remove: []string{"a"}},
				{PurgeBefore: 20001},
			} {
				disk.leave(free[0], free[1]) // the other program takes whatever has become free
				wantNoRoom(t, "Health", s.Health())
				wantNoRoom(t, "a batch", addBatch(s, "c", 100))
				check(t, tryApply(s, delta))
				if i == 0 {
					wantNoRoom(t, "contacts", tryApply(s, Delta{Releases: []Release{{Contact{Day: 20000}, numbers(0, 1)}}}))
					check(t, s.Close())
					disk.leave(free[0], free[1])
					s = must(Open("/state", Options{FS: disk}))
					check(t, s.folder.probe("/state/api.sock"))
				}
			}
			defer s.Close()
			if s.Seq() != 7 || s.DNDEntries() != 1 || len(s.Cohorts()) != 0 {
				t.Errorf("seq %d, %d listed, contacts %v", s.Seq(), s.DNDEntries(), s.Cohorts())
			}
			disk.leave(plenty, plenty)
			check(t, errors.Join(s.Health(), addBatch(s, "c", 100), s.Verify()))
			if pieces := must(disk.List("/state/reserve")); len(pieces) != reservePieces {
				t.Errorf("the reserve has the pieces %v", pieces)
			}
		})
	}
}

func TestAUsedUpReserveRefusesCommitsAndLosesNone(t *testing.T) {
	t.Parallel()
	disk := newTestDisk(plenty)
	s := must(Open("/state", Options{FS: disk}))
	var err error
	for err == nil {
		disk.leave(0, plenty)
		err = tryApply(s, optOut(s.Seq()))
	}
	wantNoRoom(t, "the last opt-out", err)
	if s.Seq() != reservePieces-logPieces {
		t.Errorf("%d opt-outs were committed, though each loses a piece to the other program", s.Seq())
	}
	disk.leave(plenty, plenty)
	apply(t, s, optOut(s.Seq()))
	check(t, s.Close())
	s = must(Open("/state", Options{FS: disk}))
	defer s.Close()
	if err := s.Verify(); err != nil || s.DNDEntries() != reservePieces-logPieces+1 {
		t.Errorf("%d listed, %v", s.DNDEntries(), err)
	}
}

func TestAFailedDeltaGivesTheReserveBack(t *testing.T) {
	t.Parallel()
	disk := newTestDisk(plenty)
	s := must(Open("/state", Options{FS: disk}))
	defer s.Close()
	disk.leave(0, plenty)
	huge := optOut(1)
	huge.DND.Reasons[firstNumber+1] = strings.Repeat("x", reservePieces*pieceSize)
	wantNoRoom(t, "a huge delta", tryApply(s, huge))
	if s.reserve.held < reservePieces-1 {
		t.Errorf("%d pieces are left", s.reserve.held)
	}
	check(t, errors.Join(tryApply(s, optOut(1)), s.Backup(io.Discard, time.Now())))
}

func TestAFailingFlushIsReportedAndRecovers(t *testing.T) {
	var logged bytes.Buffer
	log.SetOutput(&logged)
	defer log.SetOutput(io.Discard)
	disk := newTestDisk(0)
	s := must(Open("/state", Options{FS: disk}))
	disk.refuseTables.Store(true)
	var err error
	for err == nil {
		err = tryApply(s, Delta{Attachments: []Attachment{{1, fmt.Sprint(s.Seq()), noise(100 << 10)}}})
	}
	wantNoRoom(t, "a commit", err)
	wantNoRoom(t, "Health", s.Health())
	wantNoRoom(t, "Scrub", s.Scrub(t.Context()))
	start, tries := time.Now(), disk.refused.Load()
	time.Sleep(retryPause / 2)
	if retries := disk.refused.Load() - tries; retries > 2+int64(time.Since(start)/retryPause) {
		t.Errorf("%d retries in %v", retries, time.Since(start))
	}
	disk.refuseTables.Store(false)
	eventually(t, "the state is healthy", func() bool { return s.Health() == nil })
	check(t, errors.Join(tryApply(s, optOut(1)), s.Verify(), s.Close()))
	if text := logged.String(); strings.Count(text, "no space left") != 1 || !strings.Contains(text, "can be written again") {
		t.Errorf("the log has %q", text)
	}
}

func TestAFailingCompactionStopsNoCommit(t *testing.T) {
	t.Parallel()
	fs := newTestDisk(0)
	s := must(Open("/state", Options{FS: fs}))
	defer s.Close()
	apply(t, s, Delta{Attachments: []Attachment{{1, "large", noise(50 << 10)}}})
	check(t, s.flush())
	name := s.folder.join(dbFolder, must(s.db.SSTables())[0][0].FileNum.String()+".sst")
	must(must(fs.OpenReadWrite(name)).WriteAt([]byte("damage"), 1000))
	for number := range uint64(20) { // more flushes than Pebble allows by default before it stalls
		check(t, errors.Join(tryApply(s, optOut(number)), s.flush()))
	}
	eventually(t, "the damage is reported", func() bool { return errors.Is(s.Health(), errDamaged) })
}
