package stream

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"golang.org/x/sync/errgroup"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// A Report is the counts of some batches at their audits, by group.
type Report struct {
	By      []string `json:"by"`
	Tags    []string `json:"tags"` // those that occur, in the order in which they are shown
	Metrics []string `json:"metrics"`
	Groups  []Group  `json:"groups"`
	Total   Group    `json:"total"`
	// Dimensions are all that these batches can be grouped by. A receipt leaves them out.
	Dimensions []string `json:"dimensions,omitempty"`
}

// A Group is one line of a [Report].
type Group struct {
	Values  map[string]string `json:"values,omitempty"` // for each of By
	Batches int               `json:"batches"`
	Rows    int               `json:"rows"`
	OK      int               `json:"ok"`
	Tags    map[string]int    `json:"tags"`
	// Metrics has nil for one that none of its batches has, or whose divisor is zero.
	Metrics map[string]*float64 `json:"metrics,omitempty"`
}

// ReportOptions choose batches, and how to group them. All may be empty.
type ReportOptions struct {
	By       []string // the profile if it is empty
	From, To string   // the first and the last date
	Profiles []string
	// Batches are taken whatever their status. Otherwise held and undone ones are left out.
	Batches []string
}

const maxReportGroups = 200_000

// batchDimensions are what any batch can be grouped by, unless its roll-up has a column of that name.
func batchDimensions(r Receipt) map[string]string {
	return map[string]string{"batch": r.Batch, "profile": r.Profile, "sender": r.Sender, "date": r.Date, "month": r.Date[:min(len(r.Date), len("2026-06"))]}
}

// Report sums the stored roll-ups. It reads no batch.
func (e *Engine) Report(ctx context.Context, o ReportOptions) (*Report, error) {
	if len(o.By) == 0 {
		o.By = []string{"profile"}
	}
	if len(o.By) > maxDimensions || len(slices.Compact(slices.Sorted(slices.Values(o.By)))) < len(o.By) {
		return nil, fault.Usagef("--by takes up to %d different columns", maxDimensions)
	}
	records, err := e.chooseRecords(o)
	if err != nil {
		return nil, err
	}
	s, dimensions := newAccumulator(o.By), slices.Sorted(maps.Keys(batchDimensions(Receipt{})))
	err = e.eachRollup(ctx, records, func(r *record, rollup *rules.Rollup) error {
		for _, column := range rollup.By {
			if !slices.Contains(dimensions, column.Name) {
				dimensions = append(dimensions, column.Name)
			}
		}
		s.add(rollup, batchDimensions(r.Receipt))
		if len(s.groups) > maxReportGroups {
			return fault.Usagef("the report would have more than %d lines: group by fewer columns, or choose fewer batches", maxReportGroups)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, name := range o.By {
		if len(records) > 0 && (wantedColumn{names: []string{name}}).matches(dimensions) == nil {
			return nil, fault.Usagef("these batches were not rolled up by %q: choose from %s, or add it to the profile's report.by for later ones", shorten(name), strings.Join(dimensions, ", "))
		}
	}
	report := s.report()
	report.Dimensions = dimensions
	return report, nil
}

func (e *Engine) chooseRecords(o ReportOptions) (records []*record, err error) {
	from, fromErr := e.argumentDay("--from", o.From, 0)
	to, toErr := e.argumentDay("--to", o.To, state.Forever)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	} else if from > to {
		return nil, fault.Usagef("--from is after --to: swap them")
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(o.Batches))) {
		r, err := e.record(id)
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	if records == nil {
		if records, err = e.records(); err != nil {
			return nil, err
		}
	}
	for _, name := range o.Profiles { // one that has left the configuration still has its batches
		if _, _, err := e.settings.Profile(name); err != nil && !slices.ContainsFunc(records, func(r *record) bool { return r.Receipt.Profile == name }) {
			return nil, err
		}
	}
	return slices.DeleteFunc(records, func(r *record) bool {
		return r.Receipt.History || len(o.Batches) == 0 && r.Receipt.Status != StatusDone ||
			r.day() < from || r.day() > to || len(o.Profiles) > 0 && !slices.Contains(o.Profiles, r.Receipt.Profile)
	}), nil
}

// eachRollup decodes ahead of visit, which gets them in their order.
func (e *Engine) eachRollup(ctx context.Context, records []*record, visit func(*record, *rules.Rollup) error) error {
	both, ctx := errgroup.WithContext(ctx)
	decoded := make(chan *rules.Rollup, 16)
	both.Go(func() error {
		defer close(decoded)
		for _, r := range records {
			rollup, err := e.rollupOf(r)
			if err != nil {
				return err
			} else if rollup == nil {
				rollup = plainRollup(r.Receipt)
			}
			select {
			case decoded <- rollup:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	both.Go(func() error {
		left := records
		for rollup := range decoded {
			if err := visit(left[0], rollup); err != nil {
				return err
			}
			left = left[1:]
		}
		return nil
	})
	return both.Wait()
}

// Write writes the groups as a table, in the format that name's extension says. It has no line for the total.
func (r *Report) Write(name string, writing Writing, out io.Writer) error {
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
