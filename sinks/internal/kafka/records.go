package kafka

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/go-faster/jx"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

func (c *conn) Insert(_ context.Context, _ target.Name, columns []target.Column, rows []target.Row) (int64, error) {
	at := func(name string) int {
		return slices.IndexFunc(columns, func(c target.Column) bool { return c.Name == name })
	}
	batch, load, phone := at(target.BatchColumn), at(target.LoadColumn), at(target.PhoneColumn)
	var e jx.Encoder
	for _, row := range rows {
		e.Reset()
		e.ObjStart()
		for i, cell := range row.Cells {
			e.FieldStart(columns[i].Name)
			encode(&e, cell, columns[i].Type)
		}
		e.ObjEnd()
		record := c.newRecord("row", row.Cells[batch].Text, row.Cells[load].Text, slices.Clone(e.Bytes()))
		addRowHeader(record, row.Number)
		if phone >= 0 && !row.Cells[phone].Null {
			c.setKey(record, row.Cells[phone].Text)
		}
		if broker.RecordBytes(record) > int(c.batchBytes.Load()) {
			return 0, target.Errorf(target.Refused, "it is too long: the topic takes records of %d bytes", c.batchBytes.Load())
		}
	}
	return int64(len(rows)), nil
}

func (c *conn) newRecord(kind, batch, load string, value []byte) *kgo.Record {
	headers := append(make([]kgo.RecordHeader, 0, 4),
		kgo.RecordHeader{Key: "kind", Value: []byte(kind)}, kgo.RecordHeader{Key: "batch", Value: []byte(batch)}, kgo.RecordHeader{Key: "load", Value: []byte(load)})
	c.pending = append(c.pending, &kgo.Record{Topic: c.topic, Value: value, Headers: headers})
	return c.pending[len(c.pending)-1]
}

// setKey gives a record the partition that Java's client would have chosen when the load began.
func (c *conn) setKey(record *kgo.Record, phone string) {
	record.Key = []byte(phone)
	if c.entry.partitions > 0 {
		broker.ToPartition(record, int32(c.byKey.Partition(record, c.entry.partitions)))
	}
}

func addRowHeader(record *kgo.Record, row int64) {
	record.Headers = append(record.Headers, kgo.RecordHeader{Key: "row", Value: strconv.AppendInt(nil, row, 10)})
}

// Withdraw writes to the row's partition. If that is unknown, it writes to all of them.
func (c *conn) Withdraw(batch, load string, row int64, phone string) {
	var e jx.Encoder
	e.Obj(func(e *jx.Encoder) {
		e.Field(target.BatchColumn, func(e *jx.Encoder) { e.Str(batch) })
		e.Field(target.LoadColumn, func(e *jx.Encoder) { e.Str(load) })
		e.Field(target.RowColumn, func(e *jx.Encoder) { e.Int64(row) })
		e.Field(target.PhoneColumn, func(e *jx.Encoder) {
			encode(e, target.Cell{Text: phone, Null: phone == ""}, target.Type{Kind: target.Text})
		})
		e.Field(target.OKColumn, func(e *jx.Encoder) { e.Bool(false) })
	})
	for partition := range int32(c.partitions) {
		record := c.newRecord("withdraw", batch, load, e.Bytes())
		addRowHeader(record, row)
		if phone != "" && c.entry.partitions > 0 {
			c.setKey(record, phone)
			return
		}
		record.Key = []byte(cmp.Or(phone, batch))
		broker.ToPartition(record, partition)
	}
}

// Retract writes to every partition, because each may have its own reader.
func (c *conn) Retract(batch, load string) {
	var e jx.Encoder
	e.Obj(func(e *jx.Encoder) {
		e.Field(target.BatchColumn, func(e *jx.Encoder) { e.Str(batch) })
		e.Field(target.LoadColumn, func(e *jx.Encoder) { e.Str(load) })
	})
	for partition := range int32(c.partitions) {
		record := c.newRecord("undo", batch, load, e.Bytes())
		record.Key = []byte(batch)
		broker.ToPartition(record, partition)
	}
}

func encode(e *jx.Encoder, c target.Cell, t target.Type) {
	switch {
	case c.Null:
		e.Null()
	case t.Kind == target.Integer:
		e.Int64(c.Int)
	case t.Kind == target.Boolean:
		e.Bool(c.Int != 0)
	case t.Kind == target.Binary:
		e.Base64([]byte(c.Text))
	case t.Kind == target.Float && !math.IsNaN(c.Float()) && !math.IsInf(c.Float(), 0):
		e.RawStr(strconv.FormatFloat(c.Float(), 'g', -1, t.Bits))
	case t.Kind == target.Timestamp:
		e.Str(c.Time().Format("2006-01-02T15:04:05.999999999"))
	case t.Kind == target.Instant:
		e.Str(c.Time().Format(time.RFC3339Nano))
	default:
		e.Str(cells.Format(c, t))
	}
}
