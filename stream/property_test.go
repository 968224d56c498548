package stream_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/vfs"
	"pgregory.net/rapid"

	"sluice/stream"
)

// A machine does each step to sluice and to the reference.
type machine struct {
	rig         *rig
	model       reference
	files       [][]row        // sent so far
	removable   map[string]int // from the DND list, on this day
	comparisons int
}

func TestSequencesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{rig: newRig(folder, vfs.NewMem()), removable: map[string]int{}}
		defer m.rig.close()
		m.model = reference{profiles: m.rig.settings.Profiles, dnd: map[string]int{}, erased: map[string]bool{}, contacts: map[string][]contact{}, batches: map[string]*referenceBatch{}}
		t.Repeat(map[string]func(*rapid.T){
			"run": m.run, "run too": m.run, "run again": m.run, "undo": m.undo, "history": m.importHistory,
			"dnd add": m.addDND, "dnd remove": m.removeDND, "results": m.importResults, "erase": m.erase, "": m.compare,
			"wait": func(t *rapid.T) { m.rig.today += rapid.IntRange(1, 40).Draw(t, "days") },
			"restart": func(*rapid.T) {
				m.rig.close()
				m.rig.open()
			},
		})
	})
}

func oneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func keysOf[V any](of map[string]V) []string { return slices.Sorted(maps.Keys(of)) }

func usableCells() []string {
	return slices.DeleteFunc(keysOf(spellings), func(cell string) bool { return !strings.HasPrefix(spellings[cell], "+") })
}

func (m *machine) drawRows(t *rapid.T) []row {
	if len(m.files) > 0 && rapid.Bool().Draw(t, "sent before") {
		return oneOf(t, "file", m.files...)
	}
	rows := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) row {
		return row{oneOf(t, "phone", keysOf(spellings)...), oneOf(t, "province", "广东", "44", "北京市", ""), oneOf(t, "area", "0755", "755", "020", "010", "")}
	}), 0, 12).Draw(t, "rows")
	m.files = append(m.files, rows)
	return rows
}

func (m *machine) run(t *rapid.T) {
	rows, day := m.drawRows(t), m.rig.today
	options := as(oneOf(t, "profile", keysOf(m.model.profiles)...), oneOf(t, "id", "a", "b", "c", "d", "e", "f", "g", "h", "i", "j"))
	options.Out, options.DryRun = m.rig.path(oneOf(t, "out", "out.csv", "out.parquet")), rapid.IntRange(0, 5).Draw(t, "dry") == 5
	options.Rows = oneOf(t, "rows", "", stream.RowsOK, stream.RowsFailed)
	if rapid.Bool().Draw(t, "dated") {
		day += rapid.IntRange(-31, 31).Draw(t, "days ahead")
		options.Date = date(day)
	}
	old := m.model.batches[options.Batch]
	if old != nil && rapid.Bool().Draw(t, "same profile") {
		options.Profile = old.profile
	}
	if options.Replace = rapid.Bool().Draw(t, "replace"); options.Replace {
		options.Contacts = oneOf(t, "contacts", "", stream.ContactsFree, stream.ContactsKeep)
	}
	name, content := "in.csv", asCSV(rows)
	if len(rows)%2 == 0 {
		name, content = "in.parquet", asParquet(rows)
	}
	check(os.RemoveAll(options.Out))
	receipt, err := m.rig.run(m.rig.write(name, content), options)

	var want []verdict
	replay := old != nil && !options.Replace
	switch {
	case replay && (old.undone || old.content != content || old.profile != options.Profile || options.Date != "" && old.day != day):
		if _, statErr := os.Stat(options.Out); err == nil || receipt.Status != stream.StatusRefused || statErr == nil {
			t.Fatalf("not refused, or an output was left: %+v, %v", receipt, statErr)
		}
		return
	case replay:
		want = old.verdicts
	default:
		want = m.model.audit(rows, options.Profile, m.rig.today, day, old.freed(options.Contacts))
		if !options.DryRun {
			m.model.free(old.freed(options.Contacts))
			m.model.commit(options.Batch, referenceBatch{content: content, profile: options.Profile, day: day, verdicts: want})
		}
	}
	if err != nil || receipt.Replayed != replay {
		t.Fatalf("%+v, %v", receipt, err)
	}
	if checkReceipt(t, receipt, want); replay {
		want = old.now
	}
	want = slices.DeleteFunc(slices.Clone(want), func(v verdict) bool { return options.Rows != "" && v.OK != (options.Rows == stream.RowsOK) })
	if got := readVerdicts(options.Out); !slices.Equal(got, want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func checkReceipt(t *rapid.T, receipt stream.Receipt, verdicts []verdict) {
	ok, tags := 0, map[string]int{}
	for _, v := range verdicts {
		if v.OK {
			ok++
		}
		for tag := range strings.FieldsFuncSeq(v.Tags, func(r rune) bool { return r == ',' }) {
			tags[tag]++
		}
	}
	if receipt.Rows != len(verdicts) || receipt.OK != ok || !maps.Equal(receipt.Tags, tags) {
		t.Fatalf("got %+v, want %d ok and %v", receipt, ok, tags)
	}
}

func (m *machine) undo(t *rapid.T) {
	if len(m.model.batches) == 0 {
		t.Skip()
	}
	id, choice := oneOf(t, "id", keysOf(m.model.batches)...), oneOf(t, "contacts", "", stream.ContactsFree, stream.ContactsKeep)
	b := m.model.batches[id]
	if _, err := m.rig.Undo(id, choice); err != nil && (!b.undone || choice != stream.ContactsKeep) { // what is free cannot be kept
		t.Fatal(err)
	}
	m.model.free(b.freed(choice))
	b.undone = true
}

func (m *machine) importHistory(t *rapid.T) {
	cell, day := oneOf(t, "phone", usableCells()...), m.rig.today-rapid.IntRange(0, 100).Draw(t, "days ago")
	options := stream.BatchOptions{Batch: fmt.Sprint("history", m.model.versions), Profile: oneOf(t, "profile", "", "regional"), Date: date(day)}
	must(m.rig.ImportHistory(context.Background(), list("calls.csv", "phone\n"+cell), stream.HistoryOptions{BatchOptions: options}))
	m.model.commit(options.Batch, referenceBatch{profile: options.Profile, day: day, verdicts: []verdict{{Number: spellings[cell], OK: true}}})
}

func (m *machine) addDND(t *rapid.T) {
	cell, until, options := oneOf(t, "phone", usableCells()...), forGood, stream.DNDOptions{}
	if days := rapid.IntRange(0, 40).Draw(t, "days"); days < 35 {
		until, options.Until = m.rig.today+days, date(m.rig.today+days)
	}
	must(m.rig.AddDND(context.Background(), []string{cell}, options))
	m.model.optOut(spellings[cell], until)
}

func (m *machine) importResults(t *rapid.T) {
	ids := slices.DeleteFunc(keysOf(m.model.batches), func(id string) bool { return strings.HasPrefix(id, "history") })
	if len(ids) == 0 {
		t.Skip()
	}
	id, cell := oneOf(t, "id", ids...), oneOf(t, "phone", usableCells()...)
	outcome, day := oneOf(t, "outcome", stream.OutcomeFree, stream.OutcomeContacted, stream.OutcomeDND), m.rig.today+rapid.IntRange(0, 20).Draw(t, "days ahead")
	calls := list("calls.csv", "phone,result\n"+cell+","+outcome)
	_, err := m.rig.ImportResults(context.Background(), calls, stream.ResultsOptions{Batch: id, OutcomeColumn: "result", Date: date(day)})
	if outcome == stream.OutcomeDND {
		m.model.optOut(spellings[cell], forGood)
	}
	if released := m.model.call(m.model.batches[id], spellings[cell], outcome, day); (err == nil) != (released || outcome == stream.OutcomeDND) {
		t.Fatalf("released: %v, and the error is %v", released, err)
	}
}

func (m *machine) erase(t *rapid.T) {
	cell := oneOf(t, "phone", usableCells()...)
	must(m.rig.Erase(context.Background(), cell))
	m.model.erase(spellings[cell])
	m.removable[spellings[cell]] = m.rig.today + 90 + 31
	if found := must(m.rig.Verify(context.Background(), false)); !found.OK {
		t.Fatalf("%+v", found)
	}
}

func (m *machine) removeDND(t *rapid.T) {
	cell := oneOf(t, "phone", usableCells()...)
	_, err := m.rig.RemoveDND(context.Background(), []string{cell}, stream.DNDOptions{})
	if tooSoon := m.rig.today < m.removable[spellings[cell]]; tooSoon != (err != nil) {
		t.Fatalf("too soon after an erasure: %v, and the error is %v", tooSoon, err)
	} else if !tooSoon {
		delete(m.model.dnd, spellings[cell])
	}
}

func (m *machine) compare(t *rapid.T) {
	if got := m.rig.store.DNDEntries(); got != len(m.model.dnd) {
		t.Fatalf("%d DND entries, want %v", got, m.model.dnd)
	}
	// Each number is asked for once, in a spelling that changes from step to step.
	cells := map[string][]string{}
	for _, cell := range usableCells() {
		cells[spellings[cell]] = append(cells[spellings[cell]], cell)
	}
	m.comparisons++
	for _, number := range keysOf(cells) {
		x := must(m.rig.Explain(context.Background(), cells[number][m.comparisons%len(cells[number])], stream.ExplainOptions{}))
		var got, want []string
		for _, c := range x.Contacts {
			got = append(got, fmt.Sprintln(c.Batch, c.Profile, c.Date, c.Outcome))
		}
		for _, c := range m.model.contacts[number] {
			want = append(want, fmt.Sprintln(c.batch, c.profile, date(c.day), c.outcome))
		}
		for _, r := range x.Rows {
			got = append(got, fmt.Sprintln(r.Batch, r.Row, strings.Join(r.Tags, ","), r.OK))
		}
		for id, b := range m.model.batches {
			for i, v := range b.now {
				if v.Number == number && !b.undone && !strings.HasPrefix(id, "history") {
					want = append(want, fmt.Sprintln(id, i+1, v.Tags, v.OK))
				}
			}
		}
		for _, free := range x.Free {
			got = append(got, free.Profile)
			if free.Date != nil {
				got[len(got)-1] += *free.Date
			}
		}
		for profile := range m.model.profiles {
			want = append(want, profile+m.model.freeDay(number, profile, m.rig.today))
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("%s: got %q, want %q", number, got, want)
		}
	}
}
