package rules

import (
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// Phones returns audit_phone for the rows from start up to end, once they are read. Releasing the array lets a later call reuse its memory.
func (a *Audit) Phones(start, end int) arrow.Array {
	return spellNumbers(a.numbers[start:end], a.profile.Phone.speller(a.country), &a.spelled)
}

func (p Phone) speller(c country) func(text []byte, number uint64) []byte {
	switch {
	case p.Format != FormatNational:
		return appendE164
	case c.plan == nil:
		return appendChineseNational
	}
	return c.appendNational
}

// Speller returns a function that formats a number as audit_phone. In the national format, it returns "" for another country's number.
func (p Phone) Speller() (func(number uint64) string, error) {
	c, err := findCountry(p.Country)
	if err != nil {
		return nil, err
	}
	spell, read := p.speller(c), c.batchReader()
	return func(number uint64) string {
		if p.Format == FormatNational && read(appendE164(nil, number)) != number {
			return ""
		}
		return string(spell(nil, number))
	}, nil
}

func formatNumbers(numbers []uint64, appendNumber func([]byte, uint64) []byte) arrow.Array {
	return spellNumbers(numbers, appendNumber, memory.DefaultAllocator)
}

func spellNumbers(numbers []uint64, appendNumber func([]byte, uint64) []byte, allocator memory.Allocator) arrow.Array {
	const longest = 24 // with a trunk prefix, and what appendDigits writes ahead
	rows, nulls := len(numbers), 0
	var parts []*memory.Buffer
	whole, at := memory.NewResizableBuffer(allocator), 0
	defer whole.Release()
	sizes := []int{(rows + 63) / 64 * 8, 4 * (rows + 1), longest * rows}
	whole.Resize(sizes[0] + sizes[1] + sizes[2])
	for _, size := range sizes {
		part := memory.SliceBuffer(whole, at, size)
		defer part.Release()
		parts, at = append(parts, part), at+size
	}
	valid, offsets, text := parts[0].Bytes(), arrow.Int32Traits.CastFromBytes(parts[1].Bytes()), parts[2].Bytes()[:0]
	bitutil.SetBitsTo(valid, 0, int64(rows), true)
	offsets[0] = 0
	for i, number := range numbers {
		if usable(number) {
			text = appendNumber(text, number)
		} else {
			bitutil.ClearBit(valid, i)
			nulls++
		}
		offsets[i+1] = int32(len(text))
	}
	data := array.NewData(arrow.BinaryTypes.String, rows, parts, nil, nulls, 0)
	defer data.Release()
	return array.NewStringData(data)
}

// A recycler is an allocator that hands out what was freed, without clearing it.
type recycler struct{ freed sync.Pool }

func (r *recycler) Allocate(size int) []byte {
	if old, _ := r.freed.Get().(*[]byte); old != nil && cap(*old) >= size {
		return (*old)[:size]
	}
	return make([]byte, size)
}

func (r *recycler) Reallocate(size int, old []byte) []byte {
	resized := r.Allocate(size)
	copy(resized, old)
	return resized
}

func (r *recycler) Free(old []byte) { r.freed.Put(&old) }
