package table

import "sluice/stream/internal/fault"

// Limits bound one input file. Each reader refuses a file as soon as it exceeds a limit.
type Limits struct {
	Rows      int64 `json:"rows"       yaml:"rows"`
	Bytes     int64 `json:"bytes"      yaml:"bytes"` // unpacked
	Columns   int64 `json:"columns"    yaml:"columns"`
	CellBytes int64 `json:"cell_bytes" yaml:"cell_bytes"`
	Nesting   int64 `json:"nesting"    yaml:"nesting"`
}

// Widest returns the highest value that each limit can have.
func Widest() Limits {
	return Limits{Rows: 1<<31 - 1, Bytes: 1 << 50, Columns: 1 << 20, CellBytes: 1 << 28, Nesting: 1000}
}

// CheckSize refuses a file with too many rows or unpacked bytes.
func (l Limits) CheckSize(rows, bytes int64) error {
	switch {
	case rows > l.Rows:
		return fault.Code("too_many_rows", "limit", l.Rows).Refusef("it has more than %d rows: split it, or raise limits.rows", l.Rows)
	case bytes > l.Bytes:
		return fault.Code("too_many_bytes", "limit", l.Bytes).Refusef("it unpacks to more than %d bytes: split it, or raise limits.bytes", l.Bytes)
	}
	return nil
}

// CheckUnpacked is CheckSize for a compressed file. It also refuses a decompression bomb, long before that reaches the limit.
func (l Limits) CheckUnpacked(packed, unpacked int64) error {
	const mostTimes, above = 200, 256 << 20
	if unpacked > above && unpacked/mostTimes > packed {
		return fault.Code("unpack_first").Refusef("it unpacks to more than %d bytes, and to more than %d times its size: if that is right, unpack it first", above, mostTimes)
	}
	return l.CheckSize(0, unpacked)
}

// CheckColumns refuses too many columns.
func (l Limits) CheckColumns(columns int) error {
	if int64(columns) > l.Columns {
		return fault.Code("too_many_columns", "limit", l.Columns).Refusef("it has more than %d columns: leave some out, or raise limits.columns", l.Columns)
	}
	return nil
}

// CheckCell refuses too long a cell.
func (l Limits) CheckCell(bytes int) error {
	if int64(bytes) > l.CellBytes {
		return fault.Code("cell_too_long", "limit", l.CellBytes).Refusef("a cell has more than %d bytes: shorten it, or raise limits.cell_bytes", l.CellBytes)
	}
	return nil
}

// CheckNesting refuses too deep a column.
func (l Limits) CheckNesting(levels int) error {
	if int64(levels) > l.Nesting {
		return fault.Code("nested_too_deep", "limit", l.Nesting).Refusef("a column is nested more than %d levels deep: flatten it, or raise limits.nesting", l.Nesting)
	}
	return nil
}
