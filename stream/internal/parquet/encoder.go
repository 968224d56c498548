package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/format"
)

// An encoder builds one page at a time: add its values, then seal it.
type encoder struct {
	leaf                              *leaf
	repetitions, definitions, indices []int32
	plain                             []byte // a byte for each boolean
	nulls                             int
	dictionary                        shortDictionary
	body, packed                      []byte
}

// A sealedPage is valid until its encoder is used again.
type sealedPage struct {
	header, packed          []byte
	unpacked, values, nulls int
}

func (e *encoder) addValue(value []byte) {
	if e.leaf.width == 0 {
		e.plain = binary.LittleEndian.AppendUint32(e.plain, uint32(len(value)))
	}
	e.plain = append(e.plain, value...)
}

func (e *encoder) addLevels(column arrow.Array) {
	e.definitions = resize(e.definitions, column.Len())
	e.nulls = column.NullN()
	if e.nulls == 0 {
		fill(e.definitions, 1)
		return
	}
	e.unpackBits(e.definitions, column.NullBitmapBytes(), column.Data().Offset())
}

// unpackBits fills out with the bits from offset on.
func (e *encoder) unpackBits(out []int32, bits []byte, offset int) {
	e.body = resize(e.body, bitpack.ByteCount(uint(len(out))))
	bitutil.CopyBitmap(bits, offset, len(out), e.body, 0)
	bitpack.Unpack(out, e.body[:len(e.body)+bitpack.PaddingInt32], 1)
}

// sealChunk makes one data page of a whole column, preceded by a dictionary page if that is worthwhile.
func (e *encoder) sealChunk(column arrow.Array) (pages []sealedPage) {
	if text, ok := column.(*array.String); ok && column.Len() > maxDictionaryValues {
		e.addLevels(column)
		if values := e.dictionary.encode(e, text); values != nil {
			own := &encoder{leaf: e.leaf, definitions: make([]int32, len(values))}
			for _, value := range values {
				own.addValue(value)
			}
			return []sealedPage{own.sealDictionary(), e.seal()}
		}
	}
	e.addArray(column)
	return []sealedPage{e.seal()}
}

// addArray takes the types of [describe]. Text may have a dictionary with 32-bit indices.
func (e *encoder) addArray(column arrow.Array) {
	e.addLevels(column)
	switch c := column.(type) {
	case *array.String:
		e.addText(c.ValueOffsets(), c.ValueBytes())
	case *array.Binary:
		e.addText(c.ValueOffsets(), c.ValueBytes())
	case *array.Dictionary:
		indices, end := resize(e.indices, c.Len()), int32(0)
		for row, index := range c.Indices().(*array.Int32).Int32Values() {
			indices[end] = index
			end += e.definitions[row] // without a branch, which would often be mispredicted
		}
		e.indices = indices[:end]
	case *array.Boolean:
		bits := resize(e.indices, c.Len())
		e.unpackBits(bits, c.Data().Buffers()[1].Bytes(), c.Data().Offset())
		plain, end := resize(e.plain, c.Len()), int32(0)
		for row, level := range e.definitions {
			plain[end] = byte(bits[row])
			end += level
		}
		e.plain, e.indices = plain[:end], bits[:0]
	default:
		e.addFixed(column.Data())
	}
}

func (e *encoder) addFixed(data arrow.ArrayData) {
	width, start := e.leaf.width, len(e.plain)
	for row := 0; row < len(e.definitions); row++ {
		from := row
		for row < len(e.definitions) && e.definitions[row] == 1 {
			row++
		}
		if row > from {
			e.plain = append(e.plain, data.Buffers()[1].Bytes()[(data.Offset()+from)*width:(data.Offset()+row)*width]...)
		}
	}
	if data.DataType().ID() == arrow.DECIMAL128 { // which Parquet has big-endian
		for value := range slices.Chunk(e.plain[start:], width) {
			slices.Reverse(value)
		}
	}
}

func (e *encoder) addText(offsets []int32, data []byte) {
	plain, end := resize(e.plain, 4*len(offsets)+len(data)), 0
	for row, level := range e.definitions {
		if level == 1 {
			value := data[offsets[row]-offsets[0] : offsets[row+1]-offsets[0]]
			binary.LittleEndian.PutUint32(plain[end:], uint32(len(value)))
			move(plain[end+4:], value)
			end += 4 + len(value)
		}
	}
	e.plain = plain[:end]
}

// seal makes a data page of the indices, if there are any, and else of the plain values.
func (e *encoder) seal() sealedPage {
	e.body = appendLevels(e.body[:0], e.repetitions, e.leaf.maxRepetition)
	e.body = appendLevels(e.body, e.definitions, e.leaf.maxDefinition)
	encoding := format.Plain
	switch {
	case len(e.indices) > 0:
		var all int32 = 1
		for _, index := range e.indices {
			all |= index
		}
		encoding, e.body = format.RLEDictionary, appendHybrid(append(e.body, byte(widthOf(all))), e.indices, widthOf(all))
	case e.leaf.physical == format.Boolean:
		e.body = appendBits(e.body, e.plain)
	default:
		e.body = append(e.body, e.plain...)
	}
	e.packed = packSnappy(e.packed, e.body)
	return e.finishData(encoding, len(e.body))
}

// sealAlike makes a page of a whole column. It compresses text with [packAlike].
func (e *encoder) sealAlike(column arrow.Array) sealedPage {
	text, ok := column.(*array.String)
	if !ok {
		e.addArray(column)
		return e.seal()
	}
	e.addLevels(column)
	e.body = appendLevels(e.body[:0], e.definitions, e.leaf.maxDefinition)
	packed, size := packAlike(e.packed, e.body, e.definitions, text.ValueOffsets(), text.ValueBytes())
	e.packed = packed
	return e.finishData(format.Plain, size)
}

func (e *encoder) finishData(encoding format.Encoding, unpackedSize int) sealedPage {
	return e.finish(format.DataPage, unpackedSize, structOf(pageV1, i32(headerValues, len(e.definitions)), i32(v1Encoding, encoding),
		i32(v1DefinitionCoding, format.RLE), i32(v1RepetitionCoding, format.RLE)))
}

func (e *encoder) sealDictionary() sealedPage {
	e.body = append(e.body[:0], e.plain...)
	e.packed = packSnappy(e.packed, e.body)
	sealed := e.finish(format.DictionaryPage, len(e.body), structOf(pageDictionary, i32(headerValues, len(e.definitions)), i32(v1Encoding, format.Plain)))
	sealed.values = 0
	return sealed
}

func appendLevels(body []byte, levels []int32, largest int32) []byte {
	if largest == 0 {
		return body
	}
	start := len(body)
	body = appendHybrid(append(body, 0, 0, 0, 0), levels, widthOf(largest))
	binary.LittleEndian.PutUint32(body[start:], uint32(len(body)-start-4))
	return body
}

func (e *encoder) finish(kind format.PageType, unpackedSize int, details *node) sealedPage {
	header := structOf(0, i32(pageType, kind), i32(pageUnpacked, unpackedSize), i32(pagePackedSize, len(e.packed)),
		i32(pageCRC, int32(crc32.ChecksumIEEE(e.packed))), details).appendTo(nil)
	sealed := sealedPage{header, e.packed, len(header) + unpackedSize, len(e.definitions), e.nulls}
	e.repetitions, e.definitions, e.indices, e.plain, e.nulls = e.repetitions[:0], e.definitions[:0], e.indices[:0], e.plain[:0], 0
	return sealed
}
