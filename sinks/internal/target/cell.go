package target

import (
	"math"
	"time"
)

// A Kind says what a column holds, and so which fields of a [Cell] are used.
type Kind uint8

// The kinds of column.
const (
	Unsupported Kind = iota
	Any              // an untyped column, which takes the kind of the batch's
	Text             // Cell.Text
	Binary           // Cell.Text
	Decimal          // Cell.Text: an optional minus, digits, and an optional fraction
	Integer          // Cell.Int
	Boolean          // Cell.Int: 0 or 1
	Float            // Cell.Float
	Date             // Cell.Time, at midnight
	Timestamp        // Cell.Time, a wall clock without a zone
	Instant          // Cell.Time, in UTC
)

// A Type is a kind and its bounds. A bound of zero means no bound, except for a time's Scale.
type Type struct {
	Kind Kind `json:"kind"`
	Bits int  `json:"bits,omitempty"` // of an Integer or a Float
	// Precision is a Decimal's number of digits. Scale is the number of digits after the point, of a Decimal or of a time's seconds.
	Precision int `json:"precision,omitempty"`
	Scale     int `json:"scale,omitempty"`
	MaxChars  int `json:"max_chars,omitempty"` // of a Text
	// National asks for a Text that holds all of Unicode, whatever the database's character set. It needs MaxChars.
	National bool `json:"national,omitempty"`
}

// A Cell is one value.
type Cell struct {
	Text  string
	Int   int64
	Nanos int32
	Null  bool
}

// FloatCell returns the cell of a Float.
func FloatCell(value float64) Cell { return Cell{Int: int64(math.Float64bits(value))} }

// Float returns the value of a Float.
func (c Cell) Float() float64 { return math.Float64frombits(uint64(c.Int)) }

// TimeCell returns the cell of a Date, a Timestamp or an Instant.
func TimeCell(t time.Time) Cell { return Cell{Int: t.Unix(), Nanos: int32(t.Nanosecond())} }

// Time returns the value of a Date, a Timestamp or an Instant, labelled UTC.
func (c Cell) Time() time.Time { return time.Unix(c.Int, int64(c.Nanos)).UTC() }

// A Row has a cell for each column, of that column's kind and within its bounds.
type Row struct {
	Cells   []Cell
	Number  int64 // in the batch, from 1
	Seen    int64 // the load's rows up to and including this one, loaded or not
	Skipped int64 // how many of those were skipped
	Bytes   int   // of memory
}
