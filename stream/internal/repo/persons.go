package repo

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"sync"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/settings"
)

// hashKeyNote has the state's own key. A key from the configuration could be changed or lost, and would take every person's cool-down with it.
const hashKeyNote = "hash key"

// HashKey returns the key for the ids of persons. If the state has none yet, it commits one, or without create returns zero.
// With create, the caller must not hold the commit lock.
func (r *Repo) HashKey(create bool) (key rules.HashKey, _ error) {
	if found, err := r.Note(hashKeyNote, &key); err != nil || found || !create {
		return key, err
	}
	tx := r.Begin()
	defer tx.End()
	if found, err := r.Note(hashKeyNote, &key); err != nil || found {
		return key, err
	}
	if err := binary.Read(rand.Reader, binary.LittleEndian, &key); err != nil {
		return key, err
	}
	if err := tx.SetNote(hashKeyNote, key); err != nil {
		return key, err
	}
	return key, tx.Commit()
}

// ParsePerson returns the hash of an id that a user gave. create is as for [Repo.HashKey].
func (r *Repo) ParsePerson(c *settings.Config, id string, create bool) (uint64, error) {
	key, err := r.HashKey(create && c.HasPersons())
	hash := key.Hash([]byte(id))
	switch {
	case err != nil:
		return 0, err
	case key == rules.HashKey{} && !c.HasPersons():
		return 0, fault.Code("no_person_column").Usagef("no profile has a person column, so --person can find nobody: set person in the configuration, or give a number")
	case hash == 0:
		return 0, fault.Code("person_blank").Usagef("--person is blank: give the customer's id")
	}
	return hash, nil
}

// ScanPersons is [BatchFile.ScanVerdicts] that also fills in Persons, if they are wanted and the batch has them.
func (b *BatchFile) ScanPersons(ctx context.Context, wanted bool, visit func(Verdicts) error, others ...int) error {
	if !wanted || b.Profile.Person == "" {
		return b.ScanVerdicts(ctx, visit, others...)
	}
	positions, err := column.Find(b.Parquet.Names(), column.Named("person", b.Profile.Person, "person"))
	if err != nil {
		return err
	}
	return b.ScanVerdicts(ctx, func(v Verdicts) error {
		v.Persons, v.Columns = b.HashKey.HashAll(v.Columns[0]), v.Columns[1:]
		return visit(v)
	}, append(positions, others...)...)
}

// personsAmong returns the hashes among ascending numbers.
func personsAmong(numbers []uint64) []uint64 {
	if at := slices.IndexFunc(numbers, rules.IsPerson); at >= 0 {
		return numbers[at:]
	}
	return nil
}

// hasPerson reports whether a row's person is one of some ascending hashes.
func (v Verdicts) hasPerson(row int, persons []uint64) bool {
	if v.Persons == nil {
		return false
	}
	_, found := slices.BinarySearch(persons, v.Persons[row])
	return found
}

// NumbersOf returns the usable numbers in the stored rows of a person, ascending. unread names the batches that could not be read.
func (r *Repo) NumbersOf(ctx context.Context, person uint64) (numbers []uint64, unread []string, _ error) {
	return r.collect(ctx, func(v Verdicts, row int, number uint64) uint64 {
		if v.Persons[row] == person && rules.Fault(number) == "" {
			return number
		}
		return 0
	})
}

// PersonsOf is [Repo.NumbersOf] for the persons who were released with a number.
func (r *Repo) PersonsOf(ctx context.Context, wanted uint64) (persons []uint64, unread []string, _ error) {
	return r.collect(ctx, func(v Verdicts, row int, number uint64) uint64 {
		if number == wanted && v.OK.Value(row) {
			return v.Persons[row]
		}
		return 0
	})
}

// collect calls pick for every stored row of the batches that have persons, and returns its results other than zero.
func (r *Repo) collect(ctx context.Context, pick func(v Verdicts, row int, number uint64) uint64) (picked []uint64, unread []string, _ error) {
	if key, err := r.HashKey(false); err != nil || key == (rules.HashKey{}) {
		return nil, nil, err
	}
	summaries, err := r.Summaries(func(s Summary) bool { return s.HasPersons })
	if err != nil {
		return nil, nil, err
	}
	var versions []state.Batch
	for _, s := range summaries {
		versions = append(versions, state.Batch{ID: s.StoredID, Version: s.Version})
	}
	var mu sync.Mutex
	found := map[uint64]bool{}
	err = r.OpenEach(ctx, versions, func(i int, b *BatchFile, err error) error {
		if err == nil {
			err = b.scanNumbers(ctx, true, func(v Verdicts, numbers []uint64) {
				mu.Lock()
				defer mu.Unlock()
				for row, number := range numbers {
					if result := pick(v, row, number); result != 0 {
						found[result] = true
					}
				}
			})
		}
		mu.Lock()
		defer mu.Unlock()
		if fault.IsUnavailable(err) { // a cluster's store will be back
			return err
		} else if err != nil {
			unread = append(unread, fmt.Sprintf("batch %s: %s", summaries[i].ID, fault.Message(err)))
		}
		return ctx.Err()
	})
	slices.Sort(unread)
	return slices.Sorted(maps.Keys(found)), unread, err
}

// scanNumbers is [BatchFile.ScanPersons] with audit_phone read as numbers.
func (b *BatchFile) scanNumbers(ctx context.Context, withPersons bool, visit func(v Verdicts, numbers []uint64), others ...int) error {
	reader, err := rules.NewListReader(b.Profile.Phone.Country)
	if err != nil {
		return err
	}
	return b.ScanPersons(ctx, withPersons, func(v Verdicts) error {
		numbers, err := reader.Read(v.Columns[len(others)])
		if err == nil {
			visit(v, numbers)
		}
		return err
	}, others...)
}
