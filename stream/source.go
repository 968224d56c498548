package stream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/stream/internal/delimited"
	"sluice/stream/internal/parquet"
)

type format int

const (
	formatParquet format = iota
	formatText
	formatJSON
)

func inputFormat(name string) (format, error) {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".parquet", ".pq":
		return formatParquet, nil
	case ".csv", ".tsv", ".txt":
		return formatText, nil
	}
	return 0, usage("the extension of %s names no format that sluice reads: use .parquet, .csv, .tsv or .txt", name)
}

func outputFormat(name string) (format, error) {
	if f, err := inputFormat(name); err == nil && (f == formatParquet || strings.EqualFold(filepath.Ext(name), ".csv")) {
		return f, nil
	}
	return 0, usage("the extension of %s names no format that sluice writes: use .parquet or .csv", name)
}

// A source is a table in a file of any format, and the columns that are wanted of it.
type source struct {
	*io.SectionReader
	format format
	input  Input
	limits Limits
	wanted []wantedColumn // a text file's header is the row that has the first
	ragged bool
}

func (s source) openParquet() (*parquet.File, []int, error) {
	file, err := parquet.Open(s, s.Size(), s.limits)
	if err != nil {
		return nil, nil, err
	}
	_, header := allColumns(file)
	positions, err := findColumns(header, s.wanted)
	return file, positions, err
}

// openText reads from text, which has s's bytes.
func (s source) openText(text io.Reader) (*delimited.Reader, []int, error) {
	reader, err := delimited.NewReader(text, delimited.Options{
		Delimiter: s.input.Delimiter, Encoding: s.input.Encoding, Limits: s.limits, Ragged: s.ragged,
		IsHeader:   func(names []string) bool { return s.wanted[0].matches(names) != nil },
		IsData:     looksLikeNumber,
		LoneColumn: s.wanted[0].names[0],
	})
	if err != nil {
		return nil, nil, err
	}
	positions, err := findColumns(reader.Names, s.wanted)
	return reader, positions, err
}

// looksLikeNumber errs towards yes: a row that it is wrong about is not dropped as a title.
func looksLikeNumber(cell string) bool {
	number, err := rules.ParseNumber(cell, "CN")
	return err == nil && rules.Fault(number) == ""
}

// eachRun visits a text file's rows, a run at a time.
func eachRun(ctx context.Context, reader *delimited.Reader, visit func(columns []arrow.Array, lines []int) error) error {
	for {
		columns, lines, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = visit(columns, lines)
		}
		if err != nil {
			return err
		}
	}
}

// scan visits the wanted columns, in their order and nil where they are not
// there. rows has each row's line in a text file, and its number in any other.
func (s source) scan(ctx context.Context, visit func(columns []arrow.Array, rows []int) error) error {
	wanted := make([]arrow.Array, len(s.wanted))
	if s.format == formatText {
		reader, positions, err := s.openText(s)
		if err != nil {
			return err
		}
		return eachRun(ctx, reader, func(columns []arrow.Array, lines []int) error {
			for i, position := range positions {
				if position >= 0 {
					wanted[i] = columns[position]
				}
			}
			return visit(wanted, lines)
		})
	}
	file, positions, err := s.openParquet()
	if err != nil {
		return err
	}
	var rows []int
	row := 0
	return file.Scan(ctx, present(positions), func(columns []arrow.Array) error {
		for rows = rows[:0]; len(rows) < columns[0].Len(); row++ {
			rows = append(rows, row+1)
		}
		for i, position := range positions {
			if position >= 0 {
				wanted[i], columns = columns[0], columns[1:]
			}
		}
		return visit(wanted, rows)
	})
}
