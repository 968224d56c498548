package postgres

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"sluice/sinks/internal/target"
)

// maxParameters is the most that one statement can have.
const maxParameters = math.MaxUint16

// insertValues is for the tables that COPY cannot serve: it fails under row-level security, and skips rules.
func (c *conn) insertValues(ctx context.Context, into target.Name, columns []target.Column, rows []target.Row) (arrived int64, err error) {
	insert := "INSERT INTO " + into.SQL() + " (" + target.ColumnList(columns) + ") OVERRIDING SYSTEM VALUE VALUES "
	encoder, parameters := &copyData{conn: c}, make([]string, len(columns))
	for some := range slices.Chunk(rows, maxParameters/len(columns)) {
		var tuples []string
		var values [][]byte
		for _, row := range some {
			for i := range columns {
				var value []byte
				if !row.Cells[i].Null {
					if value, err = encoder.appendValue([]byte{}, &columns[i], &row.Cells[i]); err != nil {
						return 0, invalidValue(&columns[i])
					}
				}
				values = append(values, value)
				parameters[i] = "$" + strconv.Itoa(len(values))
			}
			tuples = append(tuples, "("+strings.Join(parameters, ",")+")")
		}
		result := c.pg.ExecParams(ctx, insert+strings.Join(tuples, ","), values, nil, []int16{pgtype.BinaryFormatCode}, nil).Read()
		if result.Err != nil {
			return 0, result.Err
		}
		arrived += result.CommandTag.RowsAffected()
	}
	return arrived, nil
}
