package extractor

import (
	"bytes"
	"encoding/binary"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/sinks/internal/cells"
	"sluice/sinks/internal/target"
)

// The largest size of a run.
const (
	runRows  = 1 << 17
	runBytes = 16 << 20
)

// A Builder collects rows into runs of Arrow columns, and reuses its memory.
type Builder struct {
	Columns []Column
	// Full gets each run, which is valid only during the call.
	Full func(columns []arrow.Array) error
	// Pace is called after every PaceRows rows, unless PaceRows is zero.
	Pace     func(rows int) error
	PaceRows int

	rows, bytes, sincePace int
}

// A Column collects one column's values. Add exactly one value to each column for each row.
type Column struct {
	target.Column
	kind  arrow.DataType
	width int // zero for text and binary. A boolean takes a byte
	data  []byte
	ends  []int32
	nulls []int32 // their rows
}

// NewBuilder returns a builder for columns whose types come from [cells.Readable].
func NewBuilder(columns []target.Column) *Builder {
	b := &Builder{}
	for _, c := range columns {
		column := Column{Column: c, kind: cells.ArrowOf(c.Type), ends: []int32{0}}
		if fixed, ok := column.kind.(arrow.FixedWidthDataType); ok {
			column.width = max(fixed.BitWidth()/8, 1)
		}
		b.Columns = append(b.Columns, column)
	}
	return b
}

// Null adds a null.
func (c *Column) Null() {
	if c.width == 0 {
		c.nulls = append(c.nulls, int32(len(c.ends)-1))
		c.Bytes(nil)
	} else {
		c.nulls = append(c.nulls, int32(len(c.data)/c.width))
		c.data = append(c.data, make([]byte, c.width)...)
	}
}

// Bytes adds text or binary.
func (c *Column) Bytes(value []byte) {
	c.data = append(c.data, value...)
	c.ends = append(c.ends, int32(len(c.data)))
}

// Word adds a value of up to 64 bits, in Arrow's layout.
func (c *Column) Word(value uint64) {
	c.data = binary.LittleEndian.AppendUint64(c.data, value)[:len(c.data)+c.width]
}

// EndRow completes a row. bytes is its approximate size.
func (b *Builder) EndRow(bytes int) error {
	b.sincePace++
	if b.sincePace == b.PaceRows {
		b.sincePace = 0
		if err := b.Pace(b.PaceRows); err != nil {
			return err
		}
	}
	b.rows, b.bytes = b.rows+1, b.bytes+bytes+4*len(b.Columns)
	if b.rows < runRows && b.bytes < runBytes {
		return nil
	}
	return b.Flush()
}

// Flush passes the remaining rows to Full. More rows may be added afterwards.
func (b *Builder) Flush() error {
	if b.rows == 0 {
		return nil
	}
	columns := make([]arrow.Array, len(b.Columns))
	for i := range columns {
		columns[i] = b.Columns[i].take(b.rows)
	}
	b.rows, b.bytes = 0, 0
	return b.Full(columns)
}

func (c *Column) take(rows int) arrow.Array {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(c.data)}
	if len(c.nulls) > 0 {
		valid := bytes.Repeat([]byte{0xff}, (rows+7)/8)
		for _, row := range c.nulls {
			bitutil.ClearBit(valid, int(row))
		}
		buffers[0] = memory.NewBufferBytes(valid)
	}
	if c.width == 0 {
		buffers = []*memory.Buffer{buffers[0], memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(c.ends)), buffers[1]}
	} else if c.Kind == target.Boolean {
		bits := make([]byte, (rows+7)/8)
		for row, set := range c.data {
			bitutil.SetBitTo(bits, row, set != 0)
		}
		buffers[1] = memory.NewBufferBytes(bits)
	}
	column := array.MakeFromData(array.NewData(c.kind, rows, buffers, nil, len(c.nulls), 0))
	c.data, c.ends, c.nulls = c.data[:0], c.ends[:1], c.nulls[:0]
	return column
}
