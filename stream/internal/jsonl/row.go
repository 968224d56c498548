package jsonl

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"sluice/stream/internal/table"
)

// A Checker tells, row by row, what a [Reader] would refuse.
type Checker struct{ columns columns }

// NewChecker returns a Checker, which is not safe for concurrent use.
func NewChecker(types Types, limits table.Limits) *Checker {
	return &Checker{columns{types: types, limits: limits}}
}

// ErrTooManyKeys means that a row's keys and those of earlier rows are more than the limit.
var ErrTooManyKeys = errors.New("it would give its batch too many columns: leave some keys out, or raise limits.columns")

// Check returns why a [Reader] would refuse the row. A refused row adds no columns.
func (c *Checker) Check(row []byte) error {
	all := &c.columns
	known := len(all.all)
	err := all.add(row)
	if err == nil {
		return nil
	} else if all.limits.CheckColumns(len(all.all)) != nil {
		err = ErrTooManyKeys
	}
	for _, added := range all.all[known:] {
		delete(all.byName, fold(added.field.Name))
	}
	all.all = all.all[:known]
	return err
}

type columns struct {
	types  Types
	limits table.Limits
	keep   bool // the values

	decoder jx.Decoder
	all     []*column
	byName  map[string]*column
	row     int
	values  [][]byte
}

var errNotAnObject = errors.New("it is not one JSON object in UTF-8: send each row as {\"phone\": \"…\", …}")

func (c *columns) add(row []byte) (err error) {
	var plain bool
	c.values, plain = splitPlain(row, c.all, c.values[:0])
	if !plain || int64(len(row)) > c.limits.CellBytes {
		return c.parse(row)
	}
	for i := 0; i < len(c.values) && err == nil; i++ {
		err = c.all[i].set(c.row, c.values[i], c.values[i] == nil, c.keep)
	}
	c.row++
	return err
}

func (c *columns) parse(row []byte) error {
	d, position, nested := &c.decoder, 0, 0
	var fault error
	d.ResetBytes(row)
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		var column *column
		column, fault = c.find(key, position)
		if fault != nil {
			return fault
		}
		position++
		var value []byte
		kind := d.Next()
		if kind == jx.String {
			value, err = d.StrBytes()
		} else {
			value, err = d.Raw()
			value = bytes.TrimSpace(value)
		}
		switch {
		case err != nil:
			return err
		case kind == jx.Number:
			if plain, rounded := table.WithoutExponent(value); !rounded || column.holdsAmounts() {
				value = plain
			}
		case kind == jx.Array, kind == jx.Object:
			fault, nested = c.limits.CheckNesting(depth(value)), nested+1
		}
		fault = cmp.Or(fault, c.limits.CheckCell(len(value)))
		if fault == nil {
			fault = column.set(c.row, value, kind == jx.Null, c.keep)
		}
		return fault
	})
	c.row++
	if fault == nil && (err != nil || !errors.Is(d.Skip(), io.EOF) || !utf8.Valid(row)) {
		return errNotAnObject
	} else if fault == nil && nested > 0 && nested == position {
		return errors.New(`it holds only objects or arrays, as if it were the whole table: write an array of rows, in pandas with orient="records"`)
	}
	return fault
}

// find tries the position first, as most rows have their keys in one order.
func (c *columns) find(key []byte, position int) (*column, error) {
	if position < len(c.all) && c.all[position].field.Name == string(key) {
		return c.all[position], nil
	}
	name := fold(string(key))
	if known := c.byName[name]; known != nil {
		return known, nil
	} else if name == "" {
		return nil, errors.New("it has an empty key: give it a name")
	} else if c.byName == nil {
		c.byName = map[string]*column{}
	}
	added := newColumn(strings.TrimSpace(string(key)), c.types[name])
	c.all, c.byName[name], added.plainKey = append(c.all, added), added, plainKey(key)
	return added, c.limits.CheckColumns(len(c.all))
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// depth returns the nesting depth of a value, which must be valid JSON.
func depth(value []byte) (deepest int) {
	for at, level, inString := 0, 0, false; at < len(value); at++ {
		switch b := value[at]; {
		case b == '\\':
			at++
		case b == '"':
			inString = !inString
		case inString:
		case b == '[' || b == '{':
			level++
			deepest = max(deepest, level)
		case b == ']' || b == '}':
			level--
		}
	}
	return deepest
}
