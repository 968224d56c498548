package stream

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/rollup"
)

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
	if len(o.By) > rollup.MaxDimensions || len(slices.Compact(slices.Sorted(slices.Values(o.By)))) < len(o.By) {
		return nil, fault.Usagef("--by takes up to %d different columns", rollup.MaxDimensions)
	}
	records, err := e.chooseRecords(o)
	if err != nil {
		return nil, err
	}
	s, dimensions := rollup.NewSum(o.By), slices.Sorted(maps.Keys(batchDimensions(Receipt{})))
	err = e.eachRollup(ctx, records, func(r *record, sum *rules.Rollup) error {
		for _, col := range sum.By {
			if !slices.Contains(dimensions, col.Name) {
				dimensions = append(dimensions, col.Name)
			}
		}
		s.Add(sum, batchDimensions(r.Receipt))
		if s.Groups() > maxReportGroups {
			return fault.Usagef("the report would have more than %d lines: group by fewer columns, or choose fewer batches", maxReportGroups)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, name := range o.By {
		if len(records) > 0 && column.Matches(dimensions, name) == nil {
			return nil, fault.Usagef("these batches were not rolled up by %q: choose from %s, or add it to the profile's report.by for later ones", redact.Shorten(name), strings.Join(dimensions, ", "))
		}
	}
	report := s.Report()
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
			sum, err := e.rollupOf(r)
			if err != nil {
				return err
			} else if sum == nil {
				sum = plainRollup(r.Receipt)
			}
			select {
			case decoded <- sum:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	both.Go(func() error {
		left := records
		for sum := range decoded {
			if err := visit(left[0], sum); err != nil {
				return err
			}
			left = left[1:]
		}
		return nil
	})
	return both.Wait()
}
