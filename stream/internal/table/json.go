package table

import (
	"bytes"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/go-faster/jx"

	"sluice/rules/cell"
	"sluice/stream/internal/fault"
)

// IsNested reports whether kind is a list, a struct or a map.
func IsNested(kind arrow.DataType) bool {
	_, isList := kind.(arrow.ListLikeType)
	return isList || kind.ID() == arrow.STRUCT
}

// JSON returns a formatter that writes each cell as a JSON value. Decimals are strings, so that no reader rounds them.
// Times are in RFC 3339, binary is written as in text formats, and a map is an object.
func JSON(column arrow.Array) cell.Formatter {
	format := jsonValues(column)
	if column.NullN() == 0 {
		return format
	}
	return func(text []byte, row int) []byte {
		if column.DataType().ID() == arrow.NULL || column.IsNull(row) {
			return append(text, "null"...)
		}
		return format(text, row)
	}
}

func jsonValues(column arrow.Array) cell.Formatter {
	switch c := column.(type) {
	case array.ExtensionArray:
		return JSON(c.Storage())
	case *array.Dictionary:
		format := JSON(c.Dictionary())
		return func(text []byte, row int) []byte { return format(text, c.GetValueIndex(row)) }
	case *array.Struct:
		return jsonObjects(c)
	case *array.Map:
		key, item := jsonStrings(c.Keys()), JSON(c.Items())
		return jsonItems(c, "{}", func(text []byte, at int) []byte { return item(append(key(text, at), ':'), at) })
	case array.ListLike:
		return jsonItems(c, "[]", JSON(c.ListValues()))
	}
	switch kind := column.DataType().ID(); {
	case kind == arrow.BOOL, arrow.IsInteger(kind):
		return cell.Format(column)
	case arrow.IsFloating(kind):
		plain, quoted := cell.Format(column), jsonStrings(column)
		return func(text []byte, row int) []byte {
			// JSON has no NaN or Inf, and a reader would fill in the digits that a large 32-bit float lacks.
			with := plain(text, row)
			if number := with[len(text):]; bytes.ContainsAny(number, "NI") || kind == arrow.FLOAT32 && bytes.Contains(number, []byte("e+")) {
				return quoted(text, row)
			}
			return with
		}
	}
	return jsonStrings(column)
}

func jsonStrings(column arrow.Array) cell.Formatter {
	format, isTime := Format(column), column.DataType().ID() == arrow.TIMESTAMP
	var plain []byte
	return func(text []byte, row int) []byte {
		plain = format(plain[:0], row)
		if isTime {
			plain = bytes.Replace(plain, []byte(" "), []byte("T"), 1)
		}
		return AppendJSONString(text, plain)
	}
}

// AppendJSONString appends value in quotes.
func AppendJSONString(text, value []byte) []byte {
	w := jx.Writer{Buf: text}
	w.ByteStr(value)
	return w.Buf
}

func jsonObjects(column *array.Struct) cell.Formatter {
	var keys [][]byte
	var formats []cell.Formatter
	for i, field := range column.DataType().(*arrow.StructType).Fields() {
		keys, formats = append(keys, append(AppendJSONString(nil, []byte(field.Name)), ':')), append(formats, JSON(column.Field(i)))
	}
	return func(text []byte, row int) []byte {
		text = append(text, '{')
		for i, format := range formats {
			if i > 0 {
				text = append(text, ',')
			}
			text = format(append(text, keys[i]...), row)
		}
		return append(text, '}')
	}
}

func jsonItems(column array.ListLike, brackets string, item cell.Formatter) cell.Formatter {
	return func(text []byte, row int) []byte {
		text = append(text, brackets[0])
		start, end := column.ValueOffsets(row)
		for at := start; at < end; at++ {
			if at > start {
				text = append(text, ',')
			}
			text = item(text, int(at))
		}
		return append(text, brackets[1])
	}
}

// Format is [cell.Format] for any column. It writes a nested one as JSON.
func Format(column arrow.Array) cell.Formatter {
	if IsNested(column.DataType()) {
		return JSON(column)
	}
	return cell.Format(column)
}

// AppendJSON adds each cell of a nested column as JSON text. A null stays null.
func (b *TextBuilder) AppendJSON(column arrow.Array) error {
	const most = 1 << 30 // the offsets have 32 bits
	format := JSON(column)
	var text []byte
	for row := range column.Len() {
		text = format(text[:0], row)
		if len(b.text)+len(text) > most {
			return fault.Code("block_too_large").Refusef("%d of its rows have more than %d bytes as JSON: write Parquet, or leave the column out", row+1, most)
		}
		b.Append(text, column.IsNull(row))
	}
	return nil
}
