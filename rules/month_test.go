package rules

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
)

func judgeAlone(a *Audit, date arrow.Date32) *Verdicts {
	numbers, persons := len(a.Numbers()), len(a.Persons())
	return a.Judge(Lookups{
		Today: date, Date: date, DNDUntil: make([]arrow.Date32, numbers), Contacts: [][]uint8{make([]uint8, numbers)},
		Persons: PersonLookups{make([]arrow.Date32, persons), [][]uint8{make([]uint8, persons)}},
	})
}

func TestTheFirstGoodRowOfEachPersonPasses(t *testing.T) {
	random, profile := rand.New(rand.NewPCG(1, 1)), plainProfile()
	profile.Person = "id"
	for _, persons := range []int{3, 40_000} {
		phones, ids := distinctPhones(50_000), make([]string, 50_000)
		for row := range ids {
			ids[row] = fmt.Sprint(random.IntN(persons))
			if random.IntN(3) == 0 {
				phones[row] = "none"
			}
		}
		a := must(start(profile, Given{HashKey: HashKey{1, 2}}, phones, map[string]arrow.Array{"id": texts(ids...)}))
		v, passed := judgeAlone(a, 20000), map[string]bool{}
		var hashes []uint64
		for row, id := range ids {
			ok, _ := v.Row(row)
			if ok != (phones[row] != "none" && !passed[id]) {
				t.Fatalf("row %d is ok: %v", row, ok)
			} else if ok {
				passed[id], hashes = true, append(hashes, HashKey{1, 2}.Hash([]byte(id)))
			}
		}
		if slices.Sort(hashes); !slices.Equal(v.ReleasedPersons(), hashes) || !IsPerson(hashes[0]) {
			t.Errorf("%d persons are released, want %d", len(v.ReleasedPersons()), len(hashes))
		}
	}
}

// This follows docs/month.md, and uses none of the audit's own selection.
func TestASplitFollowsItsDocumentedLot(t *testing.T) {
	const rows, date = 2000, 20634 // 2026-06-30
	profile, phones, shops := plainProfile(), distinctPhones(rows), make([]string, rows)
	profile.Sample, profile.Split = &Sample{By: []string{"shop"}, Fraction: 0.5, Seed: 7}, Split{"web": 10, "cati": 60, "ivr": 30, "none": 0}
	for row := range shops {
		shops[row] = fmt.Sprint(int(math.Sqrt(float64(row))))
	}
	v := judgeAlone(must(start(profile, Given{}, phones, map[string]arrow.Array{"shop": texts(shops...)})), date)
	channel, drawn := cell.Format(v.Appended(ChannelColumn)(0, rows)), map[string][]int{}
	for row, shop := range shops {
		if ok, _ := v.Row(row); ok {
			drawn[shop] = append(drawn[shop], row)
		} else if text := channel(nil, row); len(text) > 0 {
			t.Errorf("row %d is not ok, and has the channel %s", row, text)
		}
	}
	lot := func(row int) uint64 { return mix(mix(mix(mix(7)^20260630) ^ (8613800000000 + uint64(row)))) }
	for shop, rows := range drawn {
		slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(lot(a), lot(b)) })
		var names []string
		counts := map[string]float64{}
		for _, row := range rows {
			names = append(names, string(channel(nil, row)))
			counts[names[len(names)-1]]++
		}
		for name, share := range profile.Split {
			if math.Abs(counts[name]-float64(share*len(rows))/100) >= 1 || !slices.IsSorted(names) {
				t.Fatalf("shop %s has, by lot, %v", shop, names)
			}
		}
	}
}
