package stream_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sluice/state"
	"sluice/stream"
)

const noEnd = 1000 // as a last day

// A modelImport keeps its whole file, where the state keeps only differences.
type modelImport struct {
	id, source   string
	sync, undone bool
	lastDays     map[string]int
}

// A listingModel has every change that listed a number. A dnd add is an import without an id.
type listingModel []*modelImport

func (m listingModel) replaced(at int) bool {
	return slices.ContainsFunc(m[at+1:], func(later *modelImport) bool { return later.sync && !later.undone && later.source == m[at].source })
}

func (m listingModel) lastDays() map[string]int {
	days := map[string]int{}
	for at, i := range m {
		for number, day := range i.lastDays {
			if !i.undone && !m.replaced(at) {
				days[number] = max(days[number], day)
			}
		}
	}
	return days
}

func (m listingModel) forget(number string) {
	for _, i := range m {
		delete(i.lastDays, number)
	}
}

func formatLastDay(day int) string {
	if day == noEnd {
		return ""
	}
	return date(day)
}

func TestListingsAgreeWithAModel(t *testing.T) {
	ctx := context.Background()
	for seed := range uint64(12) {
		r, random := startRig(t), rand.New(rand.NewPCG(seed, 0))
		someNumber := func() string { return fmt.Sprint("+861380000000", random.IntN(8)) }
		someDay := func() int { return []int{10, 20, noEnd}[random.IntN(3)] }
		var m listingModel
		erased := map[string]bool{}
		for step := range 50 {
			number := someNumber()
			switch choice := random.IntN(20); {
			case choice < 9:
				i := &modelImport{source: []string{"", "a", "b"}[random.IntN(3)], lastDays: map[string]int{}}
				i.sync = i.source != "" && random.IntN(4) > 0
				file := "phone,until\n"
				for range random.IntN(6) {
					number, day := someNumber(), someDay()
					file, i.lastDays[number] = file+number+","+formatLastDay(day)+"\n", max(i.lastDays[number], day)
				}
				i.id = must(r.ImportDND(ctx, list("a.csv", file), stream.DNDOptions{Source: i.source, Sync: i.sync, Confirm: i.sync})).Import
				m = append(m, i)
			case choice < 16 && len(m) > 0:
				at := len(m) - 1 - random.IntN(min(len(m), 6))
				refused := m[at].id == "" || !m[at].undone && m.replaced(at)
				_, dryErr := r.UndoDND(ctx, m[at].id, stream.DNDOptions{DryRun: true})
				tally, err := r.UndoDND(ctx, m[at].id, stream.DNDOptions{})
				if refused != (err != nil) || refused != (dryErr != nil) || err == nil && tally.AlreadyUndone != m[at].undone {
					t.Fatalf("seed %d, step %d: got %+v, %v", seed, step, tally, err)
				}
				m[at].undone = m[at].undone || !refused
			case choice == 16:
				day := someDay()
				must(r.AddDND(ctx, []string{number}, stream.DNDOptions{Until: formatLastDay(day)}))
				m = append(m, &modelImport{lastDays: map[string]int{number: day}})
			case choice == 17 && !erased[number] && m.lastDays()[number] > 0:
				must(r.RemoveDND(ctx, []string{number}, stream.DNDOptions{}))
				m.forget(number)
			case choice == 18 && step%2 == 0:
				must(r.Erase(ctx, number))
				m, erased[number] = append(m, &modelImport{lastDays: map[string]int{number: noEnd}}), true
			default:
				r.close()
				r.open()
			}
			got, want := map[string]string{}, map[string]string{}
			for _, entry := range r.dndList() {
				got[entry[0]] = entry[2]
			}
			for number, day := range m.lastDays() {
				want[number] = formatLastDay(day)
			}
			if !maps.Equal(got, want) {
				t.Fatalf("seed %d, step %d: the list is %v, want %v", seed, step, got, want)
			}
			check(r.store.Verify())
		}
		for number := range erased {
			if x := must(r.Explain(ctx, number, stream.ExplainOptions{})); len(x.DNDChanges) != 1 || len(x.ListedBy) != 1 {
				t.Errorf("seed %d: an erased number has %+v and %+v", seed, x.DNDChanges, x.ListedBy)
			}
		}
	}
}

func TestRepeatedImportsStoreABoundedNumberOfListings(t *testing.T) {
	for _, c := range []struct {
		options  stream.DNDOptions
		listings int
	}{{stream.DNDOptions{}, 9}, {stream.DNDOptions{Source: "registry"}, 9}, {stream.DNDOptions{Source: "registry", Sync: true}, 1}} {
		r := startRig(t)
		for range 12 {
			must(r.ImportDND(context.Background(), list("a.csv", "13800000001\n"), c.options))
		}
		stored := 0
		check(r.store.EachListingHistory([]uint64{8613800000001}, func(_ int, history []state.Listing) { stored = len(history) }))
		if stored != c.listings+1 { // and the entry
			t.Errorf("%+v: %d are stored", c.options, stored)
		}
	}
}

func TestAnErasureFindsTheReasonsOfListingsThatChangedNothing(t *testing.T) {
	r, ctx := startRig(t), context.Background()
	var ids []string
	for _, reason := range []string{"first", "second", "third"} {
		file := "phone,reason\n13800000001,secret " + reason + "\n13800000002," + reason + "\n"
		ids = append(ids, must(r.ImportDND(ctx, list("a.csv", file), stream.DNDOptions{})).Import)
	}
	must(r.UndoDND(ctx, ids[2], stream.DNDOptions{}))
	must(r.Erase(ctx, "13800000001"))
	must(r.UndoDND(ctx, ids[0], stream.DNDOptions{}))
	if got := fmt.Sprint(r.dndList()); got != "[[+8613800000001 erased ] [+8613800000002 second ]]" {
		t.Error(got)
	}
	for _, name := range must(r.fs.List("/state/db")) {
		file := must(r.fs.Open("/state/db/" + name))
		if strings.Contains(string(must(io.ReadAll(file))), "secret") {
			t.Errorf("%s still has a reason", name)
		}
		check(file.Close())
	}
}

func TestAnUpgradeKeepsBlockingALandlineThatWasListedWithItsExtension(t *testing.T) {
	r := startRig(t)
	check(r.store.Apply(state.Delta{
		Seq:   r.store.Seq() + 1,
		DND:   &state.DNDChange{Reason: "old", Groups: []state.DNDGroup{{Until: state.Forever, Numbers: []uint64{8631023456781, 8675586123456}}}},
		Notes: []state.Note{{Key: state.UpgradedNote, Record: []byte("true")}},
	}, nil))
	r.Recover(t.Context())
	check(r.store.Verify())
	receipt := must(r.run(r.write("a.csv", "phone\n0310-2345678-1\n"), as("plain", "a")))
	if receipt.Tags["dnd"] != 1 || receipt.DNDEntries != 3 {
		t.Errorf("got %+v", receipt)
	}
}
