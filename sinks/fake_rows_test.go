package sinks

import (
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// fakeRows has go-ora's names of types and its Go values: a NUMBER is text, and a time has a zone that means nothing.
type fakeRows struct {
	names, declared []string
	rows            [][]any
}

func (r *fakeRows) fill(s *session, statement string, args []any) error {
	rows, err := s.db.Runner().QueryContext(context.Background(), toSQLite(statement), args...)
	if err != nil {
		return toOracle(err)
	}
	defer rows.Close()
	for _, column := range must(rows.ColumnTypes()) {
		r.names, r.declared = append(r.names, strings.ToUpper(column.Name())), append(r.declared, column.DatabaseTypeName())
	}
	for rows.Next() {
		row, pointers := make([]any, len(r.names)), make([]any, len(r.names))
		for i := range row {
			pointers[i] = &row[i]
		}
		check(rows.Scan(pointers...))
		r.rows = append(r.rows, row)
	}
	return toOracle(rows.Err())
}

func (r *fakeRows) Columns() []string { return r.names }
func (*fakeRows) Close() error        { return nil }

func (r *fakeRows) ColumnTypeDatabaseTypeName(i int) string {
	for _, pair := range [][2]string{{"TIME ZONE", "TimeStampTZ_DTY"}, {"TIMESTAMP", "TimeStampDTY"}, {"DATE", "DATE"}, {"NUMBER", "NUMBER"}, {"_FLOAT", "IBFloat"}, {"_DOUBLE", "IBDouble"}, {"RAW", "RAW"}} {
		if strings.Contains(r.declared[i], pair[0]) {
			return pair[1]
		}
	}
	return "NCHAR"
}

func (r *fakeRows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	bounds := regexp.MustCompile(`NUMBER\((\d+)(?:, (\d+))?`).FindStringSubmatch(r.declared[i])
	if bounds == nil {
		return 0, 0, false
	}
	return must(strconv.ParseInt(bounds[1], 10, 64)), must(strconv.ParseInt("0"+bounds[2], 10, 64)), true
}

func (r *fakeRows) Next(into []driver.Value) error {
	if len(r.rows) == 0 {
		return io.EOF
	}
	for i, value := range r.rows[0] {
		text := fmt.Sprint(value)
		switch kind := r.ColumnTypeDatabaseTypeName(i); {
		case value == nil, kind == "RAW":
			into[i] = value
		case kind == "IBFloat":
			into[i] = float32(must(strconv.ParseFloat(text, 32)))
		case kind == "IBDouble":
			into[i] = must(strconv.ParseFloat(text, 64))
		case kind == "DATE", strings.HasPrefix(kind, "TimeStamp"):
			into[i] = must(time.ParseInLocation("2006-01-02T15:04:05.999999999", strings.TrimSuffix(text, "Z"), time.FixedZone("", 3600)))
		default:
			into[i] = text
		}
	}
	r.rows = r.rows[1:]
	return nil
}
