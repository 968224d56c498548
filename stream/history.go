package stream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
)

// HistoryOptions need a Date or a DateColumn. Without a Profile the contacts count in every scope.
type HistoryOptions struct {
	BatchOptions
	DateColumn string
}

// ImportHistory records earlier contacts as a batch: one for each number and day of the list.
func (e *Engine) ImportHistory(ctx context.Context, list List, options HistoryOptions) (*Tally, error) {
	if (options.Date == "") == (options.DateColumn == "") {
		return nil, fault.Usagef("say when the calls were made, with either --date or --date-column")
	}
	date, err := e.argumentDay("--date", options.Date, 0)
	if err == nil && options.Profile != "" {
		_, _, err = e.settings.Profile(options.Profile)
	}
	if err := cmp.Or(err, options.Validate()); err != nil {
		return nil, err
	}
	tally, contacts, usable, conventions := newTally(), numbersByDay{}, 0, e.conventions(list.Input)
	dates := column.Named("date", options.DateColumn, "--date-column")
	sum, variant, err := e.readList(ctx, list, []column.Wanted{dates}, tally, func(row listRow) {
		day, ok := date, true
		if options.DateColumn != "" {
			day, ok = tally.readDay(conventions, row.text(1))
		}
		if ok {
			contacts[day], usable = append(contacts[day], row.number), usable+1
		} else {
			tally.report(row.row, row.text(0)+" "+row.text(1), FaultDate)
			tally.Undecided = true // a call was made, and the state does not know of it
		}
	})
	if err := cmp.Or(err, tally.checkAnyUsable(usable)); err != nil {
		return nil, err
	}

	// The same bytes, read another way, are other contacts.
	content := sha256.Sum256(fmt.Append(nil, sum+variant+conventions.DateOrder, date, []string{options.Profile, formats.FoldName(options.DateColumn), formats.FoldName(list.PhoneColumn)}))
	batch := record{Content: fmt.Sprintf("%x", content), Receipt: Receipt{
		Batch: cmp.Or(options.Batch, fmt.Sprintf("history-%.6x", content)), Profile: options.Profile, History: true,
		Date: formatDay(cmp.Or(date, e.today())), File: filepath.Base(list.Name), SHA256: sum,
		Rows: usable + tally.Unusable, OK: usable, Tags: map[string]int{}, Deliveries: []Delivery{},
	}}
	var releases []state.Release
	for _, day := range contacts.days() {
		releases = append(releases, state.Release{Contact: state.Contact{Batch: batch.Receipt.Batch, Profile: options.Profile, Day: day}, Numbers: contacts[day]})
		batch.Receipt.Date, batch.Receipt.Contacts = formatDay(day), batch.Receipt.Contacts+len(contacts[day])
	}
	receipt, err := e.commitHistory(batch, releases, options.BatchOptions)
	if !receipt.Replayed {
		tally.New = receipt.Contacts
	}
	tally.Known, tally.Receipt, tally.DryRun, tally.DNDEntries = usable-tally.New, &receipt, options.DryRun, e.store.DNDEntries()
	return tally, err
}

func (e *Engine) commitHistory(batch record, releases []state.Release, options BatchOptions) (Receipt, error) {
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	receipt := &batch.Receipt
	old, err := e.findRecord(receipt.Batch)
	if err != nil {
		return Receipt{}, err
	}
	if old != nil && !options.Replace {
		return e.replay(old, options.DryRun), old.checkReplay(batch, false)
	}
	if old != nil && slices.ContainsFunc(old.Deliveries, func(d *delivery) bool { return d.Status != StatusRemoved }) {
		return Receipt{}, fault.Usagef("batch %s has rows in a database: undo it first, or choose another --batch", receipt.Batch)
	}
	receipt.Status, receipt.DNDEntries = StatusDryRun, e.store.DNDEntries()
	if options.DryRun {
		return *receipt, nil
	}
	x := e.newEdit()
	for i := range releases {
		releases[i].Version = x.Seq
	}
	receipt.Status, receipt.Committed, x.Free, x.Releases = StatusDone, x.Time, old.freed(options.Contacts), releases
	batch.stored, x.Remove = state.Batch{ID: receipt.Batch, Version: x.Seq}, []string{receipt.Batch + heldSuffix}
	x.log("history import", receipt.Batch, counted(receipt.Contacts, "contact"))
	return *receipt, x.put(&batch).commit(nil)
}
