package rules

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/dchest/siphash"

	"sluice/rules/cell"
)

// The hashes lie above every phone number, so the state keeps a person's contacts and opt-outs as it keeps a number's.
const (
	hashBits  = 54
	firstHash = 1<<50 + 1
	hashRange = 1<<hashBits - firstHash
)

// A HashKey is the secret with which the ids of persons, and the values of distinct metrics, are hashed.
type HashKey [2]uint64

// Hash returns the same number for all spellings of an id, as [cell.Key] sees them. It returns zero for a blank one.
func (k HashKey) Hash(id []byte) uint64 {
	var scratch [scratchSize]byte
	key := cell.Key(scratch[:], id)
	if len(key) == 0 {
		return 0
	}
	scaled, _ := bits.Mul64(siphash.Hash(k[0], k[1], key), hashRange)
	return firstHash + scaled
}

// HashAll returns the [HashKey.Hash] of each cell.
func (k HashKey) HashAll(cells arrow.Array) []uint64 {
	hashes := make([]uint64, cells.Len())
	_ = k.kernel().run(cells, hashes) // every flat column has text
	return hashes
}

func (k HashKey) kernel() *cellKernel[uint64] { return &cellKernel[uint64]{exact: true, judge: k.Hash} }

// IsPerson tells the hash of a person from a phone number.
func IsPerson(number uint64) bool { return number >= firstHash }

// Hashes reports whether the profile needs [Given.HashKey].
func (p Profile) Hashes() bool {
	return p.Person != "" || slices.ContainsFunc(p.Report.Metrics, func(m Metric) bool { return m.Distinct != "" })
}

// A hashedColumn has the hashes of a column's cells. The person and every distinct metric on that column share it.
type hashedColumn struct {
	byRow []uint64
	order order // once sorted
}

func (a *Audit) startHashing(column string, key HashKey) *hashedColumn {
	if a.hashed[column] == nil {
		h, kernel := &hashedColumn{byRow: make([]uint64, len(a.numbers))}, key.kernel()
		a.hashed[column] = h
		a.addReader(column, func(firstRow int, cells arrow.Array) error { return kernel.fill(h.byRow, firstRow, cells) })
	}
	return a.hashed[column]
}

type hashedRow struct {
	hash uint64
	row  uint32
}

// sort deals the rows into buckets by their hashes' first byte. Hashes are even, so each bucket fits in the cache.
func (h *hashedColumn) sort() {
	const shift = hashBits - 8
	var ends [256]int
	for _, hash := range h.byRow {
		if hash != 0 {
			ends[byte(hash>>shift)]++
		}
	}
	total := 0
	for i, count := range ends {
		ends[i], total = total, total+count
	}
	starts, sorted := ends, make([]hashedRow, total)
	for row, hash := range h.byRow {
		if hash != 0 {
			sorted[ends[byte(hash>>shift)]] = hashedRow{hash, uint32(row)}
			ends[byte(hash>>shift)]++
		}
	}
	inParallel(len(ends), func() func(int) {
		var scratch []hashedRow
		return func(i int) {
			scratch = append(scratch[:0], sorted[starts[i]:ends[i]]...)
			sortByDigit(sorted[starts[i]:ends[i]], scratch, shift-digitBits)
		}
	})
	o := order{numbers: h.byRow[:0], firstRows: make([]uint32, 0, total)}
	for i, r := range sorted {
		if i > 0 && r.hash == sorted[i-1].hash {
			o.repeats = append(o.repeats, repeat{uint32(len(o.numbers) - 1), r.row})
		} else {
			o.numbers, o.firstRows = append(o.numbers, r.hash), append(o.firstRows, r.row)
		}
	}
	h.byRow, h.order = nil, o
}

// sortByDigit sorts rows into out, and keeps the order of those with one hash. Few hashes share the digit at shift.
func sortByDigit(out, rows []hashedRow, shift int) {
	var ends [1 << digitBits]uint32
	for _, r := range rows {
		ends[r.hash>>shift&digitMask]++
	}
	var start uint32
	for digit, count := range ends {
		ends[digit], start = start, start+count
	}
	for _, r := range rows {
		next := &ends[r.hash>>shift&digitMask]
		out[*next] = r
		*next++
	}
	start = 0
	for _, end := range ends {
		if end-start > 1 {
			slices.SortStableFunc(out[start:end], func(a, b hashedRow) int { return cmp.Compare(a.hash, b.hash) })
		}
		start = end
	}
}
