package parquet

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/parquet-go/parquet-go/format"

	"sluice/stream/internal/table"
)

// arrayScratch turns the pages of flat columns into Arrow arrays. The arrays share memory with the scratch and the pages.
type arrayScratch struct {
	converted, spread []byte
	offsets           []int32
}

func (s *arrayScratch) array(l *leaf, p *page) arrow.Array {
	if p.dictionary == nil {
		return array.MakeFromData(s.plain(l, p))
	}
	kind := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: l.kind}
	indices := values{data: arrow.Int32Traits.CastToBytes(p.indices), width: 4}
	data := table.NewData(kind, p.size, p.size-p.present, p.valid, s.spreadFixed(p, indices))
	data.SetDictionary(p.dictionary.array())
	return array.NewDictionaryData(data)
}

func (s *arrayScratch) plain(l *leaf, p *page) arrow.ArrayData {
	v, valid, nulls := s.convert(l, p.values), p.valid, p.size-p.present
	if v.width == 0 {
		return table.NewData(l.kind, p.size, nulls, valid, arrow.Int32Traits.CastToBytes(s.spreadOffsets(p, v)), v.data)
	}
	data := s.spreadFixed(p, v)
	if l.physical == format.Boolean {
		s.converted = appendBits(s.converted[:0], data)
		data = s.converted
	}
	return table.NewData(l.kind, p.size, nulls, valid, data)
}

// appendBits packs bytes that are each 0 or 1.
func appendBits(bits, bytes []byte) []byte {
	for ; len(bytes) >= 8; bytes = bytes[8:] {
		bits = append(bits, byte(binary.LittleEndian.Uint64(bytes)*0x0102040810204080>>56))
	}
	if len(bytes) > 0 {
		var last [8]byte
		copy(last[:], bytes)
		return appendBits(bits, last[:])
	}
	return bits
}

// spreadFixed gives each null a slot, as Arrow wants.
func (s *arrayScratch) spreadFixed(p *page, v values) []byte {
	if p.present == p.size {
		return v.data
	}
	s.spread = resize(s.spread, p.size*v.width)
	next := v.data
	for row := 0; row < p.size; row++ { // a run of values, then a null
		from := row
		for row < p.size && p.definitions[row] == 1 {
			row++
		}
		next = next[copy(s.spread[from*v.width:row*v.width], next):]
		clear(s.spread[row*v.width : min(row+1, p.size)*v.width])
	}
	return s.spread
}

func (s *arrayScratch) spreadOffsets(p *page, v values) []int32 {
	if p.present == p.size && p.size > 0 {
		return v.offsets
	}
	s.offsets = resize(s.offsets, p.size+1)
	if p.present == 0 {
		clear(s.offsets)
		return s.offsets
	}
	s.offsets[0] = 0
	var seen int32
	for row, level := range p.definitions {
		seen += level
		s.offsets[row+1] = v.offsets[seen]
	}
	return s.offsets
}

// convert handles the types that Arrow lays out differently.
func (s *arrayScratch) convert(l *leaf, v values) values {
	out := values{data: s.converted[:0]}
	switch {
	case l.kind.ID() == arrow.DECIMAL128:
		out.width = arrow.Decimal128SizeBytes
		for i := range v.len() {
			out.data = appendDecimal128(out.data, v.at(i), l.physical)
		}
	case l.physical == format.Int96:
		out.width = 8
		for i := range v.len() {
			out.data = binary.LittleEndian.AppendUint64(out.data, uint64(int96Micros(v.at(i))))
		}
	case l.kind.ID() == arrow.STRING && l.width > 0:
		out.offsets = []int32{0}
		for i := range v.len() {
			id := v.at(i)
			out.data = fmt.Appendf(out.data, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
			out.offsets = append(out.offsets, int32(len(out.data)))
		}
	default:
		return v
	}
	s.converted = out.data
	return out
}

// appendDecimal128 widens an integer, which is little-endian, or a byte array, which is big-endian.
func appendDecimal128(out, value []byte, physical format.Type) []byte {
	var sign byte
	for i := range arrow.Decimal128SizeBytes {
		b := sign
		if i < len(value) {
			b = value[len(value)-1-i]
			if physical == format.Int32 || physical == format.Int64 {
				b = value[i]
			}
			sign = byte(int8(b) >> 7)
		}
		out = append(out, b)
	}
	return out
}

func int96Micros(value []byte) int64 {
	const julianEpoch, microsPerDay = 2440588, 86400e6
	nanos, day := int64(binary.LittleEndian.Uint64(value)), int64(int32(binary.LittleEndian.Uint32(value[8:])))
	return (day-julianEpoch)*microsPerDay + nanos/1000
}
