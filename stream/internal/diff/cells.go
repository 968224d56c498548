package diff

import (
	"bytes"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"sluice/rules/cell"
	"sluice/stream/internal/table"
)

// SameType reports whether a column's values can be compared as they are stored. Otherwise their texts are.
func SameType(sides [2]Side, column int) bool {
	return arrow.TypeEqual(sides[Old].typeOf(column), sides[New].typeOf(column))
}

func hasText(sides [2]Side, column int) bool {
	return sides[Old].typeOf(column).ID() == arrow.STRING || sides[New].typeOf(column).ID() == arrow.STRING
}

func (s Side) typeOf(column int) arrow.DataType { return s.File.Columns[s.Columns[column]].Type }

// cells has one column's values as bytes, which are equal only if the values are.
type cells struct {
	asText bool
	trim   bool // drop a decimal's trailing zeros

	column     arrow.Array
	dictionary arrow.ArrayData // nil without one, as indices is
	indices    []int32
	data       []byte
	ends       []int32 // nil for values of one width
	width      int32
	spans      []span

	texts table.TextBuilder
	own   []byte // for data that cannot be used as it is
}

// A span is a cell's place in data. A null has none.
type span struct {
	start int32
	mark  int32 // the size plus one, or zero for a null
}

func (c *cells) set(column arrow.Array) {
	if c.asText {
		column = c.spell(column)
	}
	encoded, hasDictionary := column.(*array.Dictionary)
	c.column = column
	if !hasDictionary {
		c.indices, c.dictionary = nil, nil
		c.setValues(column)
		return
	}
	c.indices = encoded.Indices().(*array.Int32).Int32Values()
	if c.dictionary != column.Data().Dictionary() {
		c.dictionary = column.Data().Dictionary()
		c.setValues(encoded.Dictionary())
	}
}

func (c *cells) setValues(column arrow.Array) {
	c.ends, c.data, c.width = nil, nil, 0
	data := column.Data()
	fixed, isFixed := data.DataType().(arrow.FixedWidthDataType)
	switch booleans, isBoolean := column.(*array.Boolean); {
	case column.Len() == 0: // a dictionary for nulls alone
	case isBoolean:
		c.own = append(c.own[:0], make([]byte, column.Len())...)
		for row := range c.own {
			if booleans.Value(row) {
				c.own[row] = 1
			}
		}
		c.width, c.data = 1, c.own
	case isFixed:
		c.width, c.data = int32(fixed.Bytes()), data.Buffers()[1].Bytes()[data.Offset()*fixed.Bytes():][:column.Len()*fixed.Bytes()]
	default:
		c.ends, c.data = arrow.Int32Traits.CastFromBytes(data.Buffers()[1].Bytes())[data.Offset():], data.Buffers()[2].Bytes()
	}
	switch data.DataType().ID() {
	case arrow.FLOAT16:
		unifyNaNs(c, arrow.Uint16Traits.CastFromBytes, 0x7c00)
	case arrow.FLOAT32:
		unifyNaNs(c, arrow.Uint32Traits.CastFromBytes, 0xff<<23)
	case arrow.FLOAT64:
		unifyNaNs(c, arrow.Uint64Traits.CastFromBytes, 0x7ff<<52)
	}
}

// unifyNaNs gives every NaN the same bits, because programs differ in which NaN they write.
func unifyNaNs[T uint16 | uint32 | uint64](c *cells, bitsOf func([]byte) []T, infinity T) {
	var unified []T
	for i, bits := range bitsOf(c.data) {
		if bits<<1 <= infinity<<1 {
			continue
		} else if unified == nil {
			c.own = append(c.own[:0], c.data...)
			c.data, unified = c.own, bitsOf(c.own)
		}
		unified[i] = infinity | infinity>>1
	}
}

// locate fills spans for the given number of rows, starting at from.
func (c *cells) locate(from, rows int) {
	c.spans = slices.Grow(c.spans[:0], rows)[:rows]
	spans, ends, width := c.spans, c.ends, c.width
	for i := range spans {
		at := int32(from + i)
		if c.indices != nil {
			at = c.indices[at]
		}
		if ends == nil {
			spans[i] = span{at * width, width + 1}
		} else {
			spans[i] = span{ends[at], ends[at+1] - ends[at] + 1}
		}
	}
	const cached = 16 << 10
	for i := 0; c.indices != nil && len(c.data) > cached && i < len(spans); i++ {
		prefetchBytes(c.data, int(spans[i].start), 1)
	}
	if c.column.NullN() > 0 {
		valid, offset := c.column.NullBitmapBytes(), uint(c.column.Data().Offset()+from)
		for i := range spans {
			spans[i].mark *= int32(valid[(offset+uint(i))/8] >> ((offset + uint(i)) % 8) & 1)
		}
	}
}

func (c *cells) spell(column arrow.Array) arrow.Array {
	format, trim := cell.Format(column), c.trim && table.ValueType(column) == arrow.DECIMAL128
	var text []byte
	for row := range column.Len() {
		text = format(text[:0], row)
		if trim && bytes.IndexByte(text, '.') >= 0 {
			text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
		}
		c.texts.Append(text, column.IsNull(row))
	}
	return c.texts.Take()
}
