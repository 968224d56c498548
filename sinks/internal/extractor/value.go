package extractor

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// An Inexact error says that a value does not fit the type of its column in a file.
type Inexact struct{ error }

// Inexact returns the error for a value of this column that cannot be written exactly.
func (c *Column) Inexact(reason error) error {
	return Inexact{fmt.Errorf("a value of column %q cannot be written exactly as %s (%w): fix it, leave the column out, or cast it to text in --query", c.Name, c.kind, reason)}
}

// Parse adds a value from its text.
func (c *Column) Parse(text string) error {
	cell, err := cells.Parse(text, c.Type)
	if err == nil && cell.Null {
		err = errors.New("it is blank text")
	}
	if err != nil {
		return c.Inexact(err)
	}
	return c.add(cell)
}

func (c *Column) add(cell target.Cell) error {
	switch c.Kind {
	case target.Text, target.Binary:
		c.Bytes([]byte(cell.Text))
	case target.Decimal:
		c.addDecimal(cell.Text)
	case target.Float:
		c.Word(uint64(cell.Int))
		if c.width == 4 {
			binary.LittleEndian.PutUint32(c.data[len(c.data)-4:], math.Float32bits(float32(cell.Float())))
		}
	case target.Date:
		c.Word(uint64(arrow.Date32FromTime(cell.Time())))
	case target.Timestamp, target.Instant:
		perSecond := int64(time.Second / c.kind.(*arrow.TimestampType).Unit.Multiplier())
		if most := math.MaxInt64 / perSecond; cell.Int >= most || cell.Int <= -most {
			return c.Inexact(errors.New("nanoseconds reach only from the year 1678 to 2261"))
		}
		c.Word(uint64(cell.Int*perSecond + int64(cell.Nanos)/(1e9/perSecond)))
	default:
		c.Word(uint64(cell.Int))
	}
	return nil
}

func (c *Column) addDecimal(text string) {
	whole, fraction := cells.Digits(text)
	digits := "0" + whole + fraction + strings.Repeat("0", c.Scale-len(fraction))
	small, err := strconv.ParseInt(digits, 10, 64)
	unscaled := decimal128.FromI64(small)
	if err != nil {
		large, _ := new(big.Int).SetString(digits, 10)
		unscaled = decimal128.FromBigInt(large)
	}
	if text[0] == '-' {
		unscaled = unscaled.Negate()
	}
	c.data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(c.data, unscaled.LowBits()), uint64(unscaled.HighBits()))
}

// addValue adds a value from a database/sql driver, and returns its approximate size.
func (c *Column) addValue(value any) (int, error) {
	switch v := value.(type) {
	case nil:
		c.Null()
		return c.width, nil
	case string:
		return len(v), c.Parse(v)
	case []byte:
		return len(v), c.Parse(string(v))
	case int64:
		if c.Kind == target.Integer && c.width == 8 {
			return c.width, c.add(target.Cell{Int: v})
		}
	case float32:
		return c.width, c.addFloat(float64(v), 32)
	case float64:
		return c.width, c.addFloat(v, 64)
	case time.Time: // only its wall clock can be trusted
		value = v.Format("2006-01-02 15:04:05.999999999")
		if c.Kind == target.Instant {
			value = value.(string) + "Z"
		}
	}
	text := fmt.Sprint(value)
	return len(text), c.Parse(text)
}

func (c *Column) addFloat(value float64, bits int) error {
	if c.Kind == target.Float && bits <= 8*c.width {
		return c.add(target.FloatCell(value))
	}
	return c.Parse(strconv.FormatFloat(value, 'f', -1, bits))
}

// ReadSQL is [Conn.Read] for a driver of database/sql.
func (b *Builder) ReadSQL(ctx context.Context, runner target.Runner, statement string) error {
	rows, err := runner.QueryContext(ctx, statement)
	if err != nil {
		return err
	}
	defer rows.Close()
	values, pointers := make([]any, len(b.Columns)), make([]any, len(b.Columns))
	for i := range values {
		pointers[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return err
		}
		bytes := 0
		for i, value := range values {
			size, err := b.Columns[i].addValue(value)
			bytes += size
			if err != nil {
				return err
			}
		}
		if err := b.EndRow(bytes); err != nil {
			return err
		}
	}
	return rows.Err()
}

// List returns the select list. format gives each column's expression, with %s for its quoted name.
func (b *Builder) List(format func(target.Column) string) string {
	var list []string
	for _, c := range b.Columns {
		list = append(list, fmt.Sprintf(format(c.Column), target.Quote(c.Name)))
	}
	return strings.Join(list, ", ")
}
