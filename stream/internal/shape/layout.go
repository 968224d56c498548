package shape

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/parquet"
	"sluice/stream/internal/table"
	"sluice/stream/internal/xlsx"
)

// A FileLayout says how a target in a file: sink is written. Every field is optional.
type FileLayout struct {
	// Format is a name such as csv.gz. Without it, the table's extension decides, and without that, Parquet.
	Format    string `json:"format,omitempty"    yaml:"format"`
	Encoding  string `json:"encoding,omitempty"  yaml:"encoding"`
	Delimiter string `json:"delimiter,omitempty" yaml:"delimiter"`
	LineEnd   string `json:"line_end,omitempty"  yaml:"line_end"`
	Raw       bool   `json:"raw,omitempty"       yaml:"raw"`
	// SplitBy lists the columns whose values name the folders, as in Hive. It uses their names after the shape.
	SplitBy []string `json:"split_by,omitempty" yaml:"split_by"`
	// MaxRows and MaxBytes bound each file, unless they are zero.
	MaxRows  int   `json:"max_rows,omitempty"  yaml:"max_rows"`
	MaxBytes int64 `json:"max_bytes,omitempty" yaml:"max_bytes"`
}

const maxFolders = 1000

// ValidateLayout reports the first mistake in a target's layout, which may be nil.
func ValidateLayout(layout *FileLayout, tableName string) error {
	_, _, err := resolveLayout(layout, tableName)
	return err
}

// resolveLayout returns the files' format, and the layout with its defaults.
func resolveLayout(layout *FileLayout, tableName string) (formats.Target, FileLayout, error) {
	l := *cmp.Or(layout, &FileLayout{})
	if _, format, _ := formats.SplitName(tableName); format == "" {
		l.Format = cmp.Or(l.Format, string(formats.Parquet))
	}
	target, err := formats.Writing{Format: l.Format, Encoding: l.Encoding, Delimiter: l.Delimiter, LineEnd: l.LineEnd, Raw: l.Raw}.For(tableName)
	switch {
	case l.MaxRows < 0 || l.MaxBytes < 0:
		err = errors.New("max_rows and max_bytes cannot be negative")
	case slices.Contains(l.SplitBy, ""):
		err = errors.New("split_by has an empty name: remove it")
	case target.Format == formats.XLSX && l.MaxBytes > 0:
		err = errors.New("a workbook has no size until it is whole: split it with max_rows")
	case target.Format == formats.XLSX:
		l.MaxRows = min(cmp.Or(l.MaxRows, xlsx.MaxRows), xlsx.MaxRows)
	}
	return target, l, err
}

// splitColumns returns the positions of the columns in split_by.
func (l FileLayout) splitColumns(header []string) ([]int, error) {
	var wanted []column.Wanted
	for _, name := range l.SplitBy {
		wanted = append(wanted, column.Named(name, name, "split_by"))
	}
	return column.Find(header, wanted...)
}

// A splitter gives each row its folder.
type splitter struct {
	names   []string // of the columns
	ids     map[string]int
	folders []string
	key     []byte
}

// assign overwrites ids with the position of each row's folder. A row that keep leaves out gets -1. keep may be nil.
func (s *splitter) assign(ids []int, columns []arrow.Array, keep []bool) ([]int, error) {
	formatters := table.Formatters(columns)
	for row := range ids {
		if keep != nil && !keep[row] {
			ids[row] = -1
			continue
		}
		s.key = s.key[:0]
		for _, format := range formatters {
			s.key = append(format(s.key, row), 0xff) // a byte that UTF-8 never has
		}
		id, known := s.ids[string(s.key)]
		if !known {
			id = len(s.folders)
			if err := s.add(string(s.key)); err != nil {
				return nil, err
			}
		}
		ids[row] = id
	}
	return ids, nil
}

func (s *splitter) add(key string) error {
	if len(s.folders) == maxFolders {
		return fault.Code("too_many_folders", "limit", maxFolders).Refusef("split_by would make more than %d folders: choose columns with fewer values", maxFolders)
	}
	folder := ""
	for i, value := range strings.Split(key, "\xff")[:len(s.names)] {
		name := escapeForHive(s.names[i]) + "=" + cmp.Or(escapeForHive(value), "__HIVE_DEFAULT_PARTITION__")
		folder += name + "/"
		if len(name) > 255 {
			return fault.Code("value_too_long_for_folder", "column", s.names[i]).Refusef("a value of %q is too long for the name of a folder: fix it, or choose another column for split_by", s.names[i])
		}
	}
	if s.ids == nil {
		s.ids = map[string]int{}
	}
	s.ids[key], s.folders = len(s.folders), append(s.folders, folder)
	return nil
}

// escapeForHive also escapes what Windows forbids in a name, or drops from its end.
func escapeForHive(text string) string {
	var escaped strings.Builder
	for i, b := range []byte(text) {
		if b < ' ' || b == 0x7f || strings.IndexByte(`"#%'*/:=?\{[]^<>|`, b) >= 0 || i == len(text)-1 && (b == '.' || b == ' ') {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// CheckSplit refuses a batch whose own columns show that it cannot be split. layout and s may be nil.
func CheckSplit(ctx context.Context, layout *FileLayout, s *Shape, file *parquet.File) error {
	positions, err := cmp.Or(layout, &FileLayout{}).splitColumns(file.Names())
	if err != nil || len(positions) == 0 || s != nil && slices.ContainsFunc(layout.SplitBy, s.changes) {
		return nil //nolint:nilerr // the shape or the audit may add the column
	}
	split := splitter{names: layout.SplitBy}
	if err := file.CheckFlat(positions...); err != nil {
		return err
	}
	return file.Scan(ctx, positions, func(columns []arrow.Array) error {
		_, err := split.assign(make([]int, columns[0].Len()), columns, nil)
		return err
	})
}
