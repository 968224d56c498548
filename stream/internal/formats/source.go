package formats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/stream/internal/arrowipc"
	"sluice/stream/internal/delimited"
	"sluice/stream/internal/jsonl"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
	"sluice/stream/internal/xlsx"
)

// A Source is one table, in a file or in part files.
type Source struct {
	Parts  []Part
	Input  Input
	Rename Rename
	Limits table.Limits
	// Header matches names after Rename has been applied.
	Header table.Header
	// Ragged is for DND and history files. It pads short rows, and joins the extra cells of a long row into its last cell.
	Ragged bool
	// Tap wraps the reader of each part, and sees its bytes once. It is not used for Parquet, and may be nil.
	Tap func(io.Reader) io.Reader
	// PreferredSheet takes the place of Input.Sheet in a workbook that has it.
	PreferredSheet string
	// RunRows, unless it is zero, shortens a sheet's runs, for a caller that wants only the first rows.
	RunRows int

	Found Found
	// Sheets names a workbook's visible sheets. Reading sets it, even if it then fails to choose one.
	Sheets []string
	// SharedKeys names the columns that came from partition keys with one value in all parts. Reading sets it.
	SharedKeys []string
	// SourceRows is set by [Source.Store]. It stays empty for several parts, where a line alone would not find a row.
	SourceRows table.SourceRows

	member    *member // nil unless the only part is a zip
	rewritten bool    // see [maxJoined]
}

// Found is what was detected while reading.
type Found struct {
	Format    Format `json:"format"`
	Packing   string `json:"compression,omitempty"`
	Delimiter string `json:"delimiter,omitempty"`
	Sheet     string `json:"sheet,omitempty"`
	// OtherSheets means that the same bytes may hold another table.
	OtherSheets bool `json:"other_sheets,omitempty"`
	HeaderLine  int  `json:"header_line,omitempty"`
}

// eachPart visits the parts, and names the part in an error if there are several. It skips the empty parts that idle tasks write.
func (s *Source) eachPart(visit func(Part) error) error {
	if len(s.Parts) == 1 {
		return visit(s.Parts[0])
	}
	for _, p := range s.Parts {
		if p.Size() == 0 {
			continue
		}
		if err := visit(p); err != nil && !errors.Is(err, delimited.ErrEmpty) {
			return fmt.Errorf("%s: %w", p.path(), err)
		}
	}
	return nil
}

// Open finds the format. Call it first.
func (s *Source) Open() error {
	if err := s.Input.Validate(); err != nil {
		return err
	}
	if len(s.Parts) == 1 {
		if err := s.openZip(); err != nil || s.member != nil {
			return err
		}
	}
	var all []Format
	var size int64
	err := s.eachPart(func(p Part) (err error) {
		s.Found.Format, err = formatOf(p, s.Input, s.Limits)
		all, size = append(all, s.Found.Format.family()), size+p.Size()
		return err
	})
	if err == nil && len(slices.Compact(all)) != 1 {
		return errMixedParts
	}
	s.rewritten = err == nil && s.shouldRewrite()
	return cmp.Or(err, s.Limits.CheckSize(0, size), s.checkPartitions())
}

// Parquet returns the file of a source for which [Source.IsJoined] is true, and its bytes.
func (s *Source) Parquet() (*parquet.File, Joined, error) {
	file, content, err := s.join()
	if err != nil {
		return nil, content, err
	}
	names, err := s.Rename.applyStrictly(file.Names())
	if err == nil && !slices.Equal(names, file.Names()) {
		file, err = file.Renamed(names)
	}
	if err == nil {
		file, err = file.WithInt96(strings.ToLower(s.Input.Int96))
	}
	return file, content, err
}

// Scan reads any other source. Each run comes with the names of its columns, after Rename.
func (s *Source) Scan(ctx context.Context, visit func(header []string, run table.Run) error) error {
	var header []string
	var rows int64
	parts := aligner{source: s}
	take := func(run table.Run) (err error) {
		if run, err = parts.align(run); err == nil && len(run.Fields) > len(header) {
			header, err = s.Rename.applyStrictly(fieldNames(run.Fields))
		}
		rows += int64(len(run.Lines))
		if err := cmp.Or(err, s.Limits.CheckSize(rows, 0), ctx.Err()); err != nil {
			return err
		}
		return visit(header, run)
	}
	types, _ := jsonl.ParseTypes(s.Input.Types) // Open has checked them
	_, check := decode(nil, s.Input.Encoding)
	objects := jsonl.NewReader(types, check, s.Limits, take)
	err := s.eachPart(func(p Part) error {
		if _, values := p.partition(); !slices.Equal(values, parts.values) {
			if err := objects.Flush(); err != nil { // a run of JSON may span parts
				return err
			}
			parts.values = values
		}
		return s.scanPart(ctx, p, objects, take)
	})
	if err == nil && s.Found.Format.family() == JSON {
		err = objects.Close()
	} else if err == nil && header == nil {
		err = delimited.ErrEmpty
	}
	return err
}

func (s *Source) scanPart(ctx context.Context, p Part, objects *jsonl.Reader, visit table.Visit) (err error) {
	file, header := io.NewSectionReader(p, 0, p.Size()), s.Header
	header.Matches = func(names []string) bool { return s.Header.Matches(s.Rename.Apply(names)) }
	header.Columns = s.Input.Columns
	var raw io.Reader = io.NewSectionReader(p, 0, p.Size())
	if s.Tap != nil {
		raw = s.Tap(raw)
	}
	packed, name := raw, p.Name
	if m := s.member; m != nil {
		file, packed, name = m.content.SectionReader, m.text(s), m.content.Name
	}
	switch s.Found.Format.family() {
	case XLSX:
		err = xlsx.Scan(ctx, file, xlsx.Options{
			Sheet: s.Input.Sheet, PreferredSheet: s.PreferredSheet, RunRows: s.RunRows, Header: header, Limits: s.Limits,
			Listed: func(sheet string) { s.Sheets = append(s.Sheets, sheet) },
			Found: func(sheet string, others bool, row int) {
				s.Found.Sheet, s.Found.OtherSheets, s.Found.HeaderLine = sheet, others, row
			},
		}, visit)
	case Parquet:
		err = s.scanParquet(ctx, p, visit)
	case Arrow:
		err = arrowipc.Scan(file, s.Limits, visit)
	default:
		unpacked, packing, done := unpack(packed, p.Size(), namedPacking(name, s.Input), s.Limits)
		defer done()
		text, check := decode(unpacked, s.Input.Encoding)
		s.Found.Packing = cmp.Or(packing, s.Found.Packing)
		if s.Found.Format.family() == JSON {
			err = objects.Read(text)
			break
		}
		err = delimited.Scan(ctx, text, delimited.Options{
			Delimiter: unescape(s.Input.Delimiter), LineEnd: unescape(s.Input.LineEnd), Hive: s.Found.Format == Hive, Backslash: unescape(s.Input.Escape) == `\`,
			Null: s.Input.Null, Header: header, Text: check, Limits: s.Limits, Ragged: s.Ragged,
			Found: func(delimiter string, line int) { s.Found.Delimiter, s.Found.HeaderLine = delimiter, line },
		}, visit)
	}
	if err == nil && s.Tap != nil {
		_, err = io.Copy(io.Discard, raw)
	}
	return err
}

// Store writes what [Source.Scan] reads as Parquet, and leaves the writer open. check is called as soon as the header is known.
func (s *Source) Store(ctx context.Context, out io.Writer, check func(header []string) error) (w *parquet.Writer, header []string, err error) {
	w = parquet.NewWriter(out, nil)
	var stored []string
	small := table.Gatherer{Limits: table.Widest(), Full: w.WriteRows} // so that many small parts do not make as many row groups
	err = s.Scan(ctx, func(names []string, run table.Run) error {
		if header == nil && run.Columns == nil {
			if err := check(names); err != nil {
				return err
			}
		}
		if len(names) > len(header) {
			if err := small.Flush(); err != nil {
				return err
			}
			stored, small = DistinctNames(names), table.Gatherer{Fields: slices.Clone(run.Fields), Limits: small.Limits, Full: small.Full}
		}
		for i := len(header); i < len(names); i++ {
			field := arrow.Field{Name: stored[i], Type: run.Fields[i].Type, Nullable: true}
			err := w.AddColumn(field, func(start, end int) arrow.Array {
				return array.MakeArrayOfNull(memory.DefaultAllocator, field.Type, end-start)
			})
			if err != nil {
				return err
			}
		}
		header = names
		for i := 0; len(s.Parts) == 1 && i < len(run.Lines); i++ {
			s.SourceRows.Add(int64(run.Lines[i]))
		}
		switch {
		case run.Columns == nil:
			return nil
		case len(s.Parts) > maxJoined:
			return small.WriteRows(run.Columns, nil)
		}
		return w.WriteRows(run.Columns)
	})
	if err == nil {
		err = small.Flush()
	}
	return w, header, err
}
