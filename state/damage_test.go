package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"
)

func TestMain(m *testing.M) {
	log.SetOutput(io.Discard) // damage is logged
	os.Exit(m.Run())
}

// stride is how far a sweep moves each time: by one if SLUICE_TEST_EXHAUSTIVE is set.
func stride(quick int) int {
	if os.Getenv("SLUICE_TEST_EXHAUSTIVE") != "" {
		return 1
	}
	return quick
}

const firstNumber = 8613800000000

func numbers(from, count uint64) (all []uint64) {
	for i := range count {
		all = append(all, firstNumber+from+i)
	}
	return all
}

func optOut(number uint64) Delta {
	return Delta{DND: &DNDChange{Groups: []DNDGroup{{Forever, numbers(number, 1)}}, Reasons: map[uint64]string{firstNumber + number: "asked"}}}
}

func note(key string) Delta { return Delta{Notes: []Note{{key, json.RawMessage("1")}}} }

func tryApply(s *Store, delta Delta) error {
	delta.Seq = s.Seq() + 1
	return s.Apply(delta, nil)
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content)
	return content
}

// addBatch commits a batch with a stored file and ten contacts.
func addBatch(s *Store, id string, size int) error {
	draft, err := s.NewDraft()
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := draft.Write(noise(size)); err != nil {
		return err
	}
	seq := s.Seq() + 1
	return s.Apply(Delta{
		Seq: seq, Log: json.RawMessage(`"run"`), Attachments: []Attachment{{seq, "counts", []byte(id)}},
		Batches:  []Batch{{ID: id, Version: seq, File: seq, Checksum: draft.Checksum(), Open: seq%2 == 0, Record: json.RawMessage("{}")}},
		Releases: []Release{{Contact{Batch: id, Version: seq, Day: 20000}, numbers(seq, 10)}},
	}, draft)
}

// An image is the content of a folder's files, by path.
type image map[string][]byte

func takeImage(fs vfs.FS, dir string) image {
	files := image{}
	for _, name := range must(fs.List(dir)) {
		if name = path.Join(dir, name); must(fs.Stat(name)).IsDir() {
			maps.Copy(files, takeImage(fs, name))
		} else if content, err := (folder{fs, ""}).readFile(name); err == nil {
			files[name] = content
		}
	}
	return files
}

func (i image) mount(t *testing.T) vfs.FS {
	fs := vfs.NewMem()
	for name, content := range i {
		check(t, fs.MkdirAll(path.Dir(name), privateFolder))
		file := must(fs.Create(name))
		must(file.Write(slices.Clone(content)))
		check(t, file.Close())
	}
	return fs
}

// questions are all that a store can be asked. Each is judged alone, so that one's refusal cannot hide another's wrong answer.
func questions(s *Store) map[string]func() (any, error) {
	all := map[string]func() (any, error){
		"head":     func() (any, error) { return fmt.Sprint(s.Seq(), s.DNDEntries(), s.Cohorts()), nil }, //nolint:unparam // as the others
		"until":    func() (any, error) { return s.DNDUntil(numbers(0, 100)) },
		"history":  func() (any, error) { return s.DNDHistory(firstNumber + 3) },
		"contacts": func() (any, error) { return s.CountContacts(numbers(0, 100), func(Contact) bool { return true }) },
		"batches":  func() (any, error) { return s.Batches() },
		"last":     func() (any, error) { return s.LastBatches(2) },
		"open":     func() (any, error) { return s.OpenBatches() },
		"notes":    func() (any, error) { return s.Notes("") },
		"attachments": func() (any, error) {
			sum := sha256.New()
			err := s.EachAttachment(1, "", func(data []byte) error { _, err := sum.Write(data); return err })
			return sum.Sum(nil), err
		},
		"list": func() (any, error) {
			var entries []DNDEntry
			err := s.EachDNDEntry(func(e DNDEntry) error { entries = append(entries, e); return nil })
			return entries, err
		},
		"log": func() (any, error) {
			var seqs []uint64
			err := s.EachLog(func(seq uint64, _ json.RawMessage) bool { seqs = append(seqs, seq); return true })
			return seqs, err
		},
	}
	for _, id := range []string{"a", "b", "c"} {
		all["file of "+id] = func() (any, error) {
			b, found, err := s.Batch(id)
			if !found {
				return nil, err
			}
			file, err := s.OpenFile(b)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			content, err := io.ReadAll(file)
			return sha256.Sum256(content), err
		}
	}
	return all
}

func answers(s *Store) map[string]string {
	all := map[string]string{}
	for name, ask := range questions(s) {
		all[name] = fmt.Sprint(must(ask()))
	}
	return all
}

// histories end in each kind of write. Each gets its folder after the same commits.
var histories = map[string]func(t *testing.T, s *Store, disk *testDisk){
	"opt-out": func(t *testing.T, s *Store, _ *testDisk) { apply(t, s, optOut(50)) },
	"merge": func(t *testing.T, s *Store, _ *testDisk) {
		for number := uint64(50); len(s.catalog.dndSegments()) > 1; number++ {
			apply(t, s, optOut(number))
		}
	},
	"flush": func(t *testing.T, s *Store, _ *testDisk) {
		check(t, s.Scrub(t.Context()))
		apply(t, s, note("flushed"))
		check(t, s.flush())
		apply(t, s, note("last"))
	},
	"two logs": func(t *testing.T, s *Store, disk *testDisk) {
		apply(t, s, note("in the older log"))
		disk.holdTables.Lock() // the flush fails only after the next commit
		defer disk.holdTables.Unlock()
		disk.refuseTables.Store(true)
		must(s.db.AsyncFlush())
		apply(t, s, note("last"))
	},
}

// record returns the folder as each step left it, and the answers at the end.
func record(t *testing.T, finish func(*testing.T, *Store, *testDisk)) (images []image, want map[string]string) {
	disk := newTestDisk(0)
	s := must(Open("/state", Options{FS: disk}))
	step := func(err error) {
		check(t, err)
		images = append(images, takeImage(disk, "/state"))
	}
	step(addBatch(s, "a", checkedSize+100))
	step(tryApply(s, optOut(3)))
	step(tryApply(s, Delta{Attachments: []Attachment{{1, "fills a block", noise(4 << 10)}}}))
	step(addBatch(s, "b", 200))
	step(s.Close())
	s = must(Open("/state", Options{FS: disk}))
	step(addBatch(s, "b", 300))
	step(tryApply(s, optOut(4)))
	step(addBatch(s, "c", 400))
	finish(t, s, disk)
	want = answers(s)
	step(s.Close())
	return images, want
}

// sweep returns some offsets of a range, or all of them in an exhaustive test.
func sweep(from, to int) (offsets []int) {
	for at := to - 1; at >= from; at -= stride(1 + (to-from)/6) {
		offsets = append(offsets, at)
	}
	return offsets
}

// damages returns the ways to spoil one file. Nil content removes it.
func damages(name string, images []image) map[string][]byte {
	content := images[len(images)-1][name]
	all := map[string][]byte{"removed": nil, "emptied": {}}
	offsets := sweep(0, len(content))
	if len(content) > 4<<10 { // the inside of a long file is all alike
		offsets = slices.Concat(sweep(0, 50), sweep(4<<10, min(4<<10+50, len(content))), sweep(len(content)-500, len(content)))
	}
	for _, at := range offsets {
		flipped := slices.Clone(content)
		flipped[at] ^= 1 << (at % 8)
		all[fmt.Sprint("flipped at ", at)], all[fmt.Sprint("cut at ", at)] = flipped, content[:at]
	}
	for step, older := range images {
		if old, found := older[name]; found && !bytes.Equal(old, content) {
			all[fmt.Sprint("as after step ", step)] = old
		}
	}
	return all
}

func saysRestore(err error) bool { return strings.Contains(err.Error(), "restore") }

// judge wants right answers or a refusal. It reports whether anything was refused.
func judge(t *testing.T, what string, spoiled image, want map[string]string) (refused bool) {
	fs := spoiled.mount(t)
	s, err := Open("/state", Options{FS: fs})
	if err != nil {
		after := takeImage(fs, "/state")
		for name, content := range spoiled {
			if kept, found := after[name]; !found || !bytes.Equal(kept, content) {
				t.Errorf("%s: the refused Open changed %s: %v", what, name, err)
			}
		}
		if _, again := Open("/state", Options{FS: fs}); again == nil || !saysRestore(err) {
			t.Errorf("%s: Open gave %v, and then %v", what, err, again)
		}
		return true
	}
	defer s.Close()
	askAll := func(when string) {
		for name, ask := range questions(s) {
			got, err := ask()
			if err != nil && !saysRestore(err) || err == nil && fmt.Sprint(got) != want[name] {
				t.Errorf("%s: %s %s is %v, %v, want %s", what, name, when, got, err, want[name])
			}
			refused = refused || err != nil
		}
	}
	askAll("at first")
	if err := errors.Join(s.db.Set(headKey.named("x"), nil, nil), s.Scrub(t.Context())); err != nil && !saysRestore(err) {
		t.Errorf("%s: Scrub gave %v", what, err)
	}
	askAll("after a compaction")
	if !refused {
		return false
	}
	var backup bytes.Buffer
	if err := s.Backup(&backup, time.Now()); err == nil || !saysRestore(err) || backup.Len() > 0 {
		t.Errorf("%s: Backup wrote %d bytes, and gave %v", what, backup.Len(), err)
	}
	return true
}

func TestDamageGivesRightAnswersOrARefusal(t *testing.T) {
	for history, finish := range histories {
		t.Run(history, func(t *testing.T) {
			t.Parallel()
			images, want := record(t, finish)
			whole, cases, refusals := images[len(images)-1], 0, 0
			if judge(t, "no damage", whole, want) {
				t.Fatal("the whole folder is refused")
			}
			try := func(what string, spoiled image) {
				cases++
				if judge(t, what, spoiled, want) {
					refusals++
				}
			}
			for name := range whole {
				if history != "merge" && !strings.HasSuffix(name, logSuffix) && !strings.Contains(name, "MANIFEST") {
					continue // the other files are alike in all histories
				}
				for how, content := range damages(name, images) {
					spoiled := maps.Clone(whole)
					spoiled[name] = content
					if content == nil {
						delete(spoiled, name)
					}
					try(name+" "+how, spoiled)
				}
			}
			for step, older := range images[:len(images)-1] {
				for _, dir := range []string{"/state/db/", "/state/db/marker.", "/state/batches/"} {
					spoiled := maps.Clone(whole)
					maps.DeleteFunc(spoiled, func(name string, _ []byte) bool { return strings.HasPrefix(name, dir) })
					for name, content := range older {
						if strings.HasPrefix(name, dir) {
							spoiled[name] = content
						}
					}
					try(fmt.Sprint(dir, "* as after step ", step), spoiled)
				}
			}
			t.Logf("%d of %d kinds of damage were refused, and the rest changed no answer", refusals, cases)
		})
	}
}

// The table is large enough for an index of two levels.
func TestNoBlockOfALargeTableIsSkipped(t *testing.T) {
	t.Parallel()
	fs := vfs.NewMem()
	s := must(Open("/state", Options{FS: fs}))
	var delta Delta
	for i := range 60 {
		delta.Attachments = append(delta.Attachments, Attachment{1, fmt.Sprint(strings.Repeat(".", 200), i), noise(4<<10 + i)})
	}
	apply(t, s, delta)
	check(t, s.flush())
	table, want := must(s.db.SSTables(pebble.WithProperties()))[0][0], answers(s)
	check(t, s.Close())
	if table.Properties.IndexPartitions < 2 {
		t.Fatal("the index has one level")
	}
	whole, name := takeImage(fs, "/state"), s.folder.join(dbFolder, table.FileNum.String()+tableSuffix)
	for at := 0; at < len(whole[name]); at += 1000 * stride(7) {
		spoiled := maps.Clone(whole)
		spoiled[name] = slices.Clone(whole[name])
		spoiled[name][at] ^= 1
		judge(t, fmt.Sprint("flipped at ", at), spoiled, want)
	}
}

// A crash may leave any part of the last write to the manifest, the log or the witness, in that order.
func TestATornWriteRecovers(t *testing.T) {
	t.Parallel()
	fs := vfs.NewMem()
	s := must(Open("/state", Options{FS: fs}))
	check(t, addBatch(s, "a", 100))
	before, wantBefore := takeImage(fs, "/state"), answers(s)
	check(t, addBatch(s, "b", 100))
	after, wantAfter := takeImage(fs, "/state"), answers(s)
	check(t, s.Close())

	crashed := maps.Clone(after)
	maps.Copy(crashed, before)
	for _, kind := range []string{"MANIFEST", ".log", witnessFile} {
		names := slices.Sorted(maps.Keys(after))
		name := names[slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, kind) && !bytes.Equal(before[name], after[name]) })]
		old, written, want := before[name], after[name], wantBefore
		from, to := len(old), len(written)
		if kind == witnessFile {
			from = int(s.catalog.Commits%2) * witnessSlotSize
			to, want = from+len(witnessRecord(0)), wantAfter
		}
		for at := from; at < to; at += stride(5) {
			for _, rest := range [][]byte{old[min(at, len(old)):], bytes.Repeat([]byte{0xA5}, to-at)} {
				crashed[name] = slices.Concat(written[:at], rest)
				if kind == witnessFile {
					crashed[name] = append(crashed[name], old[len(crashed[name]):]...)
				}
				if judge(t, fmt.Sprint(name, " torn at ", at), crashed, want) {
					t.Errorf("%s torn at %d is refused", name, at)
				}
			}
		}
		crashed[name] = written
	}
}

func TestACommitThatOpenRecoveredCannotBeLostUnnoticed(t *testing.T) {
	fs := vfs.NewMem()
	s := must(Open("/state", Options{FS: fs}))
	before := takeImage(fs, "/state")
	apply(t, s, optOut(1))
	check(t, errors.Join(s.Close(), s.folder.createWitness(s.catalog.Commits-1)))
	check(t, must(Open("/state", Options{FS: fs})).Close())
	before["/state/witness"] = takeImage(fs, "/state")["/state/witness"]
	if _, err := Open("/state", Options{FS: before.mount(t)}); !errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestVerifyAndBackupReadTheDisk(t *testing.T) {
	for name, spoil := range map[string]func(*Store) error{
		"a wrong index": func(s *Store) error { return s.db.Delete(indexKey(orderKey, Batch{ID: "a", Version: 1}), nil) },
		"cached records": func(s *Store) error {
			tables := slices.Concat(must(s.db.SSTables())...)
			records := tables[slices.IndexFunc(tables, func(t pebble.SSTableInfo) bool { return t.Smallest.UserKey[0] < byte(tableKey) })]
			_, err := must(s.folder.fs.OpenReadWrite(s.folder.join(dbFolder, records.FileNum.String()+".sst"))).WriteAt([]byte("damage"), 10)
			return err
		},
	} {
		s := must(Open("/state", Options{FS: vfs.NewMem()}))
		check(t, errors.Join(addBatch(s, "a", 100), s.flush(), s.Verify()))
		answers(s)
		check(t, spoil(s))
		if verified, saved := s.Verify(), s.Backup(io.Discard, time.Now()); !errors.Is(verified, errDamaged) || !errors.Is(saved, errDamaged) {
			t.Errorf("with %s, Verify gave %v, and Backup %v", name, verified, saved)
		}
		check(t, s.Close())
	}
}

type countingFile struct {
	vfs.File
	read *atomic.Int64
}

func (f countingFile) ReadAt(p []byte, offset int64) (int, error) {
	f.read.Add(int64(len(p)))
	return f.File.ReadAt(p, offset)
}

func TestAnUpgradedStoredFileIsCheckedPartByPart(t *testing.T) {
	fs := vfs.NewMem()
	s := must(Open("/state", Options{FS: fs}))
	check(t, errors.Join(addBatch(s, "whole", 20*checkedSize), addBatch(s, "lost", 100)))
	check(t, s.db.DeleteRange([]byte{byte(checksumsKey)}, []byte{byte(checksumsKey) + 1}, pebble.Sync))
	check(t, errors.Join(s.folder.writeFormat(fmt.Sprintf(formatLine, 1)), s.Close(), fs.Rename(s.folder.storedPath(2), "/aside")))
	s = must(Open("/state", Options{FS: fs}))
	defer s.Close()
	batches := must(s.Batches())

	var read atomic.Int64
	file := must(s.openStored(batches[0]))
	file.file = countingFile{file.file, &read}
	must(file.ReadAt(make([]byte, 8), 20*checkedSize-8))
	if stored := must(get(s.db, checksumsKey.numbered(1), new(checksums).unmarshal)); !stored || read.Load() != checkedSize+8 {
		t.Errorf("checksums stored: %v. Reading the footer read %d bytes", stored, read.Load())
	}
	check(t, errors.Join(file.Close(), fs.Rename("/aside", s.folder.storedPath(2))))
	check(t, s.Backup(io.Discard, time.Now())) // the file that was put back is accepted
}
