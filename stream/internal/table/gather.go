package table

import (
	"encoding/binary"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"

	"sluice/rules/cell"
)

// A Gatherer copies rows into runs of a good size, without dictionaries. A column
// must have its field's type or one that [Stored] maps to it, unless the field is text.
type Gatherer struct {
	Fields []arrow.Field
	Limits Limits
	Full   func(columns []arrow.Array) error

	builders    []TextBuilder
	rows, bytes int
}

// Stored returns the type in which a stored file holds a column. What Parquet lacks becomes text, and a nested column JSON text.
func Stored(kind arrow.DataType) arrow.DataType {
	switch k := kind.(type) {
	case *arrow.DictionaryType:
		return Stored(k.ValueType)
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Uint8Type, *arrow.Uint16Type:
		return arrow.PrimitiveTypes.Int32
	case *arrow.Date64Type:
		return arrow.FixedWidthTypes.Date32
	case *arrow.TimestampType:
		stored := &arrow.TimestampType{Unit: max(k.Unit, arrow.Millisecond)}
		if k.TimeZone != "" {
			stored.TimeZone = "UTC"
		}
		return stored
	case *arrow.Time32Type:
		return arrow.FixedWidthTypes.Time32ms
	case *arrow.LargeBinaryType, *arrow.BinaryViewType:
		return arrow.BinaryTypes.Binary
	case *arrow.BooleanType, *arrow.Int32Type, *arrow.Int64Type, *arrow.Uint32Type, *arrow.Uint64Type, *arrow.Float16Type, *arrow.Float32Type, *arrow.Float64Type,
		*arrow.Date32Type, *arrow.Time64Type, *arrow.Decimal128Type, *arrow.BinaryType, *arrow.FixedSizeBinaryType:
		return kind
	}
	return arrow.BinaryTypes.String
}

// WriteRows implements [Writer].
func (g *Gatherer) WriteRows(columns []arrow.Array, keep []bool) error {
	if g.builders == nil {
		g.builders = make([]TextBuilder, len(g.Fields))
	}
	values := make([]valueReader, len(columns))
	for i, column := range columns {
		values[i] = readValues(column, g.Fields[i].Type)
	}
	for row := range columns[0].Len() {
		if keep != nil && !keep[row] {
			continue
		}
		for i, read := range values {
			value, null := read(row)
			if int64(len(value)) > g.Limits.CellBytes {
				return g.Limits.CheckCell(len(value))
			}
			g.builders[i].Append(value, null)
			g.bytes += len(value) + 4
		}
		if err := g.endRow(); err != nil {
			return err
		}
	}
	return nil
}

// AddRow adds one row. Each value is the bytes of its field's type, with one byte for a boolean, or nil for a null.
func (g *Gatherer) AddRow(values [][]byte) error {
	if g.builders == nil {
		g.builders = make([]TextBuilder, len(g.Fields))
	}
	for i, value := range values {
		g.builders[i].Append(value, value == nil)
		g.bytes += len(value) + 4
	}
	return g.endRow()
}

func (g *Gatherer) endRow() error {
	g.rows++
	if g.rows == RunRows || g.bytes >= RunBytes {
		return g.Flush()
	}
	return nil
}

// Flush passes the remaining rows to Full. More rows may be added afterwards.
func (g *Gatherer) Flush() error {
	if g.rows == 0 {
		return nil
	}
	columns := make([]arrow.Array, len(g.builders))
	for i := range columns {
		columns[i] = retype(g.builders[i].Take().(*array.String), g.Fields[i].Type)
	}
	g.rows, g.bytes = 0, 0
	return g.Full(columns)
}

// retype converts a column of raw bytes, which are empty for a null, to kind.
func retype(values *array.String, kind arrow.DataType) arrow.Array {
	rows, data := values.Len(), values.ValueBytes()
	fixed, isFixed := kind.(arrow.FixedWidthDataType)
	switch {
	case !isFixed:
		return array.MakeFromData(array.NewData(kind, rows, values.Data().Buffers(), nil, values.NullN(), 0))
	case kind.ID() == arrow.BOOL:
		data = make([]byte, bitutil.BytesForBits(int64(rows)))
		for row := range rows {
			bitutil.SetBitTo(data, row, values.Value(row) == "\x01")
		}
	case values.NullN() > 0:
		data = make([]byte, rows*fixed.Bytes())
		for row := range rows {
			copy(data[row*fixed.Bytes():], values.Value(row))
		}
	}
	return array.MakeFromData(NewData(kind, rows, values.NullN(), values.NullBitmapBytes(), data))
}

// A valueReader's bytes are valid until its next call.
type valueReader func(row int) (value []byte, null bool)

func readValues(column arrow.Array, as arrow.DataType) valueReader {
	if encoded, ok := column.(*array.Dictionary); ok {
		read := readValues(encoded.Dictionary(), as)
		return func(row int) ([]byte, bool) {
			if encoded.IsNull(row) {
				return nil, true
			}
			return read(encoded.GetValueIndex(row))
		}
	}
	value, allNull := presentValues(column, as), column.DataType().ID() == arrow.NULL
	return func(row int) ([]byte, bool) {
		if allNull || column.IsNull(row) {
			return nil, true
		}
		return value(row), false
	}
}

func presentValues(column arrow.Array, as arrow.DataType) func(row int) []byte {
	var scratch []byte
	if texts, ok := column.(interface{ Value(int) string }); ok {
		return func(row int) []byte {
			text := texts.Value(row)
			return unsafe.Slice(unsafe.StringData(text), len(text))
		}
	} else if as.ID() == arrow.STRING {
		format := Format(column)
		return func(row int) []byte { scratch = format(scratch[:0], row); return scratch }
	} else if binaries, ok := column.(interface{ Value(int) []byte }); ok {
		return binaries.Value
	}
	whole, width := wholeNumbers(column), as.(arrow.FixedWidthDataType).Bytes()
	if whole == nil {
		return func(row int) []byte {
			return column.Data().Buffers()[1].Bytes()[(column.Data().Offset()+row)*width:][:width]
		}
	}
	return func(row int) []byte {
		scratch = binary.LittleEndian.AppendUint64(scratch[:0], uint64(whole(row)))
		return scratch[:width]
	}
}

// wholeNumbers returns nil for a column whose bytes are stored as they are.
func wholeNumbers(column arrow.Array) func(row int) int64 {
	switch c := column.(type) {
	case *array.Boolean:
		return func(row int) int64 {
			return int64(c.Data().Buffers()[1].Bytes()[(c.Offset()+row)/8] >> ((c.Offset() + row) % 8) & 1)
		}
	case *array.Int8:
		return func(row int) int64 { return int64(c.Value(row)) }
	case *array.Int16:
		return func(row int) int64 { return int64(c.Value(row)) }
	case *array.Uint8:
		return func(row int) int64 { return int64(c.Value(row)) }
	case *array.Uint16:
		return func(row int) int64 { return int64(c.Value(row)) }
	case *array.Date64:
		return func(row int) int64 { return int64(cell.DayOf(c.Value(row).ToTime())) }
	case *array.Time32:
		if c.DataType().(*arrow.Time32Type).Unit == arrow.Second {
			return func(row int) int64 { return int64(c.Value(row)) * 1000 }
		}
	case *array.Timestamp:
		if c.DataType().(*arrow.TimestampType).Unit == arrow.Second {
			return func(row int) int64 { return int64(c.Value(row)) * 1000 }
		}
	}
	return nil
}
