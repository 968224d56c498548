package cells

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/sinks/internal/target"
)

// TypeOf returns a column type that holds every value of kind. kind is nil for a column that cannot be read.
func TypeOf(kind arrow.DataType) target.Type {
	switch k := kind.(type) {
	case *arrow.StringType, *arrow.Time32Type, *arrow.Time64Type:
		return target.Type{Kind: target.Text}
	case *arrow.BinaryType, *arrow.FixedSizeBinaryType:
		return target.Type{Kind: target.Binary}
	case *arrow.BooleanType:
		return target.Type{Kind: target.Boolean}
	case *arrow.Int32Type:
		return target.Type{Kind: target.Integer, Bits: 32}
	case *arrow.Int64Type, *arrow.Uint32Type:
		return target.Type{Kind: target.Integer, Bits: 64}
	case *arrow.Uint64Type:
		return target.Type{Kind: target.Decimal, Precision: 20}
	case *arrow.Decimal128Type:
		return target.Type{Kind: target.Decimal, Precision: int(k.Precision), Scale: int(k.Scale)}
	case *arrow.Float16Type, *arrow.Float32Type:
		return target.Type{Kind: target.Float, Bits: 32}
	case *arrow.Float64Type:
		return target.Type{Kind: target.Float, Bits: 64}
	case *arrow.Date32Type:
		return target.Type{Kind: target.Date}
	case *arrow.TimestampType:
		if k.TimeZone == "" {
			return target.Type{Kind: target.Timestamp, Scale: 3 * int(k.Unit)}
		}
		return target.Type{Kind: target.Instant, Scale: 3 * int(k.Unit)}
	}
	return target.Type{}
}

// A Reader returns one row's cell, of the kind that [TypeOf] gives. Its text is valid as long as the array.
type Reader func(row int) target.Cell

// Read returns the reader of a column.
func Read(column arrow.Array) Reader {
	read := readValues(column)
	if column.NullN() == 0 {
		return read
	}
	return func(row int) target.Cell {
		if column.IsNull(row) {
			return target.Cell{Null: true}
		}
		return read(row)
	}
}

func readValues(column arrow.Array) Reader {
	switch c := column.(type) {
	case *array.Dictionary:
		read := Read(c.Dictionary())
		return func(row int) target.Cell { return read(c.GetValueIndex(row)) }
	case *array.String:
		return func(row int) target.Cell { return target.Cell{Text: c.Value(row)} }
	case interface{ Value(int) []byte }:
		return func(row int) target.Cell { return target.Cell{Text: string(c.Value(row))} }
	case *array.Boolean:
		return func(row int) target.Cell { return flag(c.Value(row)) }
	case *array.Int32:
		return integers(c.Int32Values())
	case *array.Uint32:
		return integers(c.Uint32Values())
	case *array.Int64:
		return integers(c.Int64Values())
	case *array.Uint64:
		return func(row int) target.Cell { return target.Cell{Text: strconv.FormatUint(c.Value(row), 10)} }
	case *array.Decimal128:
		scale := int(c.DataType().(arrow.DecimalType).GetScale())
		return func(row int) target.Cell { return target.Cell{Text: withPoint(c.Value(row).BigInt().String(), scale)} }
	case *array.Float16:
		return func(row int) target.Cell { return target.FloatCell(float64(c.Value(row).Float32())) }
	case *array.Float32:
		return func(row int) target.Cell { return target.FloatCell(float64(c.Value(row))) }
	case *array.Float64:
		return func(row int) target.Cell { return target.FloatCell(c.Value(row)) }
	case *array.Date32:
		return func(row int) target.Cell { return target.Cell{Int: int64(c.Value(row)) * secondsPerDay} }
	case *array.Timestamp:
		unit := c.DataType().(*arrow.TimestampType).Unit
		return func(row int) target.Cell { return target.TimeCell(c.Value(row).ToTime(unit)) }
	}
	return func(row int) target.Cell { return target.Cell{Text: column.ValueStr(row)} }
}

func integers[T int32 | uint32 | int64](values []T) Reader {
	return func(row int) target.Cell { return target.Cell{Int: int64(values[row])} }
}

func flag(set bool) target.Cell {
	if set {
		return target.Cell{Int: 1}
	}
	return target.Cell{}
}

func withPoint(unscaled string, scale int) string {
	if scale == 0 {
		return unscaled
	}
	digits := strings.TrimPrefix(unscaled, "-")
	sign := unscaled[:len(unscaled)-len(digits)]
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}

// Readable returns the type that a column gets in a file. A type without an exact Arrow equivalent becomes text.
func Readable(t target.Type) target.Type {
	switch {
	case t.Kind <= target.Text, t.Kind == target.Decimal && (t.Precision == 0 || t.Precision > 38):
		return target.Type{Kind: target.Text}
	case t.Kind == target.Integer:
		t.Bits = max(t.Bits, 32)
	case t.Kind == target.Timestamp, t.Kind == target.Instant:
		t.Scale = max((t.Scale+2)/3*3, 3)
	}
	return t
}

// ArrowOf is the reverse of [TypeOf], for a type from [Readable].
func ArrowOf(t target.Type) arrow.DataType {
	switch {
	case t.Kind == target.Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case t.Kind == target.Timestamp:
		return &arrow.TimestampType{Unit: arrow.TimeUnit(t.Scale / 3)}
	case t.Kind == target.Instant:
		return &arrow.TimestampType{Unit: arrow.TimeUnit(t.Scale / 3), TimeZone: "UTC"}
	case t.Kind == target.Integer && t.Bits == 32:
		return arrow.PrimitiveTypes.Int32
	case t.Kind == target.Float && t.Bits == 32:
		return arrow.PrimitiveTypes.Float32
	}
	return map[target.Kind]arrow.DataType{
		target.Text: arrow.BinaryTypes.String, target.Binary: arrow.BinaryTypes.Binary, target.Integer: arrow.PrimitiveTypes.Int64,
		target.Float: arrow.PrimitiveTypes.Float64, target.Boolean: arrow.FixedWidthTypes.Boolean, target.Date: arrow.FixedWidthTypes.Date32,
	}[t.Kind]
}

// Repeat returns a column with the same text in every row.
func Repeat(text string, rows int) arrow.Array {
	ends := make([]int32, rows+1)
	for row := range ends {
		ends[row] = int32(row * len(text))
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(ends)), memory.NewBufferBytes(bytes.Repeat([]byte(text), rows))}
	return array.MakeFromData(array.NewData(arrow.BinaryTypes.String, rows, buffers, nil, 0, 0))
}
