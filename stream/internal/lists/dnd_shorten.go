package lists

import (
	"context"

	"sluice/state"
	"sluice/stream/internal/fault"
)

// ShortenDND gives entries an earlier last day, whoever has listed them. It takes one commit, so no audit finds a number unlisted meanwhile.
func (s *Service) ShortenDND(ctx context.Context, numbers []string, o DNDOptions) (*Tally, error) {
	if o.Until == "" {
		return nil, fault.Code("until_missing").Usagef("--until is missing: give the new last day, or end the entry now with sluice dnd remove")
	}
	until, err := s.parseUntil(o.Until)
	if err != nil {
		return nil, err
	}
	change := newChange("dnd shorten", o)
	change.shortens = true
	return s.cutEntries(ctx, change, numbers, until)
}

// planShortening leaves out the numbers that are not listed beyond their new day, so it lists nobody.
func (s *Service) planShortening(c *dndChange, numbers []uint64) (*dndPlan, error) {
	p := newPlan()
	err := s.Repo.Store.EachListingHistory(numbers, func(position int, history []state.Listing) {
		if o := c.optOuts[position]; p.lastDay(history) > o.until {
			p.add(o.number, history, state.Listing{Kind: state.ListingSet, Until: o.until}, "")
		}
	})
	return p, err
}
