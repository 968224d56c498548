package oracle

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/converters"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// national is the [target.Column.Native] of NCHAR and NVARCHAR2.
const national = 1

// Insert binds a slice of one type for each column. Numbers and times go as
// text, and Oracle converts them: go-ora encodes some decimals wrongly, sends a
// float as a NUMBER, and may shift a time by its zone.
func (c *conn) Insert(ctx context.Context, into target.Name, columns []target.Column, rows []target.Row) (int64, error) {
	values, args := make([]string, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		values[i] = fmt.Sprintf(conversion(column.Type), i+1)
		switch {
		case column.Kind == target.Binary:
			args[i] = gather(rows, i, func(c target.Cell) []byte { return []byte(c.Text) })
		case column.Native == national:
			args[i] = gather(rows, i, func(c target.Cell) goora.NVarChar { return goora.NVarChar(c.Text) })
		default:
			args[i] = gather(rows, i, func(c target.Cell) sql.NullString { return sql.NullString{String: format(c, column.Type), Valid: true} })
		}
	}
	return c.Exec(ctx, "INSERT INTO "+into.SQL()+" ("+target.ColumnList(columns)+") VALUES ("+strings.Join(values, ", ")+")", args...)
}

// gather returns one column's values. A null gets the zero value, which go-ora treats as null in each of these types.
func gather[T any](rows []target.Row, column int, value func(target.Cell) T) []T {
	values := make([]T, len(rows))
	for i := range rows {
		if c := rows[i].Cells[column]; !c.Null {
			values[i] = value(c)
		}
	}
	return values
}

func conversion(t target.Type) string {
	switch t.Kind {
	case target.Decimal, target.Boolean:
		return "TO_NUMBER(:%d)"
	case target.Float:
		if t.Bits == 32 {
			return "TO_BINARY_FLOAT(:%d)"
		}
		return "TO_BINARY_DOUBLE(:%d)"
	case target.Timestamp:
		return "TO_TIMESTAMP(:%d, 'YYYY-MM-DD HH24:MI:SS.FF9')"
	case target.Instant:
		return "TO_TIMESTAMP_TZ(:%d, 'YYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM')"
	}
	return ":%d"
}

func format(c target.Cell, t target.Type) string {
	const clock = "2006-01-02 15:04:05.000000000"
	switch t.Kind {
	case target.Boolean:
		return strconv.FormatInt(c.Int, 10)
	case target.Float:
		if math.IsInf(c.Float(), 1) {
			return "INF"
		}
		return strings.ToUpper(strconv.FormatFloat(c.Float(), 'e', -1, t.Bits))
	case target.Timestamp:
		return c.Time().Format(clock)
	case target.Instant:
		return c.Time().Format(clock + " -07:00")
	}
	return c.Text
}

// A charset is the database's character set. go-ora converts on the client, and silently replaces characters that the set lacks.
type charset struct {
	name      string
	converter converters.IStringConverter // nil for all of Unicode
}

const (
	allUnicode = "AL32UTF8"
	// oldUnicode stores a character beyond the first 65,536 in a form that go-ora does not write.
	oldUnicode = "UTF8"
)

func newCharset(name string, id int) charset {
	if name == allUnicode {
		return charset{name: name}
	}
	return charset{name, converters.NewStringConverter(id)}
}

// size returns how many bytes text takes in the database.
func (s charset) size(text string) (int, error) {
	if s.converter == nil || !strings.ContainsFunc(text, func(r rune) bool { return r > 0x7f }) {
		return len(text), nil
	}
	encoded := s.converter.Encode(text)
	if s.converter.Decode(encoded) != text || s.name == oldUnicode && strings.ContainsFunc(text, func(r rune) bool { return r > 0xffff }) {
		return 0, fmt.Errorf("it has a character that the database's %s lacks", s.name)
	}
	return len(encoded), nil
}

func nationalSize(text string) (size int, _ error) {
	for _, r := range text {
		size += 2 * utf16.RuneLen(r)
	}
	return size, nil
}

func binarySize(value string) (int, error) { return len(value), nil }

// sizeCheck refuses a value that is too long. Given one, the driver would bind the whole array in a different way.
func sizeCheck(room int, sizeOf func(string) (int, error), required bool) func(target.Cell) error {
	return func(c target.Cell) error {
		size, err := sizeOf(c.Text)
		switch {
		case size > room:
			return fmt.Errorf("it is too long: the column takes %d bytes", room)
		case c.Text == "" && required:
			return errors.New("it is empty, which in Oracle is null, and the column is NOT NULL")
		}
		return err
	}
}

func checkNumber(c target.Cell) error {
	whole, fraction := cells.Digits(c.Text)
	if len(strings.Trim(whole+fraction, "0")) > 38 || len(whole) > 125 || len(fraction) > 130 {
		return errors.New("it has more digits than a NUMBER holds")
	}
	return nil
}
