package diff

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules/cell"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// DefaultColumn is the usual name of the column that says what became of a row.
const DefaultColumn = "change"

// Names has what that column says for each [Change].
var Names = []string{Insert: "insert", Update: "update", Delete: "delete"}

// Parse reads a name in any letter case. It returns [Kinds] for any other text.
func Parse(name []byte) Change {
	name = bytes.TrimSpace(name)
	if at := slices.IndexFunc(Names, func(known string) bool { return bytes.EqualFold(name, []byte(known)) }); at >= 0 {
		return Change(at)
	}
	return Kinds
}

// Count counts the changes in a column of a file. It passes each cell that names none to other, with its row from 1, and stops at other's error.
func Count(ctx context.Context, file *parquet.File, column int, other func(row int, text []byte) error) (counts [Kinds]int, _ error) {
	var text []byte
	done := 0
	err := file.Scan(ctx, []int{column}, func(columns []arrow.Array) error {
		format := cell.Format(columns[0])
		for row := range columns[0].Len() {
			text = format(text[:0], row)
			done++
			if change := Parse(text); change != Kinds {
				counts[change]++
			} else if err := other(done, text); err != nil {
				return err
			}
		}
		return nil
	})
	return counts, err
}

// Deletes returns how many rows a column marks as deleted. That is none if the column holds anything but changes and empty cells.
func Deletes(ctx context.Context, file *parquet.File, column int) (int, error) {
	counts, err := Count(ctx, file, column, func(_ int, text []byte) error {
		if len(text) > 0 {
			return table.ErrStop
		}
		return nil
	})
	if err != nil {
		return 0, table.IgnoreStop(err)
	}
	return counts[Delete], nil
}
