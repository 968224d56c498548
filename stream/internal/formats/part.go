package formats

import (
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// A Part is a file, or one of the part files of a folder.
type Part struct {
	Name string
	*io.SectionReader
	// Folder is a path with forward slashes, or empty for a file on its own. Each KEY=VALUE in it gives the part's rows a column.
	Folder string
}

func (p Part) path() string { return path.Join(p.Folder, p.Name) }

// SuccessMarker is the file that Hadoop's jobs put in a folder once it is complete.
const SuccessMarker = "_SUCCESS"

// nullPartition is what Hive writes for a key that is null or empty.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// IsPartition reports whether a folder's name has the form KEY=VALUE.
func IsPartition(name string) bool { return strings.Index(name, "=") > 0 }

var hiveEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[0-9a-fA-F]{2}`) })

// UnescapePath undoes Hive's %XX. Like Hive, it keeps any other %.
func UnescapePath(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	return hiveEscape().ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[1:], 16, 8)
		return string([]byte{byte(code)})
	})
}

// partition returns the keys in the part's path, and their values. If a key comes twice, its last value counts.
func (p Part) partition() (keys, values []string) {
	for name := range strings.SplitSeq(p.Folder, "/") {
		if !IsPartition(name) {
			continue
		}
		key, value, _ := strings.Cut(name, "=")
		key, value = strings.ToValidUTF8(UnescapePath(key), "\ufffd"), strings.ToValidUTF8(UnescapePath(value), "\ufffd")
		if at := slices.Index(keys, key); at >= 0 {
			values[at] = value
		} else {
			keys, values = append(keys, key), append(values, value)
		}
	}
	return keys, values
}

func (s *Source) checkPartitions() error {
	first, _ := s.Parts[0].partition()
	for _, p := range s.Parts[1:] {
		if keys, _ := p.partition(); !slices.Equal(keys, first) {
			return fault.Code("mixed_parts").Refusef("%s has the partition keys %q, and %s has %q: name a folder that one job has written", p.path(), keys, s.Parts[0].path(), first)
		}
	}
	return s.Limits.CheckColumns(len(first))
}

// keyColumns returns the partition keys that become columns, and their positions among the keys. A column of the files wins over a key of its name.
func (s *Source) keyColumns(names []string) (fields []arrow.Field, positions []int) {
	keys, first := s.Parts[0].partition()
	s.SharedKeys = nil
	for i, key := range keys {
		if slices.ContainsFunc(names, func(name string) bool { return FoldName(name) == FoldName(key) }) {
			continue
		}
		fields, positions = append(fields, table.TextFields(keys[i:i+1])...), append(positions, i)
		if !slices.ContainsFunc(s.Parts, func(p Part) bool { _, values := p.partition(); return values[i] != first[i] }) {
			s.SharedKeys = append(s.SharedKeys, key)
		}
	}
	return fields, positions
}

// Partitions tells apart two tables that have the same bytes in other partitions. It is empty if all parts are in one.
func (s *Source) Partitions() string {
	var all []string
	for _, p := range s.Parts {
		_, values := p.partition()
		all = append(all, strings.Join(values, "\x00"))
	}
	if !slices.ContainsFunc(all, func(values string) bool { return values != all[0] }) {
		return ""
	}
	return strings.Join(all, "\n")
}

func isNullPartition(value string) bool { return value == nullPartition || value == "" }

// repeated returns a text column that has a partition's value in each row.
func repeated(value string, rows int) arrow.Array {
	var column table.TextBuilder
	for cell := []byte(value); rows > 0; rows-- {
		column.Append(cell, isNullPartition(value))
	}
	return column.Take()
}

// repeatedInDictionary is [repeated] for a writer of Parquet, where it takes a few bytes.
func repeatedInDictionary(value string, rows int) arrow.Array {
	nulls := 0
	if isNullPartition(value) {
		value, nulls = nullPartition, rows
	}
	var dictionary table.TextBuilder
	dictionary.Append([]byte(value), false)
	indices := array.MakeFromData(table.NewData(arrow.PrimitiveTypes.Int32, rows, nulls, make([]byte, rows/8+1), make([]byte, 4*rows)))
	return array.NewDictionaryArray(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}, indices, dictionary.Take())
}
