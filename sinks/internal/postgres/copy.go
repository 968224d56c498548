package postgres

import (
	"context"
	"encoding/binary"
	"io"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"sluice/sinks/internal/target"
)

const (
	copyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	epoch      = 946684800 // PostgreSQL counts from the year 2000
)

func (c *conn) Insert(ctx context.Context, into target.Name, columns []target.Column, rows []target.Row) (int64, error) {
	if c.noCopy[into] {
		return c.insertValues(ctx, into, columns, rows)
	}
	data := &copyData{conn: c, columns: columns, rows: rows, unread: []byte(copyHeader)}
	tag, err := c.pg.CopyFrom(ctx, data, "COPY "+into.SQL()+" ("+target.ColumnList(columns)+") FROM STDIN (FORMAT binary)")
	if err != nil && !c.pg.IsClosed() && data.err != nil {
		err = data.err
	}
	return tag.RowsAffected(), err
}

// copyData encodes rows as they are sent, so the server works on the first while the last are encoded.
type copyData struct {
	*conn
	columns []target.Column
	rows    []target.Row
	unread  []byte
	err     error
}

func (d *copyData) Read(p []byte) (int, error) {
	if len(d.unread) == 0 {
		if len(d.rows) == 0 {
			return 0, io.EOF
		}
		for d.buffer = d.buffer[:0]; len(d.rows) > 0 && len(d.buffer) < len(p)-1024 || len(d.buffer) == 0; d.rows = d.rows[1:] {
			d.buffer, d.err = d.appendRow(d.buffer, d.rows[0].Cells)
			if d.err != nil {
				return 0, d.err
			}
		}
		if len(d.rows) == 0 {
			d.buffer = append(d.buffer, 0xff, 0xff)
		}
		d.unread = d.buffer
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *copyData) appendRow(out []byte, cells []target.Cell) (_ []byte, err error) {
	out = binary.BigEndian.AppendUint16(out, uint16(len(cells)))
	for i := range cells {
		out = binary.BigEndian.AppendUint32(out, math.MaxUint32)
		if cells[i].Null {
			continue
		}
		start := len(out)
		if out, err = d.appendValue(out, &d.columns[i], &cells[i]); err != nil {
			return nil, invalidValue(&d.columns[i])
		}
		binary.BigEndian.PutUint32(out[start-4:], uint32(len(out)-start))
	}
	return out, nil
}

func invalidValue(c *target.Column) error {
	return target.Errorf(target.Refused, "column %s: it is not a valid %s", c.Name, c.Declared)
}

func (d *copyData) appendValue(out []byte, column *target.Column, c *target.Cell) ([]byte, error) {
	switch column.Native {
	case pgtype.BoolOID:
		return append(out, byte(c.Int)), nil
	case pgtype.Int2OID:
		return binary.BigEndian.AppendUint16(out, uint16(c.Int)), nil
	case pgtype.Int4OID:
		return binary.BigEndian.AppendUint32(out, uint32(c.Int)), nil
	case pgtype.Int8OID, pgtype.Float8OID:
		return binary.BigEndian.AppendUint64(out, uint64(c.Int)), nil
	case pgtype.Float4OID:
		return binary.BigEndian.AppendUint32(out, math.Float32bits(float32(c.Float()))), nil
	case pgtype.DateOID:
		return binary.BigEndian.AppendUint32(out, uint32((c.Int-epoch)/86400)), nil
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return binary.BigEndian.AppendUint64(out, uint64((c.Int-epoch)*1e6+int64(c.Nanos)/1e3)), nil
	case pgtype.JSONBOID:
		return append(append(out, 1), c.Text...), nil
	case pgtype.NumericOID, pgtype.UUIDOID, pgtype.TimeOID:
		return d.appendParsed(out, column.Native, c.Text)
	}
	return append(out, c.Text...), nil
}

// appendParsed leaves the types with an intricate binary form to pgx.
func (d *copyData) appendParsed(out []byte, oid uint32, text string) ([]byte, error) {
	kind, _ := d.types.TypeForOID(oid)
	value, err := kind.Codec.DecodeValue(d.types, oid, pgtype.TextFormatCode, []byte(text))
	if err != nil {
		return nil, err
	}
	return d.types.Encode(oid, pgtype.BinaryFormatCode, value, out)
}
