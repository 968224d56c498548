package lists

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A Recovery says what has been read back from the targets after a restore.
type Recovery struct {
	// Batches has the ids of the new history batches, one for each load that the state lacked.
	Batches  []string `json:"batches"`
	Contacts int      `json:"contacts"`
	OptOuts  int      `json:"opt_outs"`
	// Missing says what no table could tell.
	Missing []string `json:"missing"`
	// Lifted means that the state releases people again.
	Lifted bool `json:"lifted"`
	// Held has the batches that wait for approval.
	Held    []string              `json:"held"`
	Pending []batch.PendingChange `json:"pending"`
}

// RecoverLoss reads the contacts and opt-outs that a restored state lacks back from the tables, and lifts the hold.
// If a target cannot be read, the hold stays. With acceptLoss it reads nothing, and lifts the hold.
func (s *Service) RecoverLoss(ctx context.Context, acceptLoss bool) (*Recovery, error) {
	done := &Recovery{Batches: []string{}, Held: []string{}, Pending: []batch.PendingChange{}, Lifted: true}
	detail := "the loss was accepted"
	if acceptLoss {
		done.Missing = []string{"all contacts, opt-outs and erasures since the backup, which were not read back"}
	} else {
		if err := s.readBack(ctx, done); err != nil {
			return nil, err
		}
		detail = repo.Plural(done.Contacts, "contact") + ", " + repo.Plural(done.OptOuts, "opt-out")
	}
	tx := s.Repo.Begin()
	defer tx.End()
	records, err := s.Repo.All()
	for _, r := range records {
		if r.Held != nil {
			done.Held = append(done.Held, r.ID())
		}
	}
	done.Lifted = done.Lifted || !s.Dispatcher.AwaitsRecovery()
	if err != nil || !done.Lifted {
		return done, err
	}
	_ = tx.SetNote(deliver.RestoreHold, nil) // removing cannot fail
	tx.LogChange("recover", "", detail)
	return done, tx.Commit()
}

func (s *Service) readBack(ctx context.Context, done *Recovery) error {
	loss, err := s.Dispatcher.FindLoss(ctx, nil, true)
	if err != nil {
		return err
	}
	missing := func(format string, args ...any) { done.Missing = append(done.Missing, fmt.Sprintf(format, args...)) }
	for _, failure := range loss.Failures {
		missing("what is in %s", fault.Message(failure))
		done.Lifted = false
	}
	// The opt-outs come first. Once a load is recorded, a second attempt could not tell its withdrawn rows from those that never passed.
	change, tally := dndChange{action: "recover", DNDOptions: DNDOptions{Reason: "withdrawn in a table after the backup"}}, newTally()
	for _, number := range loss.OptOuts {
		change.optOuts = append(change.optOuts, optOut{number: number, until: state.Forever})
	}
	if err := s.commitDND(ctx, change, tally); err != nil {
		return err
	}
	done.OptOuts = len(loss.OptOuts)
	for _, load := range loss.Loads {
		switch {
		case load.Withdrawn:
			missing("the people of batch %s, which was undone, so that its rows are gone", load.Batch)
		case len(loss.Failures) > 0: // another table may have more of its rows, and a load is recorded only once
		case len(load.Unread) == len(load.Deliveries):
			missing("the people of batch %s, since %s cannot be read back", load.Batch, strings.Join(load.Unread, " and "))
			done.Lifted = false
		default:
			if len(load.Unread) > 0 {
				missing("any people of batch %s that only %s got", load.Batch, strings.Join(load.Unread, " and "))
			}
			if err := s.commitLoad(load, done); err != nil {
				return err
			}
		}
	}
	if len(done.Batches) > 0 {
		missing("the dates of the lost batches: their people count as contacted on the day of the load, so add any later date with sluice history import")
	}
	counts := func(p settings.Profile) bool { return p.Person != "" || p.Sample != nil && p.Sample.Per != "" }
	if names, _ := s.Config.ProfilesWith("", "", counts); len(done.Batches) > 0 && len(names) > 0 {
		missing("the persons and the quota places of the lost batches: their people count only by the numbers that were released")
	}
	for _, removal := range loss.Removals {
		if err := s.commitRemoval(removal); err != nil {
			return err
		}
		if text := "why batch " + removal.Batch + " was taken out of a target: its contacts still count, so repeat any undo"; !slices.Contains(done.Missing, text) {
			missing("%s", text)
		}
	}
	for _, rows := range loss.Erasures {
		missing("whose erasure deleted %s: repeat it with sluice erase", rows)
	}
	missing("opt-outs since the backup of people who had no row in a table: import them again")
	missing("erasures, results and batches without a table since the backup: repeat them")
	// The recovered loads may have people who were on the list already.
	result, err := s.Dispatcher.Converge(ctx, &repo.Search{}, slices.Concat(done.Batches, tally.Batches)...)
	done.Pending = result.Pending
	return err
}

// commitRemoval takes a delivery back, as its target has done already. Otherwise it would count as done, or be loaded again beside its successor.
func (s *Service) commitRemoval(removal deliver.LostRemoval) error {
	tx := s.Repo.Begin()
	defer tx.End()
	r, err := s.Repo.Find(removal.Batch)
	if r == nil || err != nil {
		return err
	}
	d := r.FindDelivery(removal.Delivery)
	if d == nil {
		return nil
	}
	d.TakeBack()
	tx.Refusals = append(tx.Refusals, d.ForgetRefusals())
	if err := tx.Save(r); err != nil {
		return err
	}
	s.Dispatcher.DispatchPending(tx, r)
	return nil
}

// commitLoad records a lost load as a history import that has deliveries, so that later opt-outs reach its rows.
func (s *Service) commitLoad(load *deliver.LostLoad, done *Recovery) error {
	slices.Sort(load.Numbers)
	numbers, id := slices.Compact(load.Numbers), "recovered-"+load.ID
	tx := s.Repo.Begin()
	defer tx.End()
	// Without a hold, the load may be that of a batch which committed while the ledgers were read.
	records, err := s.Repo.All()
	hasLoad := func(r *batch.Record) bool {
		return r.ID() == id || slices.ContainsFunc(r.Deliveries, func(d *batch.DeliveryState) bool { return d.Load == load.ID })
	}
	if err != nil || slices.ContainsFunc(records, hasLoad) {
		return err
	}
	r := &batch.Record{Profile: &load.Profile, Content: id, Deliveries: load.Deliveries, Stored: state.Batch{ID: id, Version: tx.Seq}, Receipt: batch.Receipt{
		Batch: id, Date: settings.FormatDay(load.Day), Status: batch.StatusDone, History: true, File: "batch " + load.Batch, Committed: tx.Time,
		Rows: len(numbers), OK: len(numbers), Contacts: len(numbers), Tags: map[string]int{}, DNDEntries: s.Repo.Store.DNDEntries(),
	}}
	tx.Releases = []state.Release{{Contact: state.Contact{Batch: id, Version: tx.Seq, Day: load.Day}, Numbers: numbers}}
	tx.LogChange("recover", id, repo.Plural(len(numbers), "contact")+" of batch "+load.Batch)
	// People may have opted out since the restore, while the state did not know of these rows.
	until, err := s.Repo.Store.DNDUntil(numbers)
	search := &repo.Search{Kind: batch.Withdrawn, Only: []state.Batch{r.Stored}}
	for i, number := range numbers {
		if err == nil && until[i] >= s.Config.Today() {
			search.Numbers = append(search.Numbers, number)
		}
	}
	tx.Put(r)
	if err == nil {
		_, err = tx.Queue(search)
	}
	if err == nil {
		err = tx.Commit()
	}
	done.Batches, done.Contacts = append(done.Batches, id), done.Contacts+len(numbers)
	return err
}
