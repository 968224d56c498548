package rollup

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"sluice/rules"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/table"
)

// A Report has the counts of some batches, as they were at their audits, by group.
type Report struct {
	By      []string `json:"by"`
	Tags    []string `json:"tags"` // those that occur, in display order
	Metrics []string `json:"metrics"`
	Groups  []Group  `json:"groups"`
	Total   Group    `json:"total"`
	// Dimensions lists everything that these batches can be grouped by. A receipt leaves it out.
	Dimensions []string `json:"dimensions,omitempty"`
}

// A Group is one line of a [Report].
type Group struct {
	Values  map[string]string `json:"values,omitempty"` // for each of By
	Batches int               `json:"batches"`
	Rows    int               `json:"rows"`
	OK      int               `json:"ok"`
	Tags    map[string]int    `json:"tags"`
	// A metric is nil if none of the group's batches has it, or if its divisor is zero.
	Metrics map[string]*float64 `json:"metrics,omitempty"`
}

// ReportOf returns a report with every group of one roll-up, or nil if r is nil.
func ReportOf(r *rules.Rollup) *Report {
	if r == nil {
		return nil
	}
	s := NewSum(Dimensions(r))
	s.Add(r, nil)
	return s.Report()
}

// Dimensions returns the names of the columns that a roll-up is grouped by.
func Dimensions(r *rules.Rollup) []string {
	names := []string{}
	for _, c := range r.By {
		names = append(names, c.Name)
	}
	return names
}

// OrderTags returns the built-in tags in their order, then a profile's own by name, and unsampled last.
func OrderTags(tags []string) []string {
	builtIn := rules.Tags()
	rank := func(tag string) int {
		if at := slices.Index(builtIn, tag); at >= 0 {
			return at
		} else if tag == rules.TagUnsampled {
			return len(builtIn) + 1
		}
		return len(builtIn)
	}
	ordered := append([]string{}, tags...)
	slices.SortFunc(ordered, func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b)) })
	return ordered
}

// Write writes the groups as a table, in the format given by the extension of name. It has no line for the total.
func (r *Report) Write(name string, writing formats.Writing, out io.Writer) error {
	target, err := writing.For(name)
	if err != nil {
		return err
	}
	var fields []arrow.Field
	add := func(kind arrow.DataType, names ...string) {
		for _, name := range names {
			fields = append(fields, arrow.Field{Name: name, Type: kind, Nullable: true})
		}
	}
	add(arrow.BinaryTypes.String, r.By...)
	add(arrow.PrimitiveTypes.Int64, slices.Concat([]string{"batches", "rows", "ok"}, r.Tags)...)
	add(arrow.PrimitiveTypes.Float64, r.Metrics...)
	lines := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for _, g := range r.Groups {
		columns := lines.Fields()
		for i, name := range r.By {
			columns[i].(*array.StringBuilder).Append(g.Values[name])
		}
		columns = columns[len(r.By):]
		counts := []int{g.Batches, g.Rows, g.OK}
		for _, tag := range r.Tags {
			counts = append(counts, g.Tags[tag])
		}
		for i, count := range counts {
			columns[i].(*array.Int64Builder).Append(int64(count))
		}
		for i, name := range r.Metrics {
			if column := columns[len(counts)+i].(*array.Float64Builder); g.Metrics[name] == nil {
				column.AppendNull()
			} else {
				column.Append(*g.Metrics[name])
			}
		}
	}
	return target.Write(out, fields, func(w table.Writer) error {
		if len(r.Groups) == 0 {
			return nil
		}
		return w.WriteRows(lines.NewRecord().Columns(), nil)
	})
}
