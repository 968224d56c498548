package cell

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
)

// A Formatter appends the text of one row's cell. For a null it appends nothing.
type Formatter func(text []byte, row int) []byte

// Format returns the formatter of a flat column. Its text loses nothing of a value.
func Format(column arrow.Array) Formatter {
	format := formatValues(column)
	if column.NullN() == 0 {
		return format
	}
	return func(text []byte, row int) []byte {
		if column.IsNull(row) {
			return text
		}
		return format(text, row)
	}
}

func formatValues(column arrow.Array) Formatter {
	switch c := column.(type) {
	case *array.String:
		return func(text []byte, row int) []byte { return append(text, c.Value(row)...) }
	case *array.Dictionary:
		format := Format(c.Dictionary())
		return func(text []byte, row int) []byte { return format(text, c.GetValueIndex(row)) }
	case interface{ Value(int) []byte }:
		return func(text []byte, row int) []byte { return appendBinary(text, c.Value(row)) }
	case *array.Int32:
		return func(text []byte, row int) []byte { return strconv.AppendInt(text, int64(c.Value(row)), 10) }
	case *array.Int64:
		return func(text []byte, row int) []byte { return strconv.AppendInt(text, c.Value(row), 10) }
	case *array.Date32:
		return func(text []byte, row int) []byte { return c.Value(row).ToTime().AppendFormat(text, time.DateOnly) }
	case *array.Float32:
		return func(text []byte, row int) []byte { return appendFloat(text, float64(c.Value(row)), 32) }
	case *array.Float64:
		return func(text []byte, row int) []byte { return appendFloat(text, c.Value(row), 64) }
	case *array.Decimal128:
		scale := int(c.DataType().(arrow.DecimalType).GetScale())
		return func(text []byte, row int) []byte { return appendDecimal(text, c.Value(row).BigInt().String(), scale) }
	case *array.Timestamp:
		kind, layout := c.DataType().(*arrow.TimestampType), "2006-01-02 15:04:05.999999999"
		if kind.TimeZone != "" {
			layout += "Z"
		}
		return func(text []byte, row int) []byte { return c.Value(row).ToTime(kind.Unit).AppendFormat(text, layout) }
	}
	return func(text []byte, row int) []byte { return append(text, column.ValueStr(row)...) }
}

// appendBinary keeps valid UTF-8 as it is, because Hive and Impala store text as binary. Other bytes become hex.
func appendBinary(text, value []byte) []byte {
	if utf8.Valid(value) {
		return append(text, value...)
	}
	return hex.AppendEncode(append(text, `\x`...), value)
}

// appendFloat writes a phone number in a float column without an exponent. A large 32-bit float keeps
// its exponent, because rounding has turned it into somebody else's number.
func appendFloat(text []byte, value float64, bits int) []byte {
	if size := math.Abs(value); size >= 1e21 || size < 1e-6 || bits == 32 && size >= 1<<24 {
		return strconv.AppendFloat(text, value, 'g', -1, bits)
	}
	return strconv.AppendFloat(text, value, 'f', -1, bits)
}

func appendDecimal(text []byte, unscaled string, scale int) []byte {
	digits, negative := strings.CutPrefix(unscaled, "-")
	if negative {
		text = append(text, '-')
	}
	if scale == 0 {
		return append(text, digits...)
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	point := len(digits) - scale
	return append(append(append(text, digits[:point]...), '.'), digits[point:]...)
}
