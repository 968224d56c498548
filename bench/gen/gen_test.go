package gen

import (
	"bytes"
	"slices"
	"strconv"
	"testing"
)

var small = Job{Seed: 1, Rows: 20_000, DND: 20_000, Prefixes: 6000, Contacts: 200_000, EarlierBatches: 10, Days: 110}

func TestTheSeedDecidesTheBytes(t *testing.T) {
	write := func(seed uint64) []byte {
		var file bytes.Buffer
		j := small
		j.Seed = seed
		if err := j.WriteParquet(&file); err != nil {
			t.Fatal(err)
		}
		return file.Bytes()
	}
	if first := write(1); !bytes.Equal(first, write(1)) || bytes.Equal(first, write(2)) {
		t.Error("equal seeds must give equal files, and others other files")
	}
}

func TestTheBatchMeetsTheLists(t *testing.T) {
	listed := small.DNDNumbers()
	var recent []uint64
	for batch := range small.EarlierBatches {
		if small.Age(batch) < 90 {
			recent = append(recent, small.EarlierNumbers(batch)...)
		}
	}
	slices.Sort(recent)
	for percent, numbers := range map[float64][]uint64{2: listed, 7: recent} {
		met := 0
		for row := range small.Batch() {
			number, _ := strconv.ParseUint("86"+row.Phone, 10, 64)
			if _, found := slices.BinarySearch(numbers, number); found {
				met++
			}
		}
		if got := 100 * float64(met) / float64(small.Rows); got < 0.8*percent || got > 1.2*percent {
			t.Errorf("%.1f%% of the rows are on a list that should have %v%%", got, percent)
		}
	}
}
