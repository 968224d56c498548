package table

import (
	"errors"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
)

// A Run is some adjacent rows. It is valid only during its visit.
type Run struct {
	// Fields are named as in the file. A later run may have more at the end.
	Fields  []arrow.Field
	Columns []arrow.Array // nil in a run that only announces the fields
	// Lines has each row's line in a text file, its row in a sheet, and else its position from 1.
	Lines []int
}

// A Visit is called with a file's runs in order, and at least once.
type Visit func(Run) error

// The largest size of a run.
const (
	RunRows  = 1 << 17
	RunBytes = 16 << 20
	RunCells = 1 << 22
)

// TextFields returns a text field for each name.
func TextFields(names []string) (fields []arrow.Field) {
	for _, name := range names {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true})
	}
	return fields
}

// Positions overwrites lines with a consecutive number for each row, starting at after+1.
func Positions(lines []int, after, rows int) []int {
	for lines = lines[:0]; len(lines) < rows; {
		lines = append(lines, after+len(lines)+1)
	}
	return lines
}

// A Writer writes the rows for which keep is true, or all rows if keep is nil. Close ends the file.
type Writer interface {
	WriteRows(columns []arrow.Array, keep []bool) error
	Close() error
}

// ValueType returns the type of a column's values, whether or not it is dictionary-encoded.
func ValueType(column arrow.Array) arrow.Type {
	if encoded, ok := column.DataType().(*arrow.DictionaryType); ok {
		return encoded.ValueType.ID()
	}
	return column.DataType().ID()
}

// Formatters returns a formatter for each column, and nil for a nil column.
func Formatters(columns []arrow.Array) []cell.Formatter {
	formatters := make([]cell.Formatter, len(columns))
	for i, column := range columns {
		if column != nil {
			formatters[i] = cell.Format(column)
		}
	}
	return formatters
}

// ErrStop is what a visitor returns to end a scan early.
var ErrStop = errors.New("the scan has read enough")

// IgnoreStop returns nil for [ErrStop], and any other error as it is.
func IgnoreStop(err error) error {
	if errors.Is(err, ErrStop) {
		return nil
	}
	return err
}
