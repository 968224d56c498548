package input

import (
	"cmp"
	"context"
	"strings"
	"unicode"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/stream/internal/column"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// A Table is an open list in any format, and the columns that are wanted from it.
type Table struct {
	formats.Source
	// Scanned counts the rows that [Table.ScanWanted] and [Table.ScanAll] have visited.
	Scanned int
	wanted  []column.Wanted
}

// OpenTable finds the list's format and header. The header is the row that has the first wanted column.
// A row with a usable number of the country is taken for data.
func OpenTable(parts []formats.Part, from Sender, limits table.Limits, country string, wanted ...column.Wanted) (*Table, error) {
	t := &Table{wanted: wanted, Source: formats.Source{Parts: parts, Input: from.Input, Rename: from.Rename, Limits: limits, Header: table.Header{
		Matches:    func(names []string) bool { return column.Matches(names, wanted[0].Names...) != nil },
		LoneColumn: wanted[0].Names[0],
		IsData:     dataTest(cmp.Or(country, "CN")),
	}}}
	return t, t.Open()
}

// dataTest returns a function that recognises a cell with a usable number, or with several and no words. A title may have words and a number.
func dataTest(country string) func(cell string) bool {
	reader, readerErr := rules.NewListReader(country)
	return func(cell string) bool {
		number, err := rules.ParseNumber(cell, country)
		if err != nil || readerErr != nil {
			return false
		}
		return rules.Fault(number) == "" || !strings.ContainsFunc(cell, unicode.IsLetter) && len(reader.Numbers([]byte(cell))) > 1
	}
}

// IsParquet reports whether the list needs no conversion.
func (t *Table) IsParquet() bool { return t.IsJoined() }

// Find returns the positions of the wanted columns, as [column.Find] does.
func (t *Table) Find(header []string) ([]int, error) { return column.Find(header, t.wanted...) }

// CheckHeader refuses a header that lacks a wanted column.
func (t *Table) CheckHeader(header []string) error {
	_, err := t.Find(header)
	return err
}

// Variant tells apart the tables that the same bytes can hold: by the sheet that was read if there are others, and by the parts' partitions.
func (t *Table) Variant() string {
	if t.Found.OtherSheets {
		return t.Found.Sheet + t.Partitions()
	}
	return t.Partitions()
}

// ScanWanted visits the wanted columns in their order, with nil for a missing one.
// rows has each row's line in a text file or a sheet, and its number in other formats.
func (t *Table) ScanWanted(ctx context.Context, visit func(columns []arrow.Array, rows []int) error) error {
	if t.IsParquet() {
		return t.scanParquet(ctx, visit)
	}
	wanted := make([]arrow.Array, len(t.wanted))
	return t.Scan(ctx, func(header []string, run table.Run) error {
		positions, err := t.Find(header)
		if err != nil || run.Columns == nil {
			return err
		}
		for i, position := range positions {
			if position >= 0 {
				wanted[i] = run.Columns[position]
			}
		}
		t.Scanned += len(run.Lines)
		return visit(wanted, run.Lines)
	})
}

func (t *Table) scanParquet(ctx context.Context, visit func(columns []arrow.Array, rows []int) error) error {
	file, _, err := t.Parquet()
	if err != nil {
		return err
	}
	positions, err := t.Find(file.Names())
	if err != nil {
		return err
	}
	return t.scanColumns(ctx, file, positions, visit)
}

// ScanAll is [Table.ScanWanted] for every column, with nil for a nested one. A later visit may have more columns.
// A visit without columns only announces the header.
func (t *Table) ScanAll(ctx context.Context, visit func(header []string, columns []arrow.Array, rows []int) error) error {
	if !t.IsParquet() {
		return t.Scan(ctx, func(header []string, run table.Run) error {
			t.Scanned += len(run.Lines)
			return visit(header, run.Columns, run.Lines)
		})
	}
	file, _, err := t.Parquet()
	if err != nil {
		return err
	}
	header, positions := file.Names(), column.All(len(file.Columns))
	if err := visit(header, nil, nil); err != nil {
		return err
	}
	for i, c := range file.Columns {
		if c.Type == nil || c.Nested != nil {
			positions[i] = -1
		}
	}
	if len(column.Present(positions)) == 0 {
		return file.CheckFlat(0)
	}
	return t.scanColumns(ctx, file, positions, func(columns []arrow.Array, rows []int) error { return visit(header, columns, rows) })
}

// scanColumns visits the columns at some positions, with nil for a position of -1.
func (t *Table) scanColumns(ctx context.Context, file *parquet.File, positions []int, visit func(columns []arrow.Array, rows []int) error) error {
	if err := file.CheckFlat(column.Present(positions)...); err != nil {
		return err
	}
	var rows []int
	wanted, done := make([]arrow.Array, len(positions)), 0
	return file.Scan(ctx, column.Present(positions), func(columns []arrow.Array) error {
		rows = table.Positions(rows, done, columns[0].Len())
		done, t.Scanned = done+len(rows), t.Scanned+len(rows)
		for i, position := range positions {
			if position >= 0 {
				wanted[i], columns = columns[0], columns[1:]
			}
		}
		return visit(wanted, rows)
	})
}

// Columns returns the names and types of all columns. It stops reading after the header.
func (t *Table) Columns(ctx context.Context) (columns []parquet.Column, _ error) {
	if t.IsParquet() {
		file, _, err := t.Parquet()
		if err != nil {
			return nil, err
		}
		return file.Columns, t.CheckHeader(file.Names())
	}
	err := t.Scan(ctx, func(header []string, run table.Run) error {
		for i, name := range formats.DistinctNames(header) {
			columns = append(columns, parquet.Column{Name: name, Type: run.Fields[i].Type})
		}
		return cmp.Or(t.CheckHeader(header), table.ErrStop)
	})
	return columns, table.IgnoreStop(err)
}
