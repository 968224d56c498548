package state

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/cockroachdb/pebble/vfs/errorfs"
)

// A testCluster is a log and shared files in memory, for one goroutine.
type testCluster struct {
	log       [][]byte
	files     map[string][]byte
	lostReply bool
	abandoned error
}

func (c *testCluster) Publish(entry []byte) (int64, error) {
	c.log = append(c.log, entry)
	if c.lostReply {
		return 0, errors.New("no reply")
	}
	return int64(len(c.log)), nil
}

func (c *testCluster) Abandon(cause error) { c.abandoned = cause }

func (c *testCluster) Put(name string, content io.ReaderAt, size int64) (err error) {
	c.files[name], err = io.ReadAll(io.NewSectionReader(content, 0, size))
	return err
}

func (c *testCluster) Get(name string) (io.ReadCloser, error) {
	if c.files[name] == nil {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(c.files[name])), nil
}

func (c *testCluster) List(folder string) (names []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		if rest, found := strings.CutPrefix(name, folder+"/"); found {
			names = append(names, rest)
		}
	}
	return names, nil
}

func (c *testCluster) Remove(name string) error {
	delete(c.files, name)
	return nil
}

func (c *testCluster) node(t *testing.T) *Store {
	s := must(Open("state", Options{FS: vfs.NewMem(), Node: true}))
	t.Cleanup(func() { check(t, s.Close()) })
	check(t, s.Join("cluster"))
	check(t, s.Share(c))
	return s
}

func (c *testCluster) catchUp(t *testing.T, s *Store) {
	for member, _ := s.Membership(); member.Offset < int64(len(c.log)); member, _ = s.Membership() {
		_, err := s.Replay(c.log[member.Offset], member.Offset+1)
		check(t, err)
	}
}

func draftOf(s *Store, content []byte) *Draft {
	draft := must(s.NewDraft())
	must(draft.Write(bytes.Clone(content)))
	return draft
}

func commitBatch(s *Store, id string) error {
	draft, seq := draftOf(s, []byte("rows of "+id)), s.Seq()+1
	defer draft.Discard()
	return s.Apply(Delta{
		Seq: seq, Batches: []Batch{{ID: id, Version: seq, File: seq, Checksum: draft.Checksum(), Record: []byte("{}")}},
		Releases: []Release{{Contact{Batch: id, Version: seq, Day: 20000}, []uint64{8613800000000 + seq}}},
	}, draft)
}

func wantBatch(t *testing.T, s *Store, id string) {
	t.Helper()
	b, _, err := s.Batch(id)
	check(t, err)
	file := must(s.OpenFile(b))
	defer file.Close()
	if rows, contacts := must(io.ReadAll(file)), must(s.Contacts(8613800000000+b.Version)); string(rows) != "rows of "+id || len(contacts) != 1 {
		t.Errorf("batch %s has %q and the contacts %v", id, rows, contacts)
	}
}

func TestADeltaInDoubtEndsTheTermAndComesBackThroughTheLog(t *testing.T) {
	c := &testCluster{files: map[string][]byte{}}
	a, b := c.node(t), c.node(t)
	if err := commitBatch(a, "early"); !errors.Is(err, ErrNotLeader) {
		t.Errorf("a follower's delta gave %v", err)
	}
	first := a.Lead(1, c)
	check(t, commitBatch(a, "sure"))
	c.lostReply = true
	if commitBatch(a, "in doubt") == nil || c.abandoned == nil || a.Seq() != 1 {
		t.Fatal("a lost reply did not end the term")
	}
	c.lostReply = false
	if commitBatch(a, "after") == nil || len(c.log) != 2 {
		t.Fatal("a second delta with the same number was published")
	}

	c.catchUp(t, b)
	second := b.Lead(2, c)
	check(t, commitBatch(b, "next"))
	check(t, first.RemoveUnused()) // the old leader knows neither of these two batches
	check(t, first.End())
	c.catchUp(t, a)
	check(t, second.RemoveUnused())
	for _, id := range []string{"sure", "in doubt", "next"} {
		wantBatch(t, a, id)
		wantBatch(t, b, id)
	}
	if len(c.files) != 3 || must(a.Fingerprint()) != must(b.Fingerprint()) {
		t.Errorf("the replicas differ, or the shared files are not three: %q", slices.Collect(maps.Keys(c.files)))
	}
	for _, entry := range [][]byte{c.log[0], {entryVersion + 1}, {entryVersion, 1}, nil} {
		if _, err := a.Replay(entry, 4); !errors.Is(err, ErrBadEntry) {
			t.Errorf("the entry %.10q gave %v", entry, err)
		}
	}
}

func TestARebuildLeavesTheOldStateTheNewOneOrNoneAtAnyWrite(t *testing.T) {
	c := &testCluster{files: map[string][]byte{}}
	leader := c.node(t)
	leader.Lead(1, c)
	check(t, errors.Join(commitBatch(leader, "one"), commitBatch(leader, "two")))
	var snapshot bytes.Buffer
	_, _, err := leader.Snapshot(&snapshot, time.Now())
	check(t, err)

	seen := map[uint64]bool{}
	for crashAt, crashed := int64(1), true; crashed; crashAt++ {
		disk, left := vfs.NewStrictMem(), atomic.Int64{}
		s := must(Open("state", Options{Node: true, FS: errorfs.Wrap(disk, crashingInjector(func(op errorfs.Op) {
			if op.OpKind() == errorfs.OpKindWrite && left.Add(-1) == 0 {
				disk.SetIgnoreSyncs(true)
			}
		}))}))
		check(t, s.Join("cluster"))
		must(s.Replay(c.log[0], 1))
		draft := draftOf(s, snapshot.Bytes())
		left.Store(crashAt)
		check(t, s.Rebuild(t.Context(), draft))
		crashed = left.Swap(-1) <= 0
		check(t, s.Close())
		disk.ResetToSyncedState()
		disk.SetIgnoreSyncs(false)

		s, err := Open("state", Options{FS: disk, Node: true})
		if err != nil {
			t.Fatalf("after a crash at write %d: %v", crashAt, err)
		}
		member, seq := s.Membership()
		if seen[seq] = true; member.Offset != int64(seq) || (member.Cluster == "") != (seq == 0) || !crashed && seq != 2 {
			t.Fatalf("after a crash at write %d, it has delta %d and is %+v", crashAt, seq, member)
		}
		check(t, errors.Join(s.Verify(), s.Share(c)))
		for _, id := range []string{"one", "two"}[:seq] {
			wantBatch(t, s, id)
		}
		check(t, s.Close())
	}
	if len(seen) != 3 {
		t.Errorf("the crashes left only the deltas %v", seen)
	}
}

type crashingInjector func(errorfs.Op)

func (i crashingInjector) MaybeError(op errorfs.Op, _ string) error {
	i(op)
	return nil
}

// fill gives every field a value, and returns the fields' paths.
func fill(v reflect.Value, path string) (paths []string) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1e9, 0).UTC()))
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			paths = append(paths, fill(value, path+"."+field.Name)...)
		}
		return paths
	case kind == reflect.Pointer && v.Type().Elem().Kind() == reflect.Struct: // gob would drop another pointer to a zero
		v.Set(reflect.New(v.Type().Elem()))
		return fill(v.Elem(), path)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), path)
		return fill(v.Index(1), path)
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, path)
		paths = fill(value, path)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
		return paths
	case kind == reflect.String:
		v.SetString(path)
	case kind == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(len(path)).Convert(v.Type()))
	}
	return []string{path}
}

func TestAnEntryCarriesAllOfADelta(t *testing.T) {
	var sent entry
	fields := fill(reflect.ValueOf(&sent).Elem(), "")
	if received := must(unmarshalEntry(must(sent.marshal()))); !reflect.DeepEqual(sent, received) {
		t.Errorf("sent %+v, received %+v", sent, received)
	}
	// An older node would ignore a new field without a word.
	if got := fmt.Sprintf("version %d has %d fields", entryVersion, len(fields)); got != "version 1 has 48 fields" {
		t.Errorf("%s: a release must raise entryVersion for the entries that use a new one\n%s", got, strings.Join(fields, " "))
	}
}
