package stream

import (
	"bufio"
	"cmp"
	"context"
	"errors"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// A source is a table in a file of any format, and the columns that are wanted of it.
type source struct {
	formats.Source
	wanted []wantedColumn
}

// openSource takes the row with the first wanted column for the header, and one with a number of the country for data.
func openSource(parts []Part, from Sender, limits Limits, country string, wanted ...wantedColumn) (*source, error) {
	s := &source{formats.Source{Parts: parts, Input: from.Input, Rename: from.Rename, Limits: limits, Header: table.Header{
		Matches:    func(names []string) bool { return wanted[0].matches(names) != nil },
		LoneColumn: wanted[0].names[0],
		IsData: func(cell string) bool {
			number, err := rules.ParseNumber(cell, cmp.Or(country, "CN"))
			return err == nil && rules.Fault(number) == ""
		},
	}}, wanted}
	return s, s.Open()
}

func (s *source) isParquet() bool { return s.Found.Format == formats.Parquet }

func (s *source) find(header []string) ([]int, error) { return findColumns(header, s.wanted) }

func (s *source) checkHeader(header []string) error {
	_, err := s.find(header)
	return err
}

// scan visits the wanted columns, in their order and nil where they are not
// there. rows has each row's line in a text file or a sheet, and its number in any other.
func (s *source) scan(ctx context.Context, visit func(columns []arrow.Array, rows []int) error) error {
	if s.isParquet() {
		return s.scanParquet(ctx, visit)
	}
	wanted := make([]arrow.Array, len(s.wanted))
	return s.Scan(ctx, func(header []string, run table.Run) error {
		positions, err := s.find(header)
		if err != nil || run.Columns == nil {
			return err
		}
		for i, position := range positions {
			if position >= 0 {
				wanted[i] = run.Columns[position]
			}
		}
		return visit(wanted, run.Lines)
	})
}

func (s *source) scanParquet(ctx context.Context, visit func(columns []arrow.Array, rows []int) error) error {
	file, _, err := s.Parquet()
	if err != nil {
		return err
	}
	positions, err := s.find(file.Names())
	if err != nil {
		return err
	}
	var rows []int
	wanted, done := make([]arrow.Array, len(s.wanted)), 0
	return file.Scan(ctx, present(positions), func(columns []arrow.Array) error {
		rows, done = table.Positions(rows, done, columns[0].Len()), done+columns[0].Len()
		for i, position := range positions {
			if position >= 0 {
				wanted[i], columns = columns[0], columns[1:]
			}
		}
		return visit(wanted, rows)
	})
}

// columns reads no further than it must.
func (s *source) columns(ctx context.Context) (columns []parquet.Column, _ error) {
	if s.isParquet() {
		file, _, err := s.Parquet()
		if err != nil {
			return nil, err
		}
		return file.Columns, s.checkHeader(file.Names())
	}
	enough := errors.New("the header has been read")
	err := s.Scan(ctx, func(header []string, run table.Run) error {
		for i, name := range formats.DistinctNames(header) {
			columns = append(columns, parquet.Column{Name: name, Type: run.Fields[i].Type})
		}
		return cmp.Or(s.checkHeader(header), enough)
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return columns, err
}

// variant is what, beside its bytes, says which table was read.
func (s *source) variant() string {
	if s.Found.OtherSheets {
		return s.Found.Sheet
	}
	return ""
}

// asParquet returns a source as that, by way of a scratch file in the folder if need be.
func (s *source) asParquet(ctx context.Context, folder string) (_ *parquet.File, discard func(), _ error) {
	if s.isParquet() {
		file, _, err := s.Parquet()
		return file, func() {}, err
	}
	stored, err := newScratch(folder)
	if err != nil {
		return nil, func() {}, err
	}
	buffer := bufio.NewWriterSize(stored, bufferSize)
	w, _, err := s.Store(ctx, buffer, func([]string) error { return nil })
	if err := cmp.Or(err, buffer.Flush()); err != nil {
		return nil, stored.Discard, err
	}
	file, err := w.Written(stored)
	return file, stored.Discard, err
}
