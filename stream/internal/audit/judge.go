package audit

import (
	"bytes"
	"cmp"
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

// A basis is everything in the state that a batch's verdicts and its stored file depend on.
type basis struct {
	seq    uint64 // the first commit that it may not have seen
	freed  []uint64
	erased []uint64
	rules.Lookups
}

// errStale means that the state has changed since a batch's look-ups, in a way that matters to it.
var errStale = errors.New("the state changed during the audit")

// lookUp fills in the rest of a basis. It ignores the contacts that are being freed.
func (r *run) lookUp(b *basis, in *prepared, id string) (err error) {
	b.Today, b.Date = r.config.Today(), r.date
	var lookups errgroup.Group
	lookups.Go(func() (err error) {
		if b.DNDUntil, err = r.repo.Store.DNDUntil(in.audit.Numbers()); err == nil {
			b.erased, err = r.repo.ErasedNumbers()
		}
		return err
	})
	b.Contacts, err = r.countContacts(in.audit.Numbers(), id, b.freed)
	return errors.Join(err, lookups.Wait())
}

// confirm returns the version that is replaced as it is now, or errStale if the basis no longer holds.
// It looks the numbers up again only if the DND list or the contacts have changed.
func (r *run) confirm(tx *repo.Tx, b *basis, in *prepared, record *batch.Record) (*batch.Record, error) {
	old, replay, err := r.findEarlier(tx, record)
	if err != nil {
		return nil, err
	} else if replay || !slices.Equal(old.VersionsToFree(r.Contacts), b.freed) {
		return nil, errStale
	}
	dndChanged, contactsChanged := tx.ChangedSince(b.seq)
	if dndChanged {
		until, untilErr := r.repo.Store.DNDUntil(in.audit.Numbers())
		erased, err := r.repo.ErasedNumbers()
		if err != nil || untilErr != nil || !slices.Equal(until, b.DNDUntil) || !slices.Equal(erased, b.erased) {
			return nil, cmp.Or(err, untilErr, errStale)
		}
	}
	if contactsChanged {
		if counts, err := r.countContacts(in.audit.Numbers(), record.ID(), b.freed); err != nil || !slices.EqualFunc(counts, b.Contacts, bytes.Equal) {
			return nil, cmp.Or(err, errStale)
		}
	}
	return old, nil
}

// countContacts returns, for each cool-down and each number, how many contacts count.
func (r *run) countContacts(numbers []uint64, id string, freed []uint64) ([][]uint8, error) {
	var windows, filters []func(state.Contact) bool // for each cool-down
	for _, cooldown := range r.profile.Cooldowns {
		inWindow := func(c state.Contact) bool {
			return cooldown.Counts(rules.Contact{Profile: c.Profile, Day: c.Day}, rules.Contact{Profile: r.Profile, Day: r.date})
		}
		windows = append(windows, inWindow)
		filters = append(filters, func(c state.Contact) bool { return inWindow(c) && !slices.Contains(freed, c.Version) })
	}
	counts, err := r.repo.Store.CountContacts(numbers, filters...)
	if err != nil {
		return nil, err
	}
	for _, earlier := range r.dry.releases {
		for i, inWindow := range windows {
			if earlier.Batch != id && inWindow(earlier.Contact) {
				countShared(counts[i], numbers, earlier.Numbers)
			}
		}
	}
	return counts, nil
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
