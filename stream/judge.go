package stream

import (
	"errors"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"sluice/rules"
	"sluice/state"
)

// judge looks the batch's numbers up as if the freed versions had never been.
func (r *run) judge(in *prepared, id string, freed []uint64) (*rules.Verdicts, error) {
	found := rules.Lookups{Today: r.today(), Date: r.date}
	var filters []func(state.Contact) bool
	for _, cooldown := range r.profile.Cooldowns {
		filters = append(filters, func(c state.Contact) bool {
			return cooldown.Counts(rules.Contact{Profile: c.Profile, Day: c.Day}, rules.Contact{Profile: r.Profile, Day: r.date})
		})
	}
	stored := make([]func(state.Contact) bool, len(filters))
	for i, counts := range filters {
		stored[i] = func(c state.Contact) bool { return counts(c) && !slices.Contains(freed, c.Version) }
	}
	numbers := in.audit.Numbers()
	var lookups errgroup.Group
	lookups.Go(func() (err error) {
		found.DNDUntil, err = r.store.DNDUntil(numbers)
		return err
	})
	var err error
	found.Contacts, err = r.store.CountContacts(numbers, stored...)
	if err := errors.Join(err, lookups.Wait()); err != nil {
		return nil, err
	}
	for _, earlier := range r.dryReleases {
		for i, counts := range filters {
			if earlier.Batch != id && counts(earlier.Contact) {
				countShared(found.Contacts[i], numbers, earlier.Numbers)
			}
		}
	}
	return in.audit.Judge(found), nil
}

// countShared adds one to the count of each of numbers that others has too. Both ascend.
func countShared(counts []uint8, numbers, others []uint64) {
	for position, number := range numbers {
		for len(others) > 0 && others[0] < number {
			others = others[1:]
		}
		if len(others) > 0 && others[0] == number && counts[position] < math.MaxUint8 {
			counts[position]++
		}
	}
}
