package table

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// NewData wraps buffers without copying them. The first is the validity bitmap, or nil.
func NewData(kind arrow.DataType, rows, nulls int, buffers ...[]byte) *array.Data {
	wrapped := make([]*memory.Buffer, len(buffers))
	for i, buffer := range buffers {
		if i > 0 || nulls > 0 {
			wrapped[i] = memory.NewBufferBytes(buffer)
		}
	}
	return array.NewData(kind, rows, wrapped, nil, nulls, 0)
}

// A TextBuilder collects a text column. Unlike Arrow's builder it reuses its memory.
type TextBuilder struct {
	valid, text []byte
	ends        []int32
	nulls       int
}

// Append adds a cell.
func (b *TextBuilder) Append(cell []byte, null bool) {
	if len(b.ends) == 0 {
		b.ends = append(b.ends, 0)
	}
	row := len(b.ends) - 1
	if row%8 == 0 {
		b.valid = append(b.valid, 0)
	}
	if null {
		b.nulls++
	} else {
		bitutil.SetBit(b.valid, row)
		b.text = append(b.text, cell...)
	}
	b.ends = append(b.ends, int32(len(b.text)))
}

// AppendBetween adds the cells of some rows. A cell lies between two neighbours in bounds, and the next row's is stride further on.
// isNull is asked only about cells of up to longestNull bytes.
func (b *TextBuilder) AppendBetween(text []byte, bounds []int32, stride, rows, longestNull int, isNull func(cell []byte) bool) {
	const short = 32 // a move of a fixed size is far quicker than an exact one
	if len(b.ends) == 0 {
		b.ends = append(b.ends, 0)
	}
	first, size := len(b.ends)-1, 0
	for at := 0; at < rows*stride; at += stride {
		size += int(bounds[at+1] - bounds[at] - 1)
	}
	b.valid = append(b.valid, make([]byte, (first+rows+7)/8-len(b.valid))...)
	bitutil.SetBitsTo(b.valid, int64(first), int64(rows), true)
	b.ends = slices.Grow(b.ends, rows)[:first+1+rows]
	out, end, ends := slices.Grow(b.text, size+short), len(b.text), b.ends[first+1:]
	out = out[:cap(out)]
	for row := range ends {
		from, to := int(bounds[row*stride])+1, int(bounds[row*stride+1])
		switch {
		case to-from <= longestNull && isNull(text[from:to]):
			bitutil.ClearBit(b.valid, first+row)
			b.nulls, to = b.nulls+1, from
		case to-from <= short && from+short <= len(text):
			source, target := (*[short]byte)(text[from:]), (*[short]byte)(out[end:])
			*(*[16]byte)(target[:]), *(*[16]byte)(target[16:]) = [16]byte(source[:]), [16]byte(source[16:])
		default:
			copy(out[end:], text[from:to])
		}
		end += to - from
		ends[row] = int32(end)
	}
	b.text = out[:end]
}

// Expect makes room for so many times what the builder has, because growing in steps touches five times the memory.
func (b *TextBuilder) Expect(times int) {
	if len(b.ends)*times > 2*cap(b.ends) {
		b.text, b.ends = slices.Grow(b.text, len(b.text)*times), slices.Grow(b.ends, len(b.ends)*times)
	}
}

// Take returns the cells so far, and resets the builder, which must not be empty. The array is valid until the next Append.
func (b *TextBuilder) Take() arrow.Array {
	data := NewData(arrow.BinaryTypes.String, len(b.ends)-1, b.nulls, b.valid, arrow.Int32Traits.CastToBytes(b.ends), b.text)
	*b = TextBuilder{valid: b.valid[:0], text: b.text[:0], ends: b.ends[:0]}
	return array.MakeFromData(data)
}
