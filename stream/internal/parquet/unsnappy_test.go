package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
)

// plainText returns a page of so many values of text.
func plainText(count int, value func() string) (page []byte) {
	for range count {
		text := value()
		page = append(binary.LittleEndian.AppendUint32(page, uint32(len(text))), text...)
	}
	return page
}

func pagesOfEachKind(random *rand.Rand, count int) map[string][]byte {
	return map[string][]byte{
		"ids":    plainText(count, func() string { return fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()) }),
		"phones": plainText(count, func() string { return fmt.Sprint(13e9 + random.Int64N(6e9)) }),
		"runs":   plainText(count, func() string { return string(bytes.Repeat([]byte("abc")[:1+random.IntN(3)], random.IntN(40))) }),
		"noise":  plainText(count, func() string { return string(binary.LittleEndian.AppendUint64(nil, random.Uint64())) }),
	}
}

func TestUnpackingSnappyAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{1, 2, 3, 5, 40, 300, 9000} {
		for kind, page := range pagesOfEachKind(random, count) {
			twice := bytes.Repeat(page, 2) // for copies from afar
			for _, packed := range [][]byte{s2.EncodeSnappy(nil, twice), s2.EncodeSnappyBest(nil, twice)} {
				out := make([]byte, len(twice))
				if err := unpackSnappy(out, packed); err != nil || !bytes.Equal(out, twice) {
					t.Fatalf("%d %s do not come back: %v", count, kind, err)
				}
				for range 30000 / (100 + count) {
					damaged := bytes.Clone(packed)[:len(packed)-random.IntN(8)/7]
					damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
					want, wantErr := snappy.DecodeStrict(nil, damaged)
					valid := wantErr == nil && len(want) == len(out)
					if err := unpackSnappy(out, damaged); (err == nil) != valid || valid && !bytes.Equal(out, want) {
						t.Fatalf("%d damaged %s: got %v, and the library %v", count, kind, err, wantErr)
					}
				}
			}
		}
	}
}

func BenchmarkUnpackSnappy(b *testing.B) {
	for kind, page := range pagesOfEachKind(rand.New(rand.NewPCG(1, 2)), 30000) {
		packed, out := s2.EncodeSnappyBetter(nil, page), make([]byte, len(page))
		for name, unpack := range map[string]func() error{
			"sluice":  func() error { return unpackSnappy(out, packed) },
			"library": func() error { _, err := s2.Decode(out, packed); return err },
		} {
			b.Run(kind+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(len(page)))
				for b.Loop() {
					if err := unpack(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
