package upkeep

import (
	"context"
	"fmt"
	"slices"

	"sluice/rules"
	"sluice/stream/internal/fault"
)

// maxNumbersOfPerson keeps an id such as 0, which stands for many customers, from erasing them all.
const maxNumbersOfPerson = 50

// ErasePerson is [Service.Erase] for a customer's id. It also erases each number in that person's stored rows.
func (s *Service) ErasePerson(ctx context.Context, id string) (*Erasure, error) {
	person, err := s.Repo.ParsePerson(s.Config, id, true)
	if err != nil {
		return nil, err
	}
	numbers, _, err := s.Repo.NumbersOf(ctx, person)
	if err != nil {
		return nil, err
	} else if len(numbers) > maxNumbersOfPerson {
		return nil, fault.Code("person_has_many_numbers", "numbers", len(numbers)).Refusef("this id has %d numbers, so it may stand for many customers: erase the numbers one by one", len(numbers))
	}
	return s.erase(ctx, person, &Erasure{Batches: []string{}})
}

// eraseLinked begins the erasure of all else that names the same customer, and adds it to the note.
// That must come before any row is blanked, since only the rows link numbers and persons. A file that cannot be read is reported when it is blanked.
func (s *Service) eraseLinked(ctx context.Context, noteKey string, note *erasureNote, done *Erasure) (err error) {
	persons := []uint64{note.Number}
	if !rules.IsPerson(note.Number) {
		if persons, _, err = s.Repo.PersonsOf(ctx, note.Number); err != nil {
			return err
		}
	}
	for _, person := range persons {
		numbers, _, err := s.Repo.NumbersOf(ctx, person)
		if err != nil {
			return err
		} else if len(numbers) > maxNumbersOfPerson {
			done.Unreachable = append(done.Unreachable, fmt.Sprintf("the other rows of an id that has %d numbers, and so may stand for many customers", len(numbers)))
			continue
		}
		for _, linked := range append(numbers, person) {
			if slices.Contains(note.all(), linked) {
				continue
			}
			note.Linked = append(note.Linked, linked)
			if _, err := s.beginErasure(noteKey, *note, linked, done); err != nil {
				return err
			}
		}
	}
	return nil
}
