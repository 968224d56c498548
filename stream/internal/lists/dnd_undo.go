package lists

import (
	"cmp"
	"context"
	"slices"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/redact"
	"sluice/stream/internal/repo"
)

// UndoDND takes back one import. A number stays on the list if anyone else has listed it. Undoing an import again changes nothing.
func (s *Service) UndoDND(ctx context.Context, id string, o DNDOptions) (*Tally, error) {
	tally := newTally()
	withdraw, restore := newWithdrawal(o), &repo.Search{Kind: batch.Restored}
	if err := s.commitUndo(id, o, withdraw, restore, tally); err != nil {
		return nil, err
	}
	if !o.DryRun {
		return tally, s.converge(ctx, tally, withdraw, restore)
	}
	withdrawn, withdrawErr := s.Repo.Preview(ctx, *withdraw)
	restored, err := s.Repo.Preview(ctx, *restore)
	tally.Withdrawn, tally.Restored = withdrawn, restored
	return tally, cmp.Or(withdrawErr, err)
}

// commitUndo fills in the two searches, and commits them with the change. Undoing a sync
// lists again the numbers that it ended, so an undo may withdraw rows as well as restore them.
func (s *Service) commitUndo(id string, o DNDOptions, withdraw, restore *repo.Search, tally *Tally) error {
	tx := s.Repo.Begin()
	defer tx.End()
	imported, err := s.findUndoable(id)
	if err != nil {
		return err
	}
	restore.Cause = imported.Seq
	p, err := s.planUndo(imported, withdraw, restore)
	if err != nil {
		return err
	}
	tally.Import, tally.AlreadyUndone = imported.ID, imported.Undone
	tally.addPlan(p, s.Repo.Store.DNDEntries(), o.DryRun)
	if o.DryRun || imported.Undone {
		return nil
	}
	for _, search := range []*repo.Search{withdraw, restore} {
		if _, err := tx.Queue(search); err != nil {
			return err
		}
	}
	imported.Undone = true
	tx.DND = p.change(o.Reason, &imported)
	tx.LogChange("dnd undo", imported.ID, tally.describe())
	return tx.Commit()
}

func (s *Service) findUndoable(id string) (state.DNDImport, error) {
	imports, err := s.Repo.Store.DNDImports()
	if err != nil {
		return state.DNDImport{}, err
	}
	at := slices.IndexFunc(imports, func(i state.DNDImport) bool { return i.ID == id })
	if at < 0 {
		return state.DNDImport{}, fault.New(fault.NotFound, "there is no DND import %q: give the id from the import's answer, which sluice log also shows", redact.Excerpt(id))
	}
	// A sync stores only what differs from its source's earlier imports, so it depends on them.
	imported := imports[at]
	if later := lastSync(imports[at+1:], imported.Source); later.Sync && !imported.Undone {
		return imported, fault.Usagef("import %s has since replaced the list of source %s: undo that one first, or import the right file with --sync", later.ID, later.Source)
	}
	return imported, nil
}

// planUndo also gives the searches their numbers. For an import that is undone already, the plan is empty.
func (s *Service) planUndo(imported state.DNDImport, withdraw, restore *repo.Search) (*dndPlan, error) {
	p, today := newPlan(), s.Config.Today()
	isOwn := func(l state.Listing) bool { return l.Seq == imported.Seq }
	if imported.Undone {
		return p, nil
	}
	numbers, err := s.Repo.Store.NumbersWithListing(isOwn)
	if err != nil {
		return nil, err
	}
	err = s.Repo.Store.EachListingHistory(numbers, func(position int, history []state.Listing) {
		number, before := numbers[position], p.lastDay(history)
		after := p.lastDay(slices.DeleteFunc(history, func(l state.Listing) bool { return isOwn(l) && l.CanUndo() }))
		if !p.changeEntry(number, before, after) && after >= today {
			p.counts.Kept++
		}
		if after < today {
			restore.Numbers = append(restore.Numbers, number)
		} else if after > before {
			withdraw.Numbers = append(withdraw.Numbers, number)
		}
	})
	return p, err
}
