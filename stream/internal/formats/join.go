package formats

import (
	"context"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
)

// maxJoined is the most parts whose Parquet pages are kept as they are. Each part is at least one row group, and every reader
// of the stored file holds the footer of all of them. So the rows of more parts are written again, in larger groups.
const maxJoined = 256

// Joined is the bytes of a source in Parquet, which has its parts' pages under one footer.
type Joined struct {
	*io.SectionReader
	// Pages is how many of the bytes come before the footer. Added is the pages of the partition keys, which follow those in the source's file.
	Pages int64
	Added io.Reader
}

// IsJoined reports whether the source is read by [Source.Parquet], and not by [Source.Scan].
func (s *Source) IsJoined() bool { return s.Found.Format == Parquet && !s.rewritten }

// shouldRewrite is false if a column is nested, since only a copy of its pages keeps that.
func (s *Source) shouldRewrite() bool {
	if s.Found.Format != Parquet || len(s.Parts) <= maxJoined {
		return false
	}
	first := s.Parts[slices.IndexFunc(s.Parts, func(p Part) bool { return p.Size() > 0 })]
	file, err := parquet.Open(first, first.Size(), s.Limits)
	return err == nil && file.CheckFlat(file.Positions()...) == nil
}

// join opens the parts as one Parquet file, with a column for each partition key.
func (s *Source) join() (*parquet.File, Joined, error) {
	content, parts, ends := io.NewSectionReader(s.Parts[0], 0, s.Parts[0].Size()), s.Parts, []int(nil)
	if len(s.Parts) > 1 {
		var joint parquet.Joint
		parts = nil
		err := s.eachPart(func(p Part) error {
			file, err := parquet.Open(p, p.Size(), s.Limits)
			if err != nil {
				return err
			}
			err = joint.Add(file)
			parts, ends = append(parts, p), append(ends, joint.Rows())
			return err
		})
		if err != nil {
			return nil, Joined{}, err
		}
		content = joint.File()
	}
	file, err := parquet.Open(content, content.Size(), s.Limits)
	if err != nil {
		return nil, Joined{}, err
	}
	pages := file.DataSize()
	if fields, positions := s.keyColumns(file.Names()); fields != nil {
		file, err = file.WithColumns(func(string) bool { return false }, func(w *parquet.Writer) (err error) {
			for i := 0; i < len(fields) && err == nil; i++ {
				err = w.AddColumn(fields[i], func(start, end int) arrow.Array { // a row group never spans two parts
					_, values := parts[sort.SearchInts(ends, start+1)].partition()
					return repeatedInDictionary(values[positions[i]], end-start)
				})
			}
			return err
		})
		if err != nil {
			return nil, Joined{}, err
		}
	}
	return file, Joined{content, pages, file.DataFrom(pages)}, nil
}

// scanParquet reads one of many parts as runs.
func (s *Source) scanParquet(ctx context.Context, p Part, visit table.Visit) error {
	file, err := parquet.Open(p, p.Size(), s.Limits)
	if err == nil {
		file, err = file.WithInt96(strings.ToLower(s.Input.Int96))
	}
	if err != nil {
		return err
	}
	if err := file.CheckFlat(file.Positions()...); err != nil {
		return err
	}
	run, done := table.Run{Fields: file.Fields()}, 0
	if err := visit(run); err != nil {
		return err
	}
	return file.Scan(ctx, file.Positions(), func(columns []arrow.Array) error {
		run.Columns, run.Lines = columns, table.Positions(run.Lines, done, columns[0].Len())
		done += len(run.Lines)
		return visit(run)
	})
}

// An aligner turns the runs of all parts into those of one table: it puts their columns in the first part's order, and adds the partition keys.
type aligner struct {
	source *Source
	fields []arrow.Field // of the files
	// The keys follow the columns that the first run has, so that they keep their positions if more come.
	keys         []arrow.Field
	keyPositions []int
	keysAt       int
	values       []string // of the part that is being read
}

func (a *aligner) align(run table.Run) (table.Run, error) {
	if a.fields == nil {
		a.keys, a.keyPositions = a.source.keyColumns(fieldNames(run.Fields))
		a.keysAt = len(run.Fields)
	}
	if !startsWith(run.Fields, a.fields) || a.fields != nil && run.Columns == nil && len(run.Fields) > len(a.fields) { // only rows may bring more columns
		order, err := parquet.MatchColumns(fieldNames(a.fields), fieldNames(run.Fields), func(first, own int) bool { return a.fields[first].Equal(run.Fields[own]) })
		if err != nil {
			return run, err
		}
		run.Fields = pick(run.Fields, order)
		if run.Columns != nil {
			run.Columns = pick(run.Columns, order)
		}
	}
	if len(run.Fields) > len(a.fields) {
		a.fields = slices.Clone(run.Fields)
	}
	if a.keys == nil {
		return run, nil
	}
	run.Fields = slices.Insert(slices.Clone(run.Fields), a.keysAt, a.keys...)
	if run.Columns != nil {
		run.Columns = slices.Clone(run.Columns)
		for i, position := range a.keyPositions {
			run.Columns = slices.Insert(run.Columns, a.keysAt+i, repeated(a.values[position], len(run.Lines)))
		}
	}
	return run, a.source.Limits.CheckColumns(len(run.Fields))
}

func startsWith(fields, first []arrow.Field) bool {
	return len(fields) >= len(first) && slices.EqualFunc(fields[:len(first)], first, arrow.Field.Equal)
}

func fieldNames(fields []arrow.Field) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

func pick[Item any](items []Item, positions []int) (picked []Item) {
	for _, at := range positions {
		picked = append(picked, items[at])
	}
	return picked
}

var errMixedParts = fault.Code("mixed_parts").Refusef("its part files are all empty, or not of one format: have the folder written again")
