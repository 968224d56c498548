package shape

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"sluice/sinks"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/table"
)

// A filePlan is how one load becomes files.
type filePlan struct {
	FileLayout
	target formats.Target
	fields []arrow.Field // of each file
	// These are positions among the load's columns.
	written, split []int
	splitNames     []string
}

// NewEncoder returns what writes a load as files. shaped has the fields that s has produced.
// As in Hive, a column that names folders is not in the files.
func NewEncoder(layout *FileLayout, tableName string, s *Shape, shaped []arrow.Field) (_ sinks.Encoder, err error) {
	var p filePlan
	all := slices.Concat(shaped, sinks.LoadFields())
	if p.target, p.FileLayout, err = resolveLayout(layout, tableName); err == nil {
		p.split, err = p.splitColumns(column.Names(all))
	}
	if err != nil {
		return nil, err
	}
	p.written = slices.DeleteFunc(column.All(len(all)), func(at int) bool {
		own := all[at].Name == column.AuditOK.Name || sinks.IsLoadColumn(all[at].Name)
		return slices.Contains(p.split, at) || own && s != nil && s.leavesOut(all[at].Name)
	})
	p.fields, p.splitNames = column.Select(all, p.written), column.Names(column.Select(all, p.split))
	if p.fields == nil {
		return nil, fault.Usagef("no column is left for the files: fix select, drop or split_by")
	}
	return p.encode, nil
}

// openFiles bounds the files that are open at once, since each has its own buffers. More folders take more passes over the rows.
const openFiles = 32

func (p filePlan) encode(_ context.Context, rows sinks.Rows, create func(path string) (io.WriteCloser, error)) error {
	s, parts := &splitter{names: p.splitNames}, 0
	if len(p.split) == 0 {
		_ = s.add("") // a batch without rows still has a file
	}
	for first := 0; first == 0 || first < len(s.folders); first += openFiles {
		var series []*fileSeries
		start := func() error {
			for next := first + len(series); len(series) < openFiles && next < len(s.folders); next++ {
				series = append(series, &fileSeries{filePlan: &p, folder: s.folders[next], parts: &parts, create: create})
				if err := series[len(series)-1].open(); err != nil {
					return err
				}
			}
			return nil
		}
		var own []bool
		err := rows(func(columns []arrow.Array, keep []bool) error {
			ids, err := s.assign(make([]int, len(keep)), column.Select(columns, p.split), keep)
			if err == nil {
				err = start()
			}
			for i := 0; err == nil && i < len(series); i++ {
				own = own[:0]
				for _, id := range ids {
					own = append(own, id == first+i)
				}
				err = series[i].write(column.Select(columns, p.written), own)
			}
			return err
		})
		if err == nil {
			err = start()
		}
		for _, each := range series {
			err = each.close(err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A fileSeries is the files of one folder.
type fileSeries struct {
	*filePlan
	folder string
	parts  *int // numbers the files of the whole load
	create func(path string) (io.WriteCloser, error)

	file    io.WriteCloser // nil between two files
	size    table.Meter
	writer  *formats.OpenWriter
	rows    int
	pending int // the rows since the last flush
	// rowBytes is the recent size of a row in the file, or zero if that is not known yet.
	rowBytes float64
}

func (s *fileSeries) open() (err error) {
	if s.file, err = s.create(fmt.Sprintf("%spart-%05d%s", s.folder, *s.parts, s.target.Extension())); err != nil {
		return err
	}
	*s.parts++
	s.size, s.rows, s.pending = table.Meter{Writer: s.file}, 0, 0
	s.writer, err = s.target.Open(&s.size, s.fields)
	return err
}

// close finishes the file. If err is not nil, it only releases the file, and returns err.
func (s *fileSeries) close(err error) error {
	if s.file == nil {
		return err
	}
	if s.writer != nil {
		if err == nil {
			err = s.writer.Close()
		}
		s.writer.Discard()
	}
	closeErr := s.file.Close()
	s.file, s.writer = nil, nil
	return cmp.Or(err, closeErr)
}

// step returns how many rows to write between two checks of the size: a sixteenth of a full file.
// Split files get short steps too, because each keeps its rows in memory until the step ends.
func (s *fileSeries) step() int {
	most := table.RunRows
	if len(s.split) > 0 {
		most /= 8
	}
	if s.MaxBytes == 0 {
		return most
	} else if s.rowBytes == 0 {
		return 1
	}
	return int(min(max(float64(s.MaxBytes)/16/s.rowBytes, 1), float64(most)))
}

func (s *fileSeries) write(columns []arrow.Array, keep []bool) error {
	for from := slices.Index(keep, true); from >= 0 && from < len(keep); {
		room := s.step() - s.pending
		if s.MaxRows > 0 {
			room = min(room, s.MaxRows-s.rows)
		}
		to, rows := from, 0
		for ; to < len(keep) && (rows < room || !keep[to]); to++ {
			if keep[to] {
				rows++
			}
		}
		if err := s.writeSome(sliceColumns(columns, from, to), keep[from:to], rows); err != nil {
			return err
		}
		from = to
	}
	return nil
}

func (s *fileSeries) writeSome(columns []arrow.Array, keep []bool, rows int) error {
	if s.file == nil {
		if err := s.open(); err != nil {
			return err
		}
	}
	if err := s.writer.WriteRows(columns, keep); err != nil {
		return err
	}
	s.rows, s.pending = s.rows+rows, s.pending+rows
	full := s.rows == s.MaxRows
	if !full && s.pending >= s.step() {
		before := s.size.Bytes
		if err := s.writer.Flush(); err != nil {
			return err
		}
		grown := s.size.Bytes - before
		// End the file while it still has room for a step of twice this size, or for its footer.
		s.rowBytes, s.pending = float64(grown)/float64(s.pending), 0
		full = s.MaxBytes > 0 && s.size.Bytes+2*grown > s.MaxBytes
	}
	if !full {
		return nil
	}
	s.rows, s.pending = 0, 0
	return s.close(nil)
}

func sliceColumns(columns []arrow.Array, from, to int) (parts []arrow.Array) {
	for _, values := range columns {
		parts = append(parts, array.NewSlice(values, int64(from), int64(to)))
	}
	return parts
}
