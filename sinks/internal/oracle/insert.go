package oracle

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	goora "github.com/sijms/go-ora/v2"

	"sluice/sinks/internal/target"
)

// national is the [target.Column.Native] of NCHAR and NVARCHAR2.
const national = 1

func (c *conn) Insert(ctx context.Context, into target.Name, columns []target.Column, rows []target.Row) (int64, error) {
	values, args := bindArrays(columns, rows)
	return c.Exec(ctx, "INSERT INTO "+into.SQL()+" ("+target.ColumnList(columns)+") VALUES ("+strings.Join(values, ", ")+")", args...)
}

// bindArrays returns an expression for each column, and a slice of one type for each parameter. Numbers
// and times go as text, and Oracle converts them: go-ora encodes some decimals wrongly, sends a
// float as a NUMBER, and may shift a time by its zone.
func bindArrays(columns []target.Column, rows []target.Row) (values []string, args []any) {
	for i, column := range columns {
		var parts []string
		for n := range countPieces(column, rows, i) {
			text := func(c target.Cell) string { return piece(format(c, column.Type), n) }
			switch {
			case column.Kind == target.Binary:
				args = append(args, gather(rows, i, func(c target.Cell) []byte { return []byte(c.Text) }))
			case column.Native == national:
				args = append(args, gather(rows, i, func(c target.Cell) goora.NVarChar { return goora.NVarChar(text(c)) }))
			default:
				args = append(args, gather(rows, i, func(c target.Cell) sql.NullString { return sql.NullString{String: text(c), Valid: true} }))
			}
			parts = append(parts, fmt.Sprintf(conversion(column.Type), len(args)))
		}
		values = append(values, strings.Join(parts, " || "))
	}
	return values, args
}

// go-ora binds a text of more than 4,000 bytes of UTF-8 as a LONG, although it may be shorter in the database,
// as Chinese is in GBK or NVARCHAR2. So long texts go in pieces, which leave room to end at a whole character.
const pieceBytes = 4000 - utf8.UTFMax

func countPieces(column target.Column, rows []target.Row, at int) int {
	longest := 1
	if column.Kind == target.Text {
		for i := range rows {
			longest = max(longest, len(rows[i].Cells[at].Text))
		}
	}
	return (longest + pieceBytes - 1) / pieceBytes
}

// piece returns the characters that start in the nth stretch of pieceBytes.
func piece(text string, n int) string {
	boundary := func(at int) int {
		for at < len(text) && !utf8.RuneStart(text[at]) {
			at++
		}
		return min(at, len(text))
	}
	return text[boundary(n*pieceBytes):boundary((n+1)*pieceBytes)]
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
