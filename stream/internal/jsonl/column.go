package jsonl

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/stream/internal/table"
)

// Types has the types of the columns that are not text.
type Types map[string]columnType

type columnType struct {
	name string
	kind arrow.DataType // nil for text
}

// ParseTypes parses type names, given by column.
func ParseTypes(names map[string]string) (Types, error) {
	types := Types{}
	for column, name := range names {
		kind, known := map[string]arrow.DataType{
			"text": nil, "integer": arrow.PrimitiveTypes.Int64, "float": arrow.PrimitiveTypes.Float64, "boolean": arrow.FixedWidthTypes.Boolean,
			"date": arrow.FixedWidthTypes.Date32, "timestamp": &arrow.TimestampType{Unit: arrow.Microsecond}, "timestamptz": arrow.FixedWidthTypes.Timestamp_us,
		}[fold(name)]
		if size := regexp.MustCompile(`^decimal\((\d\d?), ?(\d\d?)\)$`).FindStringSubmatch(fold(name)); size != nil {
			precision, _ := strconv.Atoi(size[1])
			scale, _ := strconv.Atoi(size[2])
			kind, known = &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}, precision >= max(scale, 1) && precision <= 38
		}
		if !known {
			return nil, fmt.Errorf(`input.types has %q for %s: choose text, integer, float, boolean, date, timestamp, timestamptz, or "decimal(P,S)" in quotes`, name, column)
		}
		types[fold(column)] = columnType{name, kind}
	}
	return types, nil
}

type column struct {
	field    arrow.Field
	typeName string
	plainKey []byte
	rows     int // that have a cell
	text     table.TextBuilder
	typed    array.Builder // nil for text
}

func newColumn(name string, t columnType) *column {
	if t.kind == nil {
		return &column{field: arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true}}
	}
	return &column{field: arrow.Field{Name: name, Type: t.kind, Nullable: true}, typeName: t.name, typed: array.NewBuilder(memory.DefaultAllocator, t.kind)}
}

// holdsAmounts reports whether the column is declared as one whose 1.5E7 is a quantity, and not a rounded phone number.
func (c *column) holdsAmounts() bool {
	return c.field.Type.ID() == arrow.FLOAT64 || c.field.Type.ID() == arrow.DECIMAL128
}

func (c *column) set(row int, value []byte, null, keep bool) error {
	switch {
	case c.rows > row:
		return fmt.Errorf("it has the key %.60q twice: leave one out", c.field.Name)
	case keep:
		c.pad(row)
	}
	c.rows = row + 1
	if c.typed == nil {
		if keep {
			c.text.Append(value, null)
		}
		return nil
	}
	if text := strings.TrimSpace(string(value)); null || text == "" {
		c.typed.AppendNull()
	} else if appendTyped(c.typed, text) != nil {
		return fmt.Errorf("its %.60q cannot be held exactly as %s: fix it, or change input.types", c.field.Name, c.typeName)
	}
	if !keep && c.typed.Len() >= 1<<12 {
		c.typed.NewArray()
	}
	return nil
}

func (c *column) pad(rows int) {
	for ; c.rows < rows; c.rows++ {
		if c.typed == nil {
			c.text.Append(nil, true)
		} else {
			c.typed.AppendNull()
		}
	}
}

func (c *column) take(rows int) arrow.Array {
	c.pad(rows)
	c.rows = 0
	if c.typed == nil {
		return c.text.Take()
	}
	return c.typed.NewArray()
}

var errInexact = errors.New("it would be rounded")

func appendTyped(column array.Builder, text string) error {
	switch b := column.(type) {
	case *array.Decimal128Builder:
		value, err := parseDecimal(text, b.Type().(*arrow.Decimal128Type))
		b.Append(value)
		return err
	case *array.Date32Builder:
		t, err := time.Parse(time.DateOnly, text)
		b.Append(arrow.Date32FromTime(t))
		return err
	case *array.TimestampBuilder:
		layout := "2006-01-02T15:04:05"
		if b.Type().(*arrow.TimestampType).TimeZone != "" {
			layout = time.RFC3339
		}
		t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1))
		b.Append(arrow.Timestamp(t.UnixMicro()))
		if t.Nanosecond()%1000 != 0 {
			return errInexact
		}
		return err
	}
	if text == array.NullValueStr {
		return errInexact
	}
	return column.AppendValueFromString(text)
}

// parseDecimal works digit by digit, because Arrow's own parser rounds.
func parseDecimal(text string, kind *arrow.Decimal128Type) (value decimal128.Num, _ error) {
	unsigned, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	if whole+fraction == "" || strings.Trim(whole+fraction, "0123456789") != "" {
		return value, errInexact
	}
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	if len(whole) > int(kind.Precision-kind.Scale) || len(fraction) > int(kind.Scale) {
		return value, errInexact
	}
	for _, digit := range whole + fraction + strings.Repeat("0", int(kind.Scale)-len(fraction)) {
		value = value.Mul(decimal128.FromU64(10)).Add(decimal128.FromU64(uint64(digit - '0')))
	}
	if negative {
		return value.Negate(), nil
	}
	return value, nil
}
