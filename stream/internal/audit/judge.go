package audit

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/repo"
)

// A basis is everything in the state that a batch's verdicts and its stored file depend on.
type basis struct {
	seq      uint64 // the first commit that it may not have seen
	freed    []uint64
	erased   []uint64
	warnings []string // about the batches that it shares its sample's places with
	rules.Lookups
}

// errStale means that the state has changed since a batch's look-ups, in a way that matters to it.
var errStale = errors.New("the state changed during the audit")

// lookUp fills in the rest of a basis. It ignores the contacts that are being freed.
func (r *run) lookUp(b *basis, audit *rules.Audit, id string) error {
	b.Today, b.Date = r.config.Today(), r.date
	var lookups errgroup.Group
	lookups.Go(func() error { return r.lookUpDND(b, audit) })
	err := errors.Join(r.lookUpContacts(b, audit, id), r.lookUpPlaces(b, id))
	return errors.Join(err, lookups.Wait())
}

func (r *run) lookUpDND(b *basis, audit *rules.Audit) (err error) {
	if b.DNDUntil, err = r.repo.Store.DNDUntil(audit.Numbers()); err != nil {
		return err
	}
	if b.Persons.DNDUntil, err = r.repo.Store.DNDUntil(audit.Persons()); err != nil {
		return err
	}
	b.erased, err = r.repo.ErasedNumbers()
	return err
}

func (r *run) lookUpContacts(b *basis, audit *rules.Audit, id string) (err error) {
	if b.Contacts, err = r.countContacts(audit.Numbers(), false, id, b.freed); err != nil {
		return err
	}
	if b.Persons.Contacts, err = r.countContacts(audit.Persons(), true, id, b.freed); err != nil {
		return err
	}
	b.Invalid = nil
	isDead := func(c state.Contact) bool {
		return c.Outcome == state.Invalid && r.profile.IsInvalid(c.Day, r.date) && !slices.Contains(b.freed, c.Version)
	}
	return r.repo.Store.EachContact(audit.Numbers(), isDead, func(position int, _ state.Contact) {
		if b.Invalid == nil {
			b.Invalid = make([]uint8, len(audit.Numbers()))
		}
		b.Invalid[position] = 1
	})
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
	now := *b
	err = r.lookUpPlaces(&now, record.ID())
	dndChanged, contactsChanged := tx.ChangedSince(b.seq)
	if dndChanged {
		err = errors.Join(err, r.lookUpDND(&now, in.audit))
	}
	if contactsChanged {
		err = errors.Join(err, r.lookUpContacts(&now, in.audit, record.ID()))
	}
	if err == nil && (!maps.Equal(now.Places.Taken, b.Places.Taken) || (dndChanged || contactsChanged) && !now.sameLookups(b)) {
		err = errStale
	}
	return old, err
}

func (b *basis) sameLookups(other *basis) bool {
	return slices.Equal(b.DNDUntil, other.DNDUntil) && slices.Equal(b.Persons.DNDUntil, other.Persons.DNDUntil) && slices.Equal(b.erased, other.erased) &&
		slices.EqualFunc(b.Contacts, other.Contacts, bytes.Equal) && slices.EqualFunc(b.Persons.Contacts, other.Persons.Contacts, bytes.Equal) &&
		bytes.Equal(b.Invalid, other.Invalid)
}

// countContacts returns, for each cool-down and each number or person, how many contacts count.
func (r *run) countContacts(numbers []uint64, persons bool, id string, freed []uint64) ([][]uint8, error) {
	var windows, filters []func(state.Contact) bool // for each cool-down
	for _, cooldown := range r.profile.Cooldowns {
		inWindow := func(c state.Contact) bool {
			return c.Person == persons && cooldown.Counts(rules.Contact{Profile: c.Profile, Day: c.Day}, rules.Contact{Profile: r.Profile, Day: r.date})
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
func (r *run) rollUp(count func() *rules.Rollup) *rules.Rollup {
	if !r.profile.RollsUp() {
		return nil
	}
	counts := count()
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
	for i := range strata {
		r.profile.Relabel(&strata[i], func(value string) string { return redact.Phones(value, r.profile.Phone.Country) })
	}
	return strata
}

func failedRows(r batch.Receipt) int { return r.Rows - r.OK - r.Tags[rules.TagUnsampled] }
