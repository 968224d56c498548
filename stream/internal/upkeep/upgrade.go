package upkeep

import (
	"context"
	"errors"
	"slices"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/repo"
)

// upgrade brings the records of a state from format 1 up to date, once.
// That format let opt-outs miss old batches, so it queues a search for everyone who is on the DND list.
func (s *Service) upgrade(ctx context.Context) error {
	if found, err := s.Repo.Note(state.UpgradedNote, new(bool)); err != nil || !found {
		return err
	}
	if err := s.countEarlierOutcomes(ctx); err != nil {
		return err
	}
	tx := s.Repo.Begin()
	defer tx.End()
	search, today := &repo.Search{Kind: batch.Withdrawn, KeepQuiet: true}, s.Config.Today()
	var erased []uint64
	lines := misreadLines{}
	err := s.Repo.Store.EachDNDEntry(func(entry state.DNDEntry) error {
		if entry.Until >= today {
			search.Numbers = append(search.Numbers, entry.Number)
			lines.add(entry)
		}
		if entry.Reason == batch.ErasedReason {
			erased = append(erased, entry.Number)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if tx.DND, err = lines.change(s.Repo.Store); err != nil {
		return err
	}
	search.Numbers = append(search.Numbers, lines.numbers()...)
	slices.Sort(search.Numbers)
	search.Numbers = slices.Compact(search.Numbers)
	if _, err := tx.Queue(search); err != nil {
		return err
	}
	records, err := s.Repo.AllOpen()
	if err != nil {
		return err
	}
	tx.PutAll(records) // which takes the finished ones out of the index of open batches
	if err := errors.Join(tx.AddErased(erased...), tx.SetNote(state.UpgradedNote, nil)); err != nil {
		return err
	}
	return tx.Commit()
}
