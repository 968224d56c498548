package lists

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// HistoryOptions need a Date or a DateColumn. Without a Profile, the contacts count for every profile.
type HistoryOptions struct {
	batch.BatchOptions
	DateColumn string
}

// ImportHistory records earlier contacts as a batch, with one contact for each number and day in the list.
func (s *Service) ImportHistory(ctx context.Context, list List, o HistoryOptions) (*Tally, error) {
	if (o.Date == "") == (o.DateColumn == "") {
		return nil, fault.Usagef("say when the calls were made, with either --date or --date-column")
	}
	date, err := s.Config.FlagDay("--date", o.Date, 0)
	if err == nil && o.Profile != "" {
		_, _, err = s.Config.Profile(o.Profile)
	}
	if err := cmp.Or(err, o.Validate()); err != nil {
		return nil, err
	}
	tally, contacts, usable, conventions := newTally(), numbersByDay{}, 0, s.Config.Conventions(list.Input)
	sum, variant, err := s.readList(ctx, list, []column.Wanted{column.Named("date", o.DateColumn, "--date-column")}, tally, func(row listRow) {
		day, ok := date, true
		if o.DateColumn != "" {
			day, ok = tally.readDay(conventions, row.text(1))
		}
		if ok {
			contacts[day] = append(contacts[day], row.number)
			usable++
		} else {
			tally.report(row.row, row.text(0)+" "+row.text(1), FaultDate)
			tally.Undecided = true // a call was made, and the state does not know about it
		}
	})
	if err := cmp.Or(err, tally.checkAnyUsable(usable)); err != nil {
		return nil, err
	}
	// The same bytes give other contacts if they are read in another way.
	content := sha256.Sum256(fmt.Append(nil, sum+variant+conventions.DateOrder, date, []string{o.Profile, formats.FoldName(o.DateColumn), formats.FoldName(list.PhoneColumn)}))
	record := &batch.Record{Content: fmt.Sprintf("%x", content), Receipt: batch.Receipt{
		Batch: cmp.Or(o.Batch, fmt.Sprintf("history-%.6x", content)), Profile: o.Profile, History: true,
		Date: settings.FormatDay(cmp.Or(date, s.Config.Today())), File: filepath.Base(list.Name), SHA256: sum,
		Rows: usable + tally.Unusable, OK: usable, Tags: map[string]int{}, Deliveries: []batch.Delivery{},
	}}
	var releases []state.Release
	for _, day := range contacts.days() {
		releases = append(releases, state.Release{Contact: state.Contact{Batch: record.ID(), Profile: o.Profile, Day: day}, Numbers: contacts[day]})
		record.Receipt.Date = settings.FormatDay(day) // the last day stays
		record.Receipt.Contacts += len(contacts[day])
	}
	receipt, err := s.commitHistory(record, releases, o.BatchOptions)
	if !receipt.Replayed {
		tally.New = receipt.Contacts
	}
	tally.Known, tally.Receipt = usable-tally.New, &receipt
	tally.DryRun, tally.DNDEntries = o.DryRun, s.Repo.Store.DNDEntries()
	return tally, err
}

func (s *Service) commitHistory(record *batch.Record, releases []state.Release, o batch.BatchOptions) (batch.Receipt, error) {
	tx := s.Repo.Begin()
	defer tx.End()
	old, err := s.Repo.Find(record.ID())
	switch {
	case err != nil:
		return batch.Receipt{}, err
	case old != nil && !o.Replace:
		return s.Dispatcher.Replay(old, o.DryRun), old.CheckReplay(record, false)
	case old != nil && slices.ContainsFunc(old.Deliveries, func(d *batch.DeliveryState) bool { return d.Status != batch.StatusRemoved }):
		return batch.Receipt{}, fault.Usagef("batch %s has rows in a database: undo it first, or choose another --batch", record.ID())
	}
	receipt := &record.Receipt
	receipt.Status, receipt.DNDEntries = batch.StatusDryRun, s.Repo.Store.DNDEntries()
	if o.DryRun {
		return *receipt, nil
	}
	for i := range releases {
		releases[i].Version = tx.Seq
	}
	receipt.Status, receipt.Committed = batch.StatusDone, tx.Time
	record.Stored = state.Batch{ID: record.ID(), Version: tx.Seq}
	tx.Free, tx.Releases, tx.Remove = old.VersionsToFree(o.Contacts), releases, []string{batch.HeldID(record.ID())}
	tx.LogChange("history import", record.ID(), repo.Plural(receipt.Contacts, "contact"))
	return *receipt, tx.Save(record)
}
