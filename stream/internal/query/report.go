package query

import (
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"sluice/rules"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/rollup"
)

// ReportOptions choose batches, and how to group them. Every field is optional.
type ReportOptions struct {
	By       []string // the profile if empty
	From, To string   // the first and the last date
	Profiles []string
	// Batches, if set, are included whatever their status. Otherwise held and undone batches are left out.
	Batches []string
}

const maxReportGroups = 200_000

// batchDimensions returns what every batch can be grouped by. A roll-up's column of the same name overrides one.
func batchDimensions(r batch.Receipt) map[string]string {
	return map[string]string{"batch": r.Batch, "profile": r.Profile, "sender": r.Sender, "date": r.Date, "month": r.Date[:min(len(r.Date), len("2026-06"))]}
}

// Report adds up the stored roll-ups. It reads no rows.
func (s *Service) Report(ctx context.Context, o ReportOptions) (*rollup.Report, error) {
	if len(o.By) == 0 {
		o.By = []string{"profile"}
	}
	if len(o.By) > rollup.MaxDimensions || len(slices.Compact(slices.Sorted(slices.Values(o.By)))) < len(o.By) {
		return nil, fault.Code("too_many_groupings", "limit", rollup.MaxDimensions).Usagef("--by takes up to %d different columns", rollup.MaxDimensions)
	}
	records, err := s.chooseRecords(o)
	if err != nil {
		return nil, err
	}
	sum, dimensions := rollup.NewSum(o.By), slices.Sorted(maps.Keys(batchDimensions(batch.Receipt{})))
	byVersion := map[uint64]*batch.Record{}
	for _, r := range records {
		byVersion[r.Stored.Version] = r
	}
	err = s.eachRollup(ctx, records, func(r *batch.Record, counts *rules.Rollup) error {
		for _, by := range counts.By {
			if !slices.Contains(dimensions, by.Name) {
				dimensions = append(dimensions, by.Name)
			}
		}
		sum.Add(counts, batchDimensions(r.Receipt))
		if pool := byVersion[r.Pool]; pool != nil {
			if err := s.removeFromPool(sum, r, pool); err != nil {
				return err
			}
		}
		if sum.Groups() > maxReportGroups {
			return fault.Code("report_too_long", "limit", maxReportGroups).Usagef("the report would have more than %d lines: group by fewer columns, or choose fewer batches", maxReportGroups)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, name := range o.By {
		if len(records) > 0 && !column.HasName(dimensions, name) {
			return nil, fault.Code("not_rolled_up", "column", redact.Shorten(name), "columns", dimensions).Usagef("these batches were not rolled up by %q: choose from %s, or add it to the profile's report.by for later ones", redact.Shorten(name), strings.Join(dimensions, ", "))
		}
	}
	report := sum.Report()
	report.Dimensions = dimensions
	return report, nil
}

// removeFromPool makes a top-up's rows count once: in the top-up, and no longer as unsampled in the batch that they came from.
func (s *Service) removeFromPool(sum *rollup.Sum, topUp, pool *batch.Record) error {
	undrawn, err := s.Repo.UndrawnRollup(topUp)
	if err != nil {
		return err
	} else if undrawn == nil {
		tags := map[string]int{rules.TagUnsampled: topUp.Receipt.Rows}
		maps.Copy(tags, topUp.Receipt.Tags)
		undrawn = singleGroup(batch.Receipt{Rows: topUp.Receipt.Rows, Tags: tags})
	}
	sum.Subtract(undrawn, batchDimensions(pool.Receipt))
	return nil
}

func (s *Service) chooseRecords(o ReportOptions) (records []*batch.Record, err error) {
	from, to, err := s.parseDays(o.From, o.To)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(o.Batches))) {
		r, err := s.Repo.Get(id)
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	if records == nil {
		if records, err = s.Repo.All(); err != nil {
			return nil, err
		}
	}
	for _, name := range o.Profiles { // a profile that has left the configuration still has its batches
		if _, _, err := s.Config.Profile(name); err != nil && !slices.ContainsFunc(records, func(r *batch.Record) bool { return r.Receipt.Profile == name }) {
			return nil, err
		}
	}
	return slices.DeleteFunc(records, func(r *batch.Record) bool {
		return r.Receipt.History || len(o.Batches) == 0 && r.Receipt.Status != batch.StatusDone ||
			r.Day() < from || r.Day() > to || len(o.Profiles) > 0 && !slices.Contains(o.Profiles, r.Receipt.Profile)
	}), nil
}

// eachRollup visits the records' roll-ups in order. Another goroutine decodes the next ones meanwhile.
func (s *Service) eachRollup(ctx context.Context, records []*batch.Record, visit func(*batch.Record, *rules.Rollup) error) error {
	both, ctx := errgroup.WithContext(ctx)
	decoded := make(chan *rules.Rollup, 16)
	both.Go(func() error {
		defer close(decoded)
		for _, r := range records {
			counts, err := s.Repo.Rollup(r)
			if err != nil {
				return err
			} else if counts == nil {
				counts = singleGroup(r.Receipt)
			}
			select {
			case decoded <- counts:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	both.Go(func() error {
		left := records
		for counts := range decoded {
			if err := visit(left[0], counts); err != nil {
				return err
			}
			left = left[1:]
		}
		return nil
	})
	return both.Wait()
}

// singleGroup makes a roll-up from the receipt of a batch that has none stored.
func singleGroup(r batch.Receipt) *rules.Rollup {
	counts := &rules.Rollup{Tags: slices.Sorted(maps.Keys(r.Tags)), Counts: []int64{int64(r.Rows), int64(r.OK)}}
	if r.Outcomes != nil {
		counts.Outcomes = []rules.Outcomes{*r.Outcomes}
	}
	for _, tag := range counts.Tags {
		counts.Counts = append(counts.Counts, int64(r.Tags[tag]))
	}
	return counts
}
