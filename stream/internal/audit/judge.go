package audit

import (
	"errors"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/output"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/repo"
)

// judge looks the batch's numbers up in the state, and returns the verdicts. It ignores the contacts that tx frees.
func (r *run) judge(tx *repo.Tx, in *prepared, id string) (*rules.Verdicts, error) {
	var windows, filters []func(state.Contact) bool // for each cool-down
	for _, cooldown := range r.profile.Cooldowns {
		inWindow := func(c state.Contact) bool {
			return cooldown.Counts(rules.Contact{Profile: c.Profile, Day: c.Day}, rules.Contact{Profile: r.Profile, Day: r.date})
		}
		windows = append(windows, inWindow)
		filters = append(filters, func(c state.Contact) bool { return inWindow(c) && !slices.Contains(tx.Free, c.Version) })
	}
	found, numbers := rules.Lookups{Today: r.config.Today(), Date: r.date}, in.audit.Numbers()
	var lookups errgroup.Group
	lookups.Go(func() (err error) {
		found.DNDUntil, err = r.repo.Store.DNDUntil(numbers)
		return err
	})
	var err error
	found.Contacts, err = r.repo.Store.CountContacts(numbers, filters...)
	if err := errors.Join(err, lookups.Wait()); err != nil {
		return nil, err
	}
	for _, earlier := range r.dry.releases {
		for i, inWindow := range windows {
			if earlier.Batch != id && inWindow(earlier.Contact) {
				countShared(found.Contacts[i], numbers, earlier.Numbers)
			}
		}
	}
	return in.audit.Judge(found), nil
}

// countShared adds one to the count of each number that is also in others. Both lists must ascend.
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

// rollUp returns nil if the profile needs no more than the receipt's own counts.
// Like strata, it hides phone numbers in the names of groups, because a receipt's readers may not see numbers.
func (r *run) rollUp(verdicts *rules.Verdicts) *rules.Rollup {
	if !r.profile.RollsUp() {
		return nil
	}
	counts := verdicts.Rollup()
	for _, by := range counts.By {
		for i, name := range by.Names {
			if hidden := redact.Phones(name, r.profile.Phone.Country); hidden != name {
				by.Names[i], by.Keys[i] = hidden, hidden
			}
		}
	}
	return counts
}

func (r *run) strata(verdicts *rules.Verdicts) []rules.Stratum {
	strata := verdicts.Strata()
	for _, s := range strata {
		for name, value := range s.Values {
			s.Values[name] = redact.Phones(value, r.profile.Phone.Country)
		}
	}
	return strata
}

// countRows returns how many rows a target gets, from its choice of rows and the result of [output.Pick].
func countRows(rows string, picked []bool, verdicts *rules.Verdicts, receipt batch.Receipt) (count int) {
	if picked == nil {
		return map[string]int{output.RowsAll: receipt.Rows, output.RowsOK: receipt.OK, output.RowsFailed: failedRows(receipt)}[rows]
	}
	for row := range picked {
		if ok, failed := verdicts.Row(row); picked[row] && output.IsChosen(rows, ok, failed) {
			count++
		}
	}
	return count
}

func failedRows(r batch.Receipt) int { return r.Rows - r.OK - r.Tags[rules.TagUnsampled] }
