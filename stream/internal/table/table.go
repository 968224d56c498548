package table

import (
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

// Take returns the cells so far, and resets the builder, which must not be empty. The array is valid until the next Append.
func (b *TextBuilder) Take() arrow.Array {
	data := NewData(arrow.BinaryTypes.String, len(b.ends)-1, b.nulls, b.valid, arrow.Int32Traits.CastToBytes(b.ends), b.text)
	*b = TextBuilder{valid: b.valid[:0], text: b.text[:0], ends: b.ends[:0]}
	return array.MakeFromData(data)
}
