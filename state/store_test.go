package state

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// apply passes the delta through JSON, as a standby would get it.
func apply(t testing.TB, s *Store, delta Delta) {
	t.Helper()
	delta.Seq = s.Seq() + 1
	var received Delta
	check(t, json.Unmarshal(must(json.Marshal(delta)), &received))
	check(t, s.Apply(received, nil))
	check(t, s.Tidy())
}

type model struct {
	contacts map[uint64][]Contact
	dnd      map[uint64]DNDEntry
}

func (m model) drop(numbers []uint64, version uint64) {
	for _, number := range numbers {
		m.contacts[number] = slices.DeleteFunc(m.contacts[number], func(c Contact) bool { return version == 0 || c.Version == version })
	}
}

func TestStoreAgreesWithMaps(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 1))
		// Dense runs, wide gaps, and the least and greatest numbers there are.
		universe := []uint64{1000000, 999999999999999}
		for range 9000 {
			universe = append(universe, 8613800000000+random.Uint64N(20000), 86e11+random.Uint64N(2e10))
		}
		slices.Sort(universe)
		universe = slices.Compact(universe)
		some := func() []uint64 {
			share := []float64{0, 0.001, 0.02, 0.02, 0.5}[random.IntN(5)]
			return slices.DeleteFunc(slices.Clone(universe), func(uint64) bool { return random.Float64() >= share })
		}
		fs := vfs.NewMem()
		s := must(Open("state", Options{FS: fs}))
		m := model{map[uint64][]Contact{}, map[uint64]DNDEntry{}}
		for range 90 {
			seq := s.Seq() + 1
			switch step := random.IntN(12); step {
			case 0:
				version := 1 + random.Uint64N(seq)
				apply(t, s, Delta{Free: []uint64{version}})
				m.drop(universe, version)
			case 1:
				f := Forget{some(), random.Uint64N(2) * random.Uint64N(seq)}
				apply(t, s, Delta{Forget: &f})
				m.drop(f.Numbers, f.Version)
			case 2:
				check(t, s.Close())
				s = must(Open("state", Options{FS: fs}))
			case 3, 4, 5:
				g := DNDGroup{[]arrow.Date32{NotListed, 20000, Forever}[random.IntN(3)], some()}
				change, at := DNDChange{Groups: []DNDGroup{g}, Reason: "list", Reasons: map[uint64]string{}}, time.Unix(int64(seq), 0).UTC()
				for _, number := range g.Numbers {
					if number%50 == 0 {
						change.Reasons[number] = "own"
					}
					m.dnd[number] = DNDEntry{number, g.Until, cmp.Or(change.Reasons[number], "list"), at, seq, DNDOrigin{}}
				}
				maps.DeleteFunc(m.dnd, func(_ uint64, e DNDEntry) bool { return e.Until == NotListed })
				apply(t, s, Delta{Time: at, DND: &change})
			default:
				var releases []Release
				for i := range 1 + random.IntN(3) {
					r := Release{Contact{"批次", seq, "nps", arrow.Date32(20000 + 15*i + random.IntN(15)), Unreported, false}, some()}
					releases = append(releases, r)
					for _, number := range r.Numbers {
						m.contacts[number] = append(m.contacts[number], r.Contact)
					}
				}
				apply(t, s, Delta{Releases: releases})
			}
			m.compareLookups(t, s, some())
		}
		m.compareLookups(t, s, universe)
		m.compareDetails(t, s, universe)
		check(t, s.Close())
	}
}

func (m model) compareLookups(t *testing.T, s *Store, numbers []uint64) {
	t.Helper()
	filters := []func(Contact) bool{func(Contact) bool { return true }, func(c Contact) bool { return c.Day > 20020 }}
	counts, until := must(s.CountContacts(numbers, filters...)), must(s.DNDUntil(numbers))
	for i, number := range numbers {
		for f, passes := range filters {
			want := 0
			for _, c := range m.contacts[number] {
				if passes(c) {
					want++
				}
			}
			if int(counts[f][i]) != want {
				t.Fatalf("%d has %d contacts under filter %d, want %d", number, counts[f][i], f, want)
			}
		}
		if until[i] != m.dnd[number].Until {
			t.Fatalf("%d is listed until %d, want %d", number, until[i], m.dnd[number].Until)
		}
	}
	if s.DNDEntries() != len(m.dnd) {
		t.Fatalf("%d DND entries, want %d", s.DNDEntries(), len(m.dnd))
	}
}

func (m model) compareDetails(t *testing.T, s *Store, universe []uint64) {
	t.Helper()
	listed := map[uint64]DNDEntry{}
	check(t, s.EachDNDEntry(func(e DNDEntry) error {
		listed[e.Number] = e
		return nil
	}))
	if !maps.Equal(listed, m.dnd) {
		t.Fatalf("the DND list differs: %d entries, want %d", len(listed), len(m.dnd))
	}
	for i := 0; i < len(universe); i += 199 {
		number := universe[i]
		want := slices.SortedStableFunc(slices.Values(m.contacts[number]), func(a, b Contact) int { return cmp.Compare(a.Day, b.Day) })
		if got := must(s.Contacts(number)); !slices.Equal(got, want) {
			t.Fatalf("contacts of %d: %v, want %v", number, got, want)
		}
		if history, entry := must(s.DNDHistory(number)), m.dnd[number]; entry.Seq != 0 && history[len(history)-1] != entry {
			t.Fatalf("history of %d: %v, want it to end in %v", number, history, entry)
		}
	}
}

func TestManyBatchesLeaveFewSegmentsAndCountsStopAt255(t *testing.T) {
	s := must(Open("state", Options{FS: vfs.NewMem()}))
	defer s.Close()
	for i := range uint64(300) {
		apply(t, s, Delta{Releases: []Release{{Contact{Version: i + 1, Day: 20000}, []uint64{8613800138000, 8613900000000 + i}}}})
	}
	counts := must(s.CountContacts([]uint64{8613800138000, 8613900000007}, func(Contact) bool { return true }))
	if !slices.Equal(counts[0], []uint8{255, 1}) || len(s.catalog.segments) >= mergeWidth {
		t.Errorf("counts %v in %d segments", counts, len(s.catalog.segments))
	}
}

func TestAContactMovesToAnotherDay(t *testing.T) {
	s := must(Open("state", Options{FS: vfs.NewMem()}))
	defer s.Close()
	planned := Contact{"b", 1, "nps", 20000, Unreported, false}
	called := Contact{"b", 1, "nps", 20040, Reached, false}
	apply(t, s, Delta{Releases: []Release{{planned, []uint64{8613800138000, 8613800138001}}}})
	moved := []uint64{8613800138001}
	apply(t, s, Delta{Forget: &Forget{moved, 1}, Releases: []Release{{called, moved}}})
	if got := slices.Concat(must(s.Contacts(8613800138000)), must(s.Contacts(8613800138001))); !slices.Equal(got, []Contact{planned, called}) {
		t.Errorf("contacts: %v", got)
	}
	apply(t, s, Delta{Free: []uint64{1}})
	// Pebble may keep a table with only the deletion itself for a while.
	tables := slices.DeleteFunc(slices.Concat(must(s.db.SSTables(pebble.WithProperties()))...), func(table pebble.SSTableInfo) bool {
		return table.Properties.NumEntries == table.Properties.NumRangeDeletions
	})
	if len(must(s.Contacts(8613800138001))) != 0 || len(tables) != 0 {
		t.Errorf("an undo left contacts or tables: %v", tables)
	}
}

func TestRefusedDeltasChangeNothing(t *testing.T) {
	s := must(Open("state", Options{FS: vfs.NewMem()}))
	defer s.Close()
	for name, delta := range map[string]Delta{
		"out of order": {Seq: 2},
		"unsorted":     {Seq: 1, Releases: []Release{{Numbers: []uint64{8613800138001, 8613800138000}}}},
		"without file": {Seq: 1, Batches: []Batch{{ID: "b", Version: 1, File: 1}}},
	} {
		if err := s.Apply(delta, nil); err == nil || s.Seq() != 0 {
			t.Errorf("%s: error %v, seq %d", name, err, s.Seq())
		}
	}
}

func TestOpenGuardsTheFolder(t *testing.T) {
	for want, spoil := range map[string]func(dir string) error{
		"state format 3": func(dir string) error {
			return os.WriteFile(filepath.Join(dir, "format"), []byte("sluice state 3\n"), 0o600)
		},
		"does not exist": func(dir string) error { return os.RemoveAll(filepath.Join(dir, "db")) },
		"spool is in use": func(dir string) error {
			return errors.Join(os.Remove(filepath.Join(dir, "format")), os.Remove(filepath.Join(dir, "witness")),
				os.WriteFile(filepath.Join(dir, "spool", "mail"), nil, 0o600))
		},
	} {
		dir := filepath.Join(t.TempDir(), "state")
		s := must(Open(dir, Options{}))
		if _, err := Open(dir, Options{}); !errors.Is(err, ErrBusy) || !s.Created() {
			t.Errorf("a second owner got %v", err)
		}
		check(t, errors.Join(s.Close(), spoil(dir)))
		if _, err := Open(dir, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADamagedCacheEntryIsAMiss(t *testing.T) {
	dir := t.TempDir()
	s := must(Open(dir, Options{}))
	defer s.Close()
	check(t, s.Cache("table", []byte("compiled")))
	if data, ok := s.Cached("table"); !ok || string(data) != "compiled" {
		t.Fatalf("got %q, %v", data, ok)
	}
	check(t, os.Truncate(filepath.Join(dir, "cache", "table"), 9))
	if _, ok := s.Cached("table"); ok {
		t.Error("a cut-off entry was returned")
	}
}
