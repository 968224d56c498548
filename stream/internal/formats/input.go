package formats

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"sluice/rules/cell"
	"sluice/stream/internal/delimited"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/jsonl"
	"sluice/stream/internal/parquet"
)

// Input says how a file is read. Every field is optional.
type Input struct {
	Format    string `json:"format,omitempty"    yaml:"format"`
	Encoding  string `json:"encoding,omitempty"  yaml:"encoding"`
	Delimiter string `json:"delimiter,omitempty" yaml:"delimiter"`
	LineEnd   string `json:"line_end,omitempty"  yaml:"line_end"`
	// Escape is what stands before a quote inside quotes: another quote, or a backslash.
	Escape string `json:"escape,omitempty" yaml:"escape"`
	Sheet  string `json:"sheet,omitempty"     yaml:"sheet"`
	// Columns names the columns of a file that has no header.
	Columns []string `json:"columns,omitempty" yaml:"columns"`
	// Types gives the types of JSON columns that are not text.
	Types     map[string]string `json:"types,omitempty"      yaml:"types"`
	DateOrder string            `json:"date_order,omitempty" yaml:"date_order"`
	Decimal   string            `json:"decimal,omitempty"    yaml:"decimal"`
	// Int96 is what Parquet's INT96 timestamps mean: utc or local.
	Int96 string `json:"int96,omitempty" yaml:"int96"`
	// Null is a further way in which CSV or Hive text writes a null, such as Sqoop's null.
	Null string `json:"null,omitempty" yaml:"null"`
}

// Over returns the settings, with each unset field taken from base.
func (in Input) Over(base Input) Input {
	in.Format, in.Encoding, in.Sheet = cmp.Or(in.Format, base.Format), cmp.Or(in.Encoding, base.Encoding), cmp.Or(in.Sheet, base.Sheet)
	in.Delimiter, in.LineEnd, in.Escape = cmp.Or(in.Delimiter, base.Delimiter), cmp.Or(in.LineEnd, base.LineEnd), cmp.Or(in.Escape, base.Escape)
	in.DateOrder, in.Decimal = cmp.Or(in.DateOrder, base.DateOrder), cmp.Or(in.Decimal, base.Decimal)
	in.Int96, in.Null = cmp.Or(in.Int96, base.Int96), cmp.Or(in.Null, base.Null)
	if in.Columns == nil {
		in.Columns = base.Columns
	}
	if in.Types == nil {
		in.Types = base.Types
	}
	return in
}

// Conventions returns how ambiguous cells are read. It leaves the zone unset.
func (in Input) Conventions() cell.Conventions {
	return cell.Conventions{DateOrder: strings.ToLower(in.DateOrder), Decimal: in.Decimal}
}

// Validate reports the first setting that is wrong.
func (in Input) Validate() error {
	_, _, formatErr := namedFormat(in.Format)
	_, encodingErr := findEncoding(in.Encoding)
	_, typesErr := jsonl.ParseTypes(in.Types)
	if escape := unescape(in.Escape); escape != "" && escape != `\` && escape != `"` {
		return fault.Usagef(`the escape is %q: it must be \ or "`, in.Escape)
	}
	if !slices.Contains([]string{"", parquet.Int96UTC, parquet.Int96Local}, strings.ToLower(in.Int96)) {
		return fault.Usagef("int96 is %q: it must be utc, for files from Hive and Spark, or local, for those from Impala", in.Int96)
	}
	if in.Columns != nil && len(in.Columns) == 0 {
		return fault.Usagef("columns is an empty list: name them, or leave it out")
	} else if err := cmp.Or(formatErr, encodingErr, typesErr, delimited.CheckMarks(unescape(in.Delimiter), unescape(in.LineEnd)), in.Conventions().Validate()); err != nil {
		return fault.Usagef("%w", err)
	}
	return nil
}

// unescape decodes a mark such as tab, \t or \001. In double quotes, YAML turns \001 into a NUL followed by 01, which is undone here.
func unescape(mark string) string {
	if rest, found := strings.CutPrefix(mark, "\x00"); found && len(rest) == 2 {
		mark = `\0` + rest
	}
	if strings.EqualFold(mark, "tab") {
		return "\t"
	} else if plain, err := strconv.Unquote(`"` + mark + `"`); err == nil {
		return plain
	}
	return mark
}

// FoldName is the same for names that differ only in letter case, width, spacing and Excel's guard.
func FoldName(name string) string {
	return strings.Map(func(r rune) rune {
		r = cmp.Or(width.LookupRune(r).Folded(), r)
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, string(cell.Unguard([]byte(name))))
}

// Unqualified returns a name without the table that Hive puts before it: phone for t.phone.
func Unqualified(name string) string {
	table, column, _ := strings.Cut(name, ".")
	isOdd := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if table == "" || column == "" || strings.ContainsFunc(table, isOdd) {
		return name
	}
	return column
}

// A Rename maps columns' old names to new ones. A file need not have those columns.
type Rename map[string]string

// Validate refuses an empty new name, and two different names for one column.
func (r Rename) Validate() error {
	seen := map[string]string{}
	for old, name := range r {
		if other, twice := seen[FoldName(old)]; strings.TrimSpace(name) == "" || twice && other != name {
			return fault.Code("bad_request").Usagef("rename gives %q no name, or two: give it one", old)
		}
		seen[FoldName(old)] = name
	}
	return nil
}

// Apply returns the new names.
func (r Rename) Apply(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		for old, renamed := range r {
			if FoldName(old) == FoldName(name) {
				names[i] = renamed
			}
		}
	}
	return names
}

// applyStrictly refuses to make two columns of one name.
func (r Rename) applyStrictly(names []string) ([]string, error) {
	renamed := r.Apply(names)
	for i, name := range renamed {
		for j := 0; name != names[i] && j < len(names); j++ {
			if j != i && FoldName(renamed[j]) == FoldName(name) {
				return nil, fault.Code("rename_clash", "columns", []string{names[i], names[j]}, "name", name).Refusef("both %q and %q would be named %q: rename one of them to something else", names[i], names[j], name)
			}
		}
	}
	return renamed, nil
}

// DistinctNames replaces blank and repeated names, which Parquet readers refuse.
func DistinctNames(header []string) []string {
	taken, names := map[string]bool{}, make([]string, len(header))
	for i, name := range header {
		names[i] = cmp.Or(name, fmt.Sprint("column_", i+1))
		for taken[strings.ToLower(names[i])] {
			names[i] += fmt.Sprint("_", i+1)
		}
		taken[strings.ToLower(names[i])] = true
	}
	return names
}
