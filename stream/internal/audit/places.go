package audit

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/repo"
)

// lookUpPlaces counts the places in each stratum that other batches hold: those of the period or, without one, a top-up's own family.
// A version with the batch's id is being replaced, and holds none.
func (r *run) lookUpPlaces(b *basis, id string) (err error) {
	sample := r.profile.Sample
	var others []*batch.Record
	switch {
	case sample != nil && sample.Per != "":
		first, last := sample.Per.Around(r.date)
		others, err = inPeriod(r.repo, r.Profile, first, last)
		for _, dry := range r.dry.records {
			others = slices.DeleteFunc(others, func(o *batch.Record) bool { return o.ID() == dry.ID() && dry.Held == nil })
			if dry.Held == nil && dry.Day() >= first && dry.Day() <= last {
				others = append(others, dry)
			}
		}
	case r.topUp != nil:
		pool := r.topUp.pool.Stored.Version
		others, err = r.repo.Select(func(s repo.Summary) bool {
			return s.Status == batch.StatusDone && (s.Version == pool || s.Pool == pool)
		})
		b.Places.Wanted = r.topUp.wanted()
	default:
		return nil
	}
	others, b.warnings = withSameStrata(slices.DeleteFunc(others, func(o *batch.Record) bool { return o.ID() == id }), sample)
	b.Places.Taken = map[string]int{}
	for _, other := range others {
		for _, s := range other.Receipt.Sample {
			b.Places.Taken[other.Profile.KeyOf(s)] += s.Drawn - s.GivenBack
		}
	}
	return err
}

// inPeriod returns the batches that hold places of a profile, from the first day to the last.
func inPeriod(r *repo.Repo, profile string, first, last arrow.Date32) ([]*batch.Record, error) {
	return r.Select(func(s repo.Summary) bool {
		return s.Profile == profile && s.Status == batch.StatusDone && !s.History && s.Day >= first && s.Day <= last
	})
}

// withSameStrata leaves out the batches that were sampled by other columns, or not at all, and warns of them.
func withSameStrata(records []*batch.Record, sample *rules.Sample) (same []*batch.Record, warnings []string) {
	sameColumns := func(by []string) bool {
		return len(by) == len(sample.By) && !slices.ContainsFunc(sample.By, func(column string) bool {
			return !slices.ContainsFunc(by, func(name string) bool { return strings.EqualFold(name, column) })
		})
	}
	var others []string
	for _, r := range records {
		if own := r.Profile.Sample; own != nil && sameColumns(own.By) {
			same = append(same, r)
		} else {
			others = append(others, r.ID())
		}
	}
	if others != nil {
		warnings = []string{batch.OtherStrataWarning + column.List(others)}
	}
	return same, warnings
}
