package rules

import (
	"hash/maphash"
	"math/bits"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
)

// A fingerprint is a hash of a row's cells, or zero if all are blank. It is the sum of the cells' hashes, so
// columns can arrive in any order. With 128 bits, a batch of 50 million rows has a collision once in 10²³ batches.
type fingerprint [2]uint64

// A fingerprinter takes the fingerprints of some columns.
type fingerprinter struct {
	kernels []*cellKernel[fingerprint]
	mu      sync.Mutex
}

// seeds has two hash seeds for each column. Rows and master data must use the same seeds.
type seeds [][2]maphash.Seed

func newSeeds(columns int) seeds {
	s := make(seeds, columns)
	for i := range s {
		s[i] = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}
	}
	return s
}

func (s seeds) fingerprinter() *fingerprinter {
	p := &fingerprinter{}
	for _, seed := range s {
		p.kernels = append(p.kernels, &cellKernel[fingerprint]{exact: true, judge: func(text []byte) fingerprint {
			var scratch [scratchSize]byte
			if key := cell.Key(scratch[:], text); len(key) > 0 {
				return fingerprint{maphash.Bytes(seed[0], key), maphash.Bytes(seed[1], key)}
			}
			return fingerprint{}
		}})
	}
	return p
}

// add is safe for concurrent use.
func (p *fingerprinter) add(sums []fingerprint, column int, cells arrow.Array) {
	if len(p.kernels) == 1 {
		_ = p.kernels[0].run(cells, sums[:cells.Len()]) // every flat column has text
		return
	}
	own := make([]fingerprint, cells.Len())
	_ = p.kernels[column].run(cells, own)
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, f := range own {
		sums[i] = fingerprint{sums[i][0] + f[0], sums[i][1] + f[1]}
	}
}

// A fingerprintIndex is a hash table of positions in a list of fingerprints.
type fingerprintIndex struct {
	fingerprints []fingerprint
	slots        []uint32 // from 1
}

func newFingerprintIndex(fingerprints []fingerprint) fingerprintIndex {
	return fingerprintIndex{fingerprints, make([]uint32, 2*len(fingerprints)+1)}
}

// slot returns the slot that holds f, or the empty slot where f belongs.
func (x fingerprintIndex) slot(f fingerprint) *uint32 {
	for at, _ := bits.Mul64(f[0], uint64(len(x.slots))); ; at++ {
		if at == uint64(len(x.slots)) {
			at = 0
		}
		if slot := &x.slots[at]; *slot == 0 || x.fingerprints[*slot-1] == f {
			return slot
		}
	}
}

// insert adds a position, and reports whether an earlier position has the same fingerprint.
func (x fingerprintIndex) insert(position int) (repeated bool) {
	slot := x.slot(x.fingerprints[position])
	repeated = *slot != 0
	if !repeated {
		*slot = uint32(position + 1)
	}
	return repeated
}
