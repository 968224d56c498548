package delimited

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// A layout is a guess at a file's dialect, and at where its table starts.
type layout struct {
	dialect
	table.Start
	offset int // of the first row of data
	even   bool
	fault  error // if not even one record could be read
}

// findLayout tries each delimiter on the start of the file.
func findLayout(sample []byte, final bool, o Options) (layout, error) {
	firstLine, _, _ := bytes.Cut(sample, []byte("\n"))
	d, delimiters := dialect{backslash: o.Backslash, hive: o.Hive || o.Delimiter == hiveDelimiter}, []string{",", ";", "\t", "|"}
	switch {
	case o.Delimiter != "":
		delimiters = []string{o.Delimiter}
	case bytes.Contains(firstLine, []byte(hiveDelimiter)):
		d.hive, delimiters = true, []string{hiveDelimiter}
	case o.Hive:
		delimiters = []string{hiveDelimiter, "\t", ",", ";", "|"}
	}
	if o.LineEnd != "" && o.LineEnd != "\n" && o.LineEnd != "\r\n" && o.LineEnd != "\r" {
		d.lineEnd = []byte(o.LineEnd)
	}
	var guesses []layout
	for _, delimiter := range delimiters {
		d.delimiter = []byte(delimiter)
		guesses = append(guesses, try(d, sample, final, o))
	}
	best := slices.MaxFunc(guesses, func(a, b layout) int { return slices.Compare(a.rank(), b.rank()) })
	if best.Fit == table.Guessed && len(best.Names) == 1 { // the right delimiter may have lost only because it found a fault
		for _, other := range guesses {
			best.fault = cmp.Or(best.fault, other.fault)
		}
	}
	return best, cmp.Or(best.fault, o.Limits.CheckColumns(len(best.Names)), best.Check())
}

func (l layout) rank() []int {
	switch {
	case l.fault != nil:
		return []int{-1}
	case l.Fit == table.Recognised, l.Fit == table.Headerless:
		return []int{int(l.Fit), len(l.Names)}
	case l.even:
		return []int{int(l.Fit), 2, -l.Skip, len(l.Names)}
	}
	return []int{int(l.Fit), 1, -l.Skip, len(l.Names)}
}

func try(d dialect, sample []byte, final bool, o Options) layout {
	s, l := newScanner(d, o.Limits), layout{dialect: d}
	var rows [][]string
	var ends []int
	offset := 0
	for len(rows) < table.SampleRows && offset < len(sample) && l.fault == nil {
		var size int
		size, l.fault = s.next(sample[offset:], final)
		offset += size
		if l.fault == nil && !s.isEmpty() {
			rows, ends = append(rows, s.names()), append(ends, offset)
		}
	}
	switch {
	case len(rows) > 0:
	case l.fault == nil && final && o.Header.Columns != nil:
		return layout{dialect: d, Start: table.Start{Names: o.Header.Columns, Fit: table.Named}}
	case l.fault == nil && final:
		return layout{fault: ErrEmpty}
	case l.fault == nil || errors.Is(l.fault, errIncomplete):
		return layout{fault: fault.Code("no_line_end").Refusef("it has no header in its first %d bytes: check its format, and --line-end", len(sample))}
	default:
		return layout{fault: atLine(1+bytes.Count(sample[:offset], []byte("\n")), l.fault)}
	}
	l.fault, l.Start = nil, o.Header.Find(rows)
	if l.Skip > 0 {
		l.offset = ends[l.Skip-1]
	}
	if l.Fit == table.Guessed && d.hive && string(d.delimiter) == hiveDelimiter { // Hive writes no header
		l.Fit = table.Headerless
	}
	data := rows[l.Skip:]
	l.even = len(l.Names) > 1 && len(data) >= l.Skip-1 && !slices.ContainsFunc(data, func(row []string) bool { return len(row) != len(l.Names) })
	return l
}
