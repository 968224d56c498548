package upkeep

import (
	"context"
	"maps"
	"slices"

	"sluice/state"
	"sluice/stream/internal/repo"
)

// countEarlierOutcomes gives each batch the counts of the results that format 1 kept only in its contacts.
func (s *Service) countEarlierOutcomes(ctx context.Context) error {
	totals := map[uint64]repo.OutcomeChanges{} // by version
	for c, numbers := range s.Repo.Store.Cohorts() {
		if c.Outcome == state.Unreported {
			continue
		} else if totals[c.Version] == nil {
			totals[c.Version] = repo.OutcomeChanges{}
		}
		totals[c.Version].Add(nil, c.Outcome, numbers)
	}
	records, err := s.Repo.Select(func(b repo.Summary) bool { return totals[b.Version] != nil && !b.History })
	for _, r := range records {
		changes := totals[r.Stored.Version]
		releases, _ := s.Repo.Releases(ctx, r, func(uint64) bool { return true }) // what cannot be read stays without a group
		numbers := slices.Sorted(maps.Keys(releases))
		err := s.Repo.Store.EachContact(numbers, func(c state.Contact) bool { return c.Version == r.Stored.Version }, func(position int, c state.Contact) {
			changes.Add(nil, c.Outcome, -1)
			changes.Add(releases[numbers[position]].Group, c.Outcome, 1)
		})
		if err == nil {
			err = s.commitOutcomes(ctx, r.Stored, changes)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// commitOutcomes leaves a batch alone that an earlier attempt has counted.
func (s *Service) commitOutcomes(ctx context.Context, version state.Batch, changes repo.OutcomeChanges) error {
	tx := s.Repo.Begin()
	defer tx.End()
	r, err := tx.FindVersion(version.ID, version.Version)
	if r == nil || err != nil || r.Receipt.Outcomes != nil {
		return err
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := tx.CountOutcomes(r, changes); err != nil {
		return err
	}
	return tx.Commit()
}
