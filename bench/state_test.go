package main

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/bench/gen"
	"sluice/rules"
	"sluice/state"
)

var today = arrow.Date32FromTime(time.Now())

func commit(store *state.Store, delta state.Delta) {
	delta.Seq = store.Seq() + 1
	check(store.Apply(delta, nil))
	check(store.Tidy())
}

func release(store *state.Store, day arrow.Date32, numbers []uint64) []state.Release {
	version := store.Seq() + 1
	return []state.Release{{Contact: state.Contact{Batch: strconv.FormatUint(version, 10), Version: version, Day: day}, Numbers: numbers}}
}

// buildState commits a job's earlier batches one by one, and returns what the contacts take on disk.
func buildState(folder string, j gen.Job) (contactBytes int64) {
	store := must(state.Open(folder, state.Options{}))
	for batch := range j.EarlierBatches {
		commit(store, state.Delta{Releases: release(store, today-arrow.Date32(j.Age(batch)), j.EarlierNumbers(batch))})
	}
	check(store.Close())
	contactBytes = must(folderBytes(folder))
	store = must(state.Open(folder, state.Options{}))
	commit(store, state.Delta{DND: &state.DNDChange{Groups: []state.DNDGroup{{Until: state.Forever, Numbers: j.DNDNumbers()}}}})
	check(store.Close())
	return contactBytes
}

func batchNumbers(j gen.Job) (numbers []uint64) {
	for row := range j.Batch() {
		if number := must(rules.ParseNumber(row.Phone, "CN")); rules.Fault(number) == "" {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// BenchmarkState measures the stored layout alone.
func BenchmarkState(b *testing.B) {
	for _, j := range jobs() {
		if !slices.Contains([]string{"standard", "100m-contacts", "3000-batches"}, j.name) {
			continue
		}
		b.Run(j.name, func(b *testing.B) {
			folder, small := b.TempDir(), j.Job
			contactBytes := buildState(folder, j.Job)
			b.Run("open", func(b *testing.B) {
				for b.Loop() {
					check(must(state.Open(folder, state.Options{})).Close())
				}
				b.ReportMetric(float64(contactBytes)/float64(j.Contacts), "B/contact")
			})
			store := must(state.Open(folder, state.Options{}))
			defer store.Close()
			small.Rows = 1000
			b.Run("look up the batch", lookUp(store, batchNumbers(j.Job)))
			b.Run("look up 1000 rows", lookUp(store, batchNumbers(small)))
			benchmarkSingleContacts(b, store, j.Job)
		})
	}
}

func lookUp(store *state.Store, numbers []uint64) func(*testing.B) {
	return func(b *testing.B) {
		for b.Loop() {
			must(store.DNDUntil(numbers))
			must(store.CountContacts(numbers, func(c state.Contact) bool { return today-c.Day < 90 }))
		}
	}
}

func benchmarkSingleContacts(b *testing.B, store *state.Store, j gen.Job) {
	numbers := j.EarlierNumbers(j.EarlierBatches / 2)
	next := func() []uint64 {
		numbers = numbers[1:]
		return numbers[:1]
	}
	b.Run("explain a number", func(b *testing.B) {
		for b.Loop() {
			if contacts := must(store.Contacts(numbers[0])); len(contacts) != 1 {
				b.Fatal(contacts)
			}
		}
	})
	b.Run("move a contact", func(b *testing.B) {
		for b.Loop() {
			moved := next()
			commit(store, state.Delta{Forget: &state.Forget{Numbers: moved}, Releases: release(store, today, moved)})
			if contacts := must(store.Contacts(moved[0])); len(contacts) != 1 || contacts[0].Day != today {
				b.Fatal(contacts)
			}
		}
	})
	b.Run("remove a contact", func(b *testing.B) {
		for b.Loop() {
			removed := next()
			commit(store, state.Delta{Forget: &state.Forget{Numbers: removed}})
			if contacts := must(store.Contacts(removed[0])); len(contacts) != 0 {
				b.Fatal(contacts)
			}
		}
	})
}
