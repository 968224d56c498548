package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/stream/internal/jsonl"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// batchFormat knows one more than [inputFormat], which lists and tables are read by.
func batchFormat(name string) (format, error) {
	if slices.Contains([]string{".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(name))) {
		return formatJSON, nil
	}
	return inputFormat(name)
}

// partFormat goes by the content for a name such as 000000_0, which Hive gives to any format.
func partFormat(p Part) (format, error) {
	if p.Name == "" || strings.Trim(p.Name, "0123456789_copy") != "" && !strings.HasPrefix(p.Name, "part-") || filepath.Ext(p.Name) != "" {
		return batchFormat(p.Name)
	}
	start := make([]byte, 4)
	if _, _ = p.ReadAt(start, 0); string(start) == "PAR1" {
		return formatParquet, nil
	}
	return formatText, nil
}

// eachPart names the part in an error, if there are several. It passes over the empty ones that idle tasks leave.
func eachPart(parts []Part, visit func(Part) error) error {
	if len(parts) == 1 {
		return visit(parts[0])
	}
	for _, p := range parts {
		if p.Size() == 0 {
			continue
		}
		if err := visit(p); err != nil {
			return fmt.Errorf("%s: %w", p.Name, err)
		}
	}
	return nil
}

func commonFormat(parts []Part, limits Limits) (format, error) {
	var formats []format
	var size int64
	err := eachPart(parts, func(p Part) error {
		f, err := partFormat(p)
		formats, size = append(formats, f), size+p.Size()
		return err
	})
	if err != nil {
		return 0, err
	} else if len(slices.Compact(formats)) != 1 {
		return 0, table.Refuse("its part files are all empty, or not of one format: have the folder written again")
	}
	return formats[0], limits.CheckSize(0, size)
}

func joinParquet(parts []Part, limits Limits) (*io.SectionReader, error) {
	if len(parts) == 1 {
		return fromStart(parts[0]), nil
	}
	var joint parquet.Joint
	err := eachPart(parts, func(p Part) error {
		file, err := parquet.Open(p, p.Size(), limits)
		if err != nil {
			return err
		}
		return joint.Add(file)
	})
	if err != nil {
		return nil, err
	}
	return joint.File(), nil
}

func fromStart(p Part) *io.SectionReader { return io.NewSectionReader(p, 0, p.Size()) }

// storeText writes delimited parts as Parquet. Each has the same header.
func (s source) storeText(ctx context.Context, parts []Part, content *meter, out io.Writer) (w *parquet.Writer, positions []int, err error) {
	var header []string
	err = eachPart(parts, func(p Part) error {
		content.source = fromStart(p)
		reader, found, err := s.openText(content)
		switch {
		case err != nil:
			return err
		case w == nil:
			header, positions, w = reader.Names, found, parquet.NewWriter(out, distinctNames(reader.Names))
		case !slices.Equal(reader.Names, header):
			return table.Refuse("its header is not that of the first part: have the folder written again, by one job")
		}
		return eachRun(ctx, reader, func(columns []arrow.Array, _ []int) error {
			return cmp.Or(w.WriteRows(columns), s.limits.CheckSize(w.Rows(), 0))
		})
	})
	return w, positions, err
}

// storeJSON writes JSON Lines as Parquet.
func (s source) storeJSON(parts []Part, content *meter, out io.Writer) (*parquet.Writer, []int, error) {
	types, err := jsonl.ParseTypes(s.input.Types)
	if err != nil {
		return nil, nil, err
	}
	var texts []io.Reader
	for _, p := range parts {
		texts = append(texts, strings.NewReader("\n"), fromStart(p))
	}
	content.source = io.MultiReader(texts[1:]...)
	var header []string
	reader, w := jsonl.NewReader(content, types, s.limits), parquet.NewWriter(out, nil)
	for {
		fields, columns, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, err
		}
		for _, field := range fields[len(header):] {
			header, err = append(header, field.Name), cmp.Or(err, w.AddColumn(field, func(start, end int) arrow.Array {
				return array.MakeArrayOfNull(memory.DefaultAllocator, field.Type, end-start)
			}))
		}
		if err := cmp.Or(err, w.WriteRows(columns)); err != nil {
			return nil, nil, err
		}
	}
	if header == nil {
		return nil, nil, table.Refuse("it has no rows: have it written or sent again")
	}
	positions, err := findColumns(header, s.wanted)
	return w, positions, err
}
