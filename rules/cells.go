package rules

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"sluice/rules/cell"
)

// A cellKernel maps the text of each cell of a column to a value. Nulls map to
// the zero value, and a numeric cell's text is its whole digits.
type cellKernel[T any] struct {
	judge func(cell []byte) T
	// fewValues caches judge's results. Set it if cells repeat, and judge is slow or allocates.
	fewValues bool
	// exact gives judge a numeric cell's full text.
	exact bool
	// direct judges a typed column without converting it to text, and reports whether it could. It may be nil.
	direct func(column arrow.Array, out []T) bool

	// The pieces of a column share a dictionary, which is judged only once.
	mu         sync.Mutex
	dictionary arrow.ArrayData
	judged     []T
}

// maxMemoized bounds the cache, in case a column has more distinct values than expected.
const maxMemoized = 1 << 14

// fill judges a piece of a column into byRow, from firstRow on. It does nothing if either is nil.
func (k *cellKernel[T]) fill(byRow []T, firstRow int, piece arrow.Array) error {
	if byRow == nil || piece == nil {
		return nil
	}
	return k.run(piece, byRow[firstRow:firstRow+piece.Len()])
}

// run fills out, which is zeroed and as long as column. It is safe for concurrent use.
func (k *cellKernel[T]) run(column arrow.Array, out []T) error {
	if encoded, ok := column.(*array.Dictionary); ok {
		return k.runDictionary(encoded, out)
	}
	if k.direct != nil && k.direct(column, out) {
		return nil
	}
	judge := k.judge
	if k.fewValues {
		judge = memoized(judge)
	}
	if text, ok := column.(*array.String); ok {
		runText(text, out, judge)
		return nil
	}
	appendCell, err := exactText(column), error(nil)
	if !k.exact {
		appendCell, err = cellText(column)
	}
	if err != nil || column.NullN() == len(out) {
		return err
	}
	text := make([]byte, 0, scratchSize)
	for i := range out {
		if column.IsValid(i) {
			text = appendCell(text[:0], i)
			out[i] = judge(text)
		}
	}
	return nil
}

func runText[T any](column *array.String, out []T, judge func([]byte) T) {
	if column.NullN() == len(out) {
		return
	}
	offsets, data, valid := column.ValueOffsets(), column.ValueBytes(), validity(column)
	for i := range out {
		if valid.has(i) {
			out[i] = judge(data[offsets[i]-offsets[0] : offsets[i+1]-offsets[0]])
		}
	}
}

func (k *cellKernel[T]) runDictionary(column *array.Dictionary, out []T) error {
	judged, err := k.judgeDictionary(column)
	if err != nil {
		return err
	}
	valid := validity(column)
	if indices, ok := column.Indices().(*array.Int32); ok && valid.bits == nil {
		for i, index := range indices.Int32Values() {
			out[i] = judged[index]
		}
		return nil
	} else if ok {
		for i, index := range indices.Int32Values() {
			if valid.has(i) {
				out[i] = judged[index]
			}
		}
		return nil
	}
	for i := range out {
		if valid.has(i) {
			out[i] = judged[column.GetValueIndex(i)]
		}
	}
	return nil
}

func (k *cellKernel[T]) judgeDictionary(column *array.Dictionary) ([]T, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if dictionary := column.Data().Dictionary(); dictionary != k.dictionary {
		judged := make([]T, dictionary.Len())
		plain := cellKernel[T]{judge: k.judge, exact: k.exact, direct: k.direct}
		if err := plain.run(column.Dictionary(), judged); err != nil {
			return nil, err
		}
		k.dictionary, k.judged = dictionary, judged
	}
	return k.judged, nil
}

func memoized[T any](judge func([]byte) T) func([]byte) T {
	seen := map[string]T{}
	return func(cell []byte) T {
		value, ok := seen[string(cell)]
		if !ok {
			value = judge(cell)
			if len(seen) < maxMemoized {
				seen[string(cell)] = value
			}
		}
		return value
	}
}

// nullMask is Array.IsValid without the call through an interface.
type nullMask struct {
	bits   []byte
	offset int
}

func validity(column arrow.Array) nullMask {
	if column.NullN() == 0 {
		return nullMask{}
	}
	return nullMask{column.NullBitmapBytes(), column.Data().Offset()}
}

func (m nullMask) has(i int) bool {
	return m.bits == nil || m.bits[uint(m.offset+i)/8]>>(uint(m.offset+i)%8)&1 != 0
}

// exactText treats NaN as empty, which is what it means in pandas.
func exactText(column arrow.Array) cell.Formatter {
	format := cell.Format(column)
	if !arrow.IsFloating(column.DataType().ID()) {
		return format
	}
	return func(text []byte, row int) []byte { return bytes.TrimSuffix(format(text, row), []byte("NaN")) }
}

func cellText(column arrow.Array) (cell.Formatter, error) {
	switch c := column.(type) {
	case *array.Null:
		return func(text []byte, _ int) []byte { return text }, nil
	case interface{ Value(int) string }:
		return func(text []byte, row int) []byte { return append(text, c.Value(row)...) }, nil
	case interface{ Value(int) []byte }:
		return func(text []byte, row int) []byte { return append(text, c.Value(row)...) }, nil
	case *array.Int32:
		return signedText(c.Int32Values()), nil
	case *array.Int64:
		return signedText(c.Int64Values()), nil
	case *array.Uint32:
		return signedText(c.Uint32Values()), nil
	case *array.Uint64:
		return func(text []byte, row int) []byte { return strconv.AppendUint(text, c.Value(row), 10) }, nil
	case *array.Float64:
		return func(text []byte, row int) []byte { return appendWhole(text, c.Value(row)) }, nil
	case *array.Decimal128:
		return decimalText(c), nil
	}
	// A 32-bit float is refused, because its rounding turns a number into somebody else's.
	return nil, fmt.Errorf("it holds %s values: export it as text, whole numbers or decimals", column.DataType())
}

func signedText[T int32 | int64 | uint32](values []T) cell.Formatter {
	return func(text []byte, row int) []byte { return strconv.AppendInt(text, int64(values[row]), 10) }
}

func appendWhole(text []byte, value float64) []byte {
	if math.IsNaN(value) { // how pandas writes an empty cell
		return text
	}
	return strconv.AppendFloat(text, math.Trunc(value), 'f', -1, 64)
}

func decimalText(column *array.Decimal128) cell.Formatter {
	scale := int(column.DataType().(arrow.DecimalType).GetScale())
	return func(text []byte, row int) []byte {
		if value := column.Value(row).Abs(); value.HighBits() == 0 {
			text = strconv.AppendUint(text, value.LowBits(), 10)
		} else {
			text = appendWide(text, uint64(value.HighBits()), value.LowBits())
		}
		return text[:max(0, len(text)-scale)]
	}
}

// appendWide appends a number of more than 64 bits and fewer than 39 digits.
func appendWide(text []byte, high, low uint64) []byte {
	const half = 1e19
	front, back := bits.Div64(high%half, low, half)
	text = strconv.AppendUint(text, front, 10)
	for unit := uint64(half / 10); unit > 0; unit /= 10 {
		text = append(text, byte('0'+back/unit%10))
	}
	return text
}
