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

// Write writes the groups as a table, in the format given by the extension of name. It has no line for the total.
func (r *Report) Write(name string, writing formats.Writing, out io.Writer) error {
	target, err := writing.For(name)
	if err != nil {
		return err
	}
	t := r.asTable()
	return target.Write(out, t.fields, func(w table.Writer) error {
		if len(r.Groups) == 0 {
			return nil
		}
		return w.WriteRows(t.columns, nil)
	})
}

func (r *Report) asTable() *groupTable {
	t := &groupTable{groups: r.Groups}
	for _, name := range r.By {
		t.addTexts(name, func(g Group) string { return g.Values[name] })
	}
	t.addCounts("batches", func(g Group) int { return g.Batches })
	t.addCounts("rows", func(g Group) int { return g.Rows })
	t.addCounts("ok", func(g Group) int { return g.OK })
	for _, tag := range r.Tags {
		t.addCounts(tag, func(g Group) int { return g.Tags[tag] })
	}
	for _, name := range r.Metrics {
		t.addFigures(name, func(g Group) *float64 { return g.Metrics[name] })
	}
	if slices.ContainsFunc(r.Groups, func(g Group) bool { return g.Estimated != nil }) {
		t.addTexts("estimated", func(g Group) string { return strings.Join(g.Estimated, ",") })
	}
	if r.Total.Outcomes == nil {
		return t
	}
	outcomes := func(g Group) *rules.Outcomes { return cmp.Or(g.Outcomes, &rules.Outcomes{}) }
	t.addCounts("outcome_contacted", func(g Group) int { return outcomes(g).Contacted })
	t.addCounts("outcome_free", func(g Group) int { return outcomes(g).Free })
	t.addCounts("outcome_invalid", func(g Group) int { return outcomes(g).Invalid })
	t.addCounts("outcome_dnd", func(g Group) int { return outcomes(g).DND })
	t.addFigures("contact_rate", func(g Group) *float64 {
		if g.Outcomes == nil {
			return nil
		}
		return &g.Outcomes.ContactRate
	})
	return t
}

// A groupTable has a row for each group.
type groupTable struct {
	groups  []Group
	fields  []arrow.Field
	columns []arrow.Array
}

func (t *groupTable) add(name string, builder array.Builder, appendCell func(Group)) {
	for _, g := range t.groups {
		appendCell(g)
	}
	t.fields, t.columns = append(t.fields, arrow.Field{Name: name, Type: builder.Type(), Nullable: true}), append(t.columns, builder.NewArray())
}

func (t *groupTable) addTexts(name string, value func(Group) string) {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	t.add(name, b, func(g Group) { b.Append(value(g)) })
}

func (t *groupTable) addCounts(name string, value func(Group) int) {
	b := array.NewInt64Builder(memory.DefaultAllocator)
	t.add(name, b, func(g Group) { b.Append(int64(value(g))) })
}

func (t *groupTable) addFigures(name string, value func(Group) *float64) {
	b := array.NewFloat64Builder(memory.DefaultAllocator)
	t.add(name, b, func(g Group) {
		if figure := value(g); figure == nil {
			b.AppendNull()
		} else {
			b.Append(*figure)
		}
	})
}
