package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// findEarlier returns the version that already has the record's id, or nil, and whether the record is a replay of it.
// It refuses a record that is neither a replay nor allowed to be committed. The answer holds only while the Tx does.
func (r *run) findEarlier(_ *repo.Tx, record *batch.Record) (old *batch.Record, replay bool, err error) {
	old, err = r.repo.Find(record.ID())
	held, heldErr := r.repo.Find(batch.HeldID(record.ID()))
	if err := cmp.Or(err, heldErr, r.checkOwn(old, held)); err != nil {
		return nil, false, err
	}
	if r.held != nil {
		return old, false, cmp.Or(r.checkStillHeld(cmp.Or(held, old)), checkTakeBack(r.dispatcher, old, r.Contacts), r.checkDate())
	}
	replaces := func(other *batch.Record) bool {
		corrects := r.arrival.ReplacesHeld && other.Held != nil && !other.Receipt.Replacement && other.Content != record.Content
		return corrects || r.Replace && (record.Token == "" || record.Token != other.Token)
	}
	if held != nil && !replaces(held) && held.Content == record.Content && (r.Replace || old.Content != record.Content) {
		old = held // the held replacement has come again
	}
	old = cmp.Or(r.dry.records[record.ID()], old)
	if old != nil && old.Pool != 0 && replaces(old) { // only its record keeps its rows out of their pool
		return nil, false, fault.Code("top_up_not_replaceable", "batch", old.ID()).Refusef("batch %s is a top-up, so no list can replace it: undo it, and choose another --batch", old.ID())
	}
	if old == nil || replaces(old) {
		return old, false, cmp.Or(checkTakeBack(r.dispatcher, old, r.Contacts), r.checkDate())
	}
	if err := cmp.Or(old.CheckReplay(record, r.Date != ""), r.checkSameTargets(old)); err != nil {
		return nil, false, err
	}
	return old, true, nil
}

// checkSameTargets refuses a replay that names a new target.
// Delivering there could get people called twice, and ignoring it would lose the rows without a word.
func (r *run) checkSameTargets(old *batch.Record) error {
	for _, route := range r.routes {
		known := slices.ContainsFunc(old.Targets(), func(d *batch.DeliveryState) bool {
			return !d.Replaced && d.Target.Sink == route.Sink && strings.EqualFold(d.Target.Table, route.Table)
		})
		if !known && (r.Sink != "" || r.Table != "") {
			return fault.Code("batch_id_taken", "batch", old.ID()).Refusef("batch %s was recorded without %v: pass --replace to audit it again and deliver it there", old.ID(), route)
		}
	}
	return nil
}

func (r *run) checkDate() error {
	day, today := settings.FormatDay, r.config.Today()
	if apart := int(r.date - today); max(apart, -apart) > r.config.DateToleranceDays {
		return fault.Code("date_too_far", "date", day(r.date), "days", r.config.DateToleranceDays, "today", day(today)).Refusef("the date %s is more than %d days from today, %s: fix it, raise date_tolerance_days, or use sluice history import for earlier contacts",
			day(r.date), r.config.DateToleranceDays, day(today))
	}
	if purged, days := r.repo.Store.LastPurged(), r.profile.LongestCooldown(); purged != 0 && days > 0 && int(r.date-purged) < days {
		return fault.Code("date_before_purge", "date", day(r.date), "earliest", day(purged+arrow.Date32(days))).Refusef("the cool-down before %s reaches contacts that have been purged, up to %s: give a date from %s on",
			day(r.date), day(purged), day(purged+arrow.Date32(days)))
	}
	return nil
}
