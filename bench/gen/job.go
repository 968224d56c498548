package gen

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// A Job says how much of each to make. Every count but Sequence must be at least 1.
type Job struct {
	Seed uint64
	Rows int // of the batch
	// Sequence tells apart the batches that one state gets in turn. Each has new people of its own.
	Sequence int
	DND      int
	Prefixes int // of mobile numbers, up to 700,000
	// Contacts are shared evenly among EarlierBatches, which are spread evenly over the last Days.
	Contacts, EarlierBatches, Days int
}

// Standard is the job that sluice's speed is judged by. Eight of its ten
// earlier batches are inside a cool-down of 90 days.
func Standard() Job {
	return Job{Seed: 1, Rows: 1_000_000, DND: 1_000_000, Prefixes: 300_000, Contacts: 10_000_000, EarlierBatches: 10, Days: 110}
}

// Age returns how many days ago an earlier batch was. The first is the oldest.
func (j Job) Age(batch int) int { return j.Days - batch*j.Days/j.EarlierBatches }

// DNDNumbers returns the E.164 digits of the DND list, ascending.
func (j Job) DNDNumbers() []uint64 { return j.numbers(0, j.DND) }

// EarlierNumbers returns the E.164 digits that an earlier batch released, ascending.
func (j Job) EarlierNumbers(batch int) []uint64 {
	return j.numbers(j.firstContact(batch), j.firstContact(batch+1))
}

// People are numbered from 0: first those on the DND list, then those of the earlier batches, then new people.
func (j Job) firstContact(batch int) int { return j.DND + batch*j.Contacts/j.EarlierBatches }

func (j Job) numbers(from, to int) []uint64 {
	numbers := make([]uint64, 0, to-from)
	for person := from; person < to; person++ {
		national, _ := j.mobile(person)
		numbers = append(numbers, 86e11+national)
	}
	slices.Sort(numbers)
	return numbers
}

// WriteList writes numbers as a Parquet file with the integer column phone.
func WriteList(out io.Writer, numbers []uint64) error {
	type entry struct {
		Phone int64 `parquet:"phone,snappy"`
	}
	entries := make([]entry, len(numbers))
	for i, number := range numbers {
		entries[i].Phone = int64(number)
	}
	return parquet.Write(out, entries)
}

// WriteRegions writes the region table as CSV: each city's area code, and the mobile prefixes.
func (j Job) WriteRegions(out io.Writer) error {
	buffer := bufio.NewWriter(out)
	line := func(prefix any, c city) { _, _ = fmt.Fprintf(buffer, "%v,%s,%s\n", prefix, c.province, c.areaCode) }
	_, _ = buffer.WriteString("prefix,province,area_code\n")
	for _, c := range cities() {
		line(c.areaCode[1:], c)
	}
	for i := range j.Prefixes {
		line(j.prefix(i))
	}
	return buffer.Flush() // it has kept the first error
}
