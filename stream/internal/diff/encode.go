package diff

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/maphash"
	"math"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"sluice/rules/cell"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// A record is its row's number, the sizes of its key and of all of it, each in four
// bytes, and then its cells. A cell is its size plus one, or zero for a null, and its bytes.
const recordHeader = 12

// SameType reports whether a column's values can be compared as they are stored. Otherwise their texts are.
func SameType(sides [2]Side, column int) bool {
	return arrow.TypeEqual(sides[Old].File.Columns[sides[Old].Columns[column]].Type, sides[New].File.Columns[sides[New].Columns[column]].Type)
}

// A view is a column's bytes, without a call for each cell.
type view struct {
	valid   []byte // nil without nulls
	offset  int    // into valid
	indices []int32
	data    []byte
	ends    []int32 // nil for values of one width
	width   int
}

func viewOf(column arrow.Array) (v view) {
	if column.NullN() > 0 {
		v.valid, v.offset = column.NullBitmapBytes(), column.Data().Offset()
	}
	if encoded, ok := column.(*array.Dictionary); ok {
		v.indices, column = encoded.Indices().(*array.Int32).Int32Values(), encoded.Dictionary()
	}
	if column.Len() == 0 { // a dictionary for nulls alone
		return v
	}
	data := column.Data()
	if fixed, ok := data.DataType().(arrow.FixedWidthDataType); ok {
		v.width = fixed.Bytes()
		v.data = data.Buffers()[1].Bytes()[data.Offset()*v.width:]
	} else {
		v.ends, v.data = arrow.Int32Traits.CastFromBytes(data.Buffers()[1].Bytes())[data.Offset():], data.Buffers()[2].Bytes()
	}
	return v
}

type encoder struct {
	*job
	spill  *spill
	texts  []table.TextBuilder
	record []byte
}

func (e *encoder) encode(ctx context.Context, side int, piece parquet.Piece) error {
	e.texts = append(e.texts, make([]table.TextBuilder, len(e.asText)-len(e.texts))...)
	if err := e.spill.turnTo(side); err != nil {
		return err
	}
	views, first := make([]view, len(e.asText)), piece.First
	return piece.Scan(ctx, e.sides[side].Columns, func(columns []arrow.Array) error {
		for i, column := range columns {
			if e.asText[i] || needsText(column) {
				column = spell(&e.texts[i], column)
			}
			views[i] = viewOf(column)
		}
		floats := floatColumns(columns, e.asText)
		for row := range columns[0].Len() {
			record, null := appendCells(append(e.record[:0], make([]byte, recordHeader)...), views[:e.keys], floats, row)
			if null {
				return BadKey{side, []int{first + row}}
			}
			keyEnd := len(record)
			record, _ = appendCells(record, views[e.keys:], floats[e.keys:], row)
			binary.LittleEndian.PutUint32(record, uint32(first+row))
			binary.LittleEndian.PutUint32(record[4:], uint32(keyEnd))
			binary.LittleEndian.PutUint32(record[8:], uint32(len(record)))
			e.record = record
			if err := e.spill.add(int(maphash.Bytes(e.seed, record[recordHeader:keyEnd])>>32*uint64(e.buckets)>>32), record); err != nil {
				return err
			}
		}
		first += columns[0].Len()
		return nil
	})
}

func valueType(column arrow.Array) arrow.Type {
	if encoded, ok := column.DataType().(*arrow.DictionaryType); ok {
		return encoded.ValueType.ID()
	}
	return column.DataType().ID()
}

// needsText is for the types that have no bytes of their own, or several for one value.
func needsText(column arrow.Array) bool {
	kind := valueType(column)
	return kind == arrow.BOOL || kind == arrow.FLOAT16 || kind == arrow.FLOAT32
}

func floatColumns(columns []arrow.Array, asText []bool) []bool {
	floats := make([]bool, len(columns))
	for i, column := range columns {
		floats[i] = !asText[i] && valueType(column) == arrow.FLOAT64
	}
	return floats
}

// spell leaves out the zeros that a decimal's scale adds.
func spell(into *table.TextBuilder, column arrow.Array) arrow.Array {
	format, decimal := cell.Format(column), valueType(column) == arrow.DECIMAL128
	var text []byte
	for row := range column.Len() {
		if text = format(text[:0], row); decimal && bytes.IndexByte(text, '.') >= 0 {
			text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
		}
		into.Append(text, column.IsNull(row))
	}
	return into.Take()
}

// appendCells also reports whether one is null.
func appendCells(record []byte, views []view, floats []bool, row int) (_ []byte, null bool) {
	for i := range views {
		v, at := &views[i], row
		if v.valid != nil && v.valid[(v.offset+row)>>3]>>((v.offset+row)&7)&1 == 0 {
			record, null = append(record, 0), true
			continue
		} else if v.indices != nil {
			at = int(v.indices[row])
		}
		switch {
		case v.ends != nil:
			value := v.data[v.ends[at]:v.ends[at+1]]
			record = append(binary.AppendUvarint(record, uint64(len(value)+1)), value...)
		case v.width == 8:
			word := binary.LittleEndian.Uint64(v.data[at*8:])
			if floats[i] && math.IsNaN(math.Float64frombits(word)) { // programs differ in which one they write
				word = math.MaxUint64
			}
			record = binary.LittleEndian.AppendUint64(append(record, 1), word)
		default:
			record = append(append(record, 1), v.data[at*v.width:][:v.width]...)
		}
	}
	return record, null
}
