package audit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/output"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/rollup"
	"sluice/stream/internal/settings"
)

// commitAndPublish commits a prepared batch, and then publishes its output.
//
// The order of the writes keeps two promises. The output is durable before the commit, so a full disk records nothing.
// The output gets its name only after the commit, so no file releases a number that the state does not know about.
// After a crash between the two, running the batch again is a replay, which writes the output from the stored file.
func (r *run) commitAndPublish(ctx context.Context, in *prepared, receipt batch.Receipt) (batch.Receipt, error) {
	receipt.SHA256 = in.sha256
	receipt.Batch = cmp.Or(receipt.Batch, fmt.Sprintf("%s-%s-%.12s", r.Profile, strings.ReplaceAll(receipt.Date, "-", ""), in.content))
	record := &batch.Record{Receipt: receipt, Profile: &r.profile, Content: in.content, Reading: in.reading, Token: r.arrival.Token}
	if r.held != nil {
		record.Inherit(r.held.Record)
	}
	record.Receipt.RulesVersion = in.rulesVersion
	if err := r.preflight(ctx, in, record); err != nil {
		return receipt, err
	}
	receipt, err := r.commit(ctx, in, record)
	switch {
	case err != nil, r.Out == "", receipt.Status == batch.StatusHeld && r.Rows != output.RowsFailed:
		return receipt, err
	case r.Preview != nil && receipt.Replayed:
		return receipt, r.repo.Export(ctx, receipt.Batch, r.export(), r.Preview(receipt))
	case r.Preview != nil:
		return receipt, r.export().WriteDraft(ctx, in.draft, r.Preview(receipt))
	case receipt.Replayed:
		in.discard()
		err = output.WriteFile(r.Out, func(out io.Writer) error { return r.repo.Export(ctx, receipt.Batch, r.export(), out) })
	default:
		err = in.out.Publish()
	}
	if err != nil && !r.DryRun {
		err = fmt.Errorf("batch %s is recorded, and running it again writes its output: %w", receipt.Batch, err)
	}
	return receipt, err
}

// preflight refuses a new batch that a target cannot take. It asks the targets without the commit lock,
// so that a slow database holds up no other batch.
func (r *run) preflight(ctx context.Context, in *prepared, record *batch.Record) error {
	if len(r.routes) == 0 {
		return nil
	}
	tx := r.repo.Begin()
	_, replay, err := r.findEarlier(tx, record)
	tx.End()
	if err != nil || replay {
		return err
	}
	return r.checkTargets(ctx, in, record.ID())
}

// findEarlier returns the version that already has the record's id, or nil, and whether the record is a replay of it.
// It refuses a record that is neither a replay nor allowed to be committed. The answer holds only while the Tx does.
func (r *run) findEarlier(_ *repo.Tx, record *batch.Record) (old *batch.Record, replay bool, err error) {
	old, err = r.repo.Find(record.ID())
	held, heldErr := r.repo.Find(batch.HeldID(record.ID()))
	if err := cmp.Or(err, heldErr); err != nil {
		return nil, false, err
	}
	if r.held != nil {
		return old, false, cmp.Or(r.checkStillHeld(cmp.Or(held, old)), checkTakeBack(r.dispatcher, old, r.Contacts), r.checkDate())
	}
	replaces := func(other *batch.Record) bool {
		return r.Replace && (record.Token == "" || record.Token != other.Token)
	}
	if held != nil && !replaces(held) && held.Content == record.Content && (r.Replace || old.Content != record.Content) {
		old = held // the held replacement has come again
	}
	old = cmp.Or(r.dry.records[record.ID()], old)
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
			return fault.Refusef("batch %s was recorded without %v: pass --replace to audit it again and deliver it there", old.ID(), route)
		}
	}
	return nil
}

func (r *run) checkDate() error {
	day, today := settings.FormatDay, r.config.Today()
	if apart := int(r.date - today); max(apart, -apart) > r.config.DateToleranceDays {
		return fault.Refusef("the date %s is more than %d days from today, %s: fix it, raise date_tolerance_days, or use sluice history import for earlier contacts",
			day(r.date), r.config.DateToleranceDays, day(today))
	}
	if purged, days := r.repo.Store.LastPurged(), r.profile.LongestCooldown(); purged != 0 && days > 0 && int(r.date-purged) < days {
		return fault.Refusef("the cool-down before %s reaches contacts that have been purged, up to %s: give a date from %s on",
			day(r.date), day(purged), day(purged+arrow.Date32(days)))
	}
	return nil
}

// commit judges and records a batch under the commit lock, unless it is a replay.
func (r *run) commit(ctx context.Context, in *prepared, record *batch.Record) (batch.Receipt, error) {
	tx := r.repo.Begin()
	defer tx.End()
	unrecorded := record.Receipt
	old, replay, err := r.findEarlier(tx, record)
	if err != nil {
		return unrecorded, err
	}
	if replay {
		if !r.DryRun {
			err = r.dispatcher.Resume(tx, old)
		}
		return r.dispatcher.Replay(old, r.DryRun), err
	}

	tx.Free = old.VersionsToFree(r.Contacts)
	verdicts, err := r.judge(tx, in, record.ID())
	if err != nil {
		return unrecorded, err
	}
	released := state.Release{Contact: state.Contact{Batch: record.ID(), Version: tx.Seq, Profile: r.Profile, Day: r.date}}
	var counts *rules.Rollup
	var alongside sync.WaitGroup
	alongside.Go(func() { released.Numbers, counts = verdicts.Released(), r.rollUp(verdicts) })
	err = r.writeVerdicts(ctx, in, verdicts)
	alongside.Wait()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return unrecorded, err
	}

	receipt := &record.Receipt
	receipt.OK, receipt.Tags = verdicts.Counts()
	receipt.Sample = r.strata(verdicts)
	receipt.Rows, receipt.Contacts, receipt.DNDEntries = in.rows, len(released.Numbers), r.repo.Store.DNDEntries()
	record.Deliveries = batch.NewDeliveries(r.routes, func(i int) int { return countRows(r.routes[i].Rows, in.picked[i], verdicts, *receipt) })
	r.holdIfDue(record, in)
	if r.DryRun {
		r.dry.add(record, released)
	} else if err := r.store(tx, in, record, old, released, counts); err != nil {
		return unrecorded, err
	}
	result := r.dispatcher.BriefReceipt(record)
	result.Report = rollup.ReportOf(counts)
	return result, nil
}

func (s *dryRunState) add(record *batch.Record, released state.Release) {
	record.Receipt.Status = batch.StatusDryRun
	for _, d := range record.Deliveries {
		d.Load, d.Status = "", batch.StatusDryRun
	}
	s.records[record.ID()] = record
	if record.Held == nil {
		s.releases = append(s.releases, released)
	}
}

// writeVerdicts completes the draft and the output, and makes the output durable.
func (r *run) writeVerdicts(ctx context.Context, in *prepared, verdicts *rules.Verdicts) error {
	for _, step := range []func() error{
		in.phones.Wait,
		func() error { return in.writer.AddColumn(column.AuditTags, verdicts.Tags) },
		func() error { return in.writer.AddColumn(column.AuditOK, verdicts.OK) },
		in.writer.Close, in.buffer.Flush, in.syncs.Wait,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	if in.out == nil {
		return nil
	}
	if !in.mirrored {
		if err := r.export().WriteDraft(ctx, in.draft, in.out); err != nil {
			return err
		}
	}
	return output.Sync(in.out)
}

// store commits a record in place of old, which may be nil, and starts its deliveries.
// A held record releases nobody, and leaves a version that is in force as it is.
func (r *run) store(tx *repo.Tx, in *prepared, record, old *batch.Record, released state.Release, counts *rules.Rollup) error {
	record.Receipt.Committed = tx.Time
	record.Stored = state.Batch{ID: record.ID(), Version: tx.Seq}
	tx.SetFile(record, in.draft)
	if err := tx.AttachRollup(record, counts); err != nil {
		return err
	}
	if record.Held != nil {
		tx.Free = nil
		if old != nil && old.Held == nil {
			record.Stored.ID, record.Receipt.Replacement = batch.HeldID(record.ID()), true
		}
		return tx.Commit()
	}
	r.carryOverErasures(tx, record, in.picked)
	if old != nil {
		tx.Remove = []string{batch.HeldID(record.ID())}
		r.logReplacement(tx, old)
	}
	tx.Releases, tx.Refusals = []state.Release{released}, old.TakeBack()
	record.Receipt.Status, record.Deliveries = batch.StatusDone, append(old.Supersede(), record.Deliveries...)
	if err := tx.Commit(); err != nil {
		return err
	}
	r.dispatcher.Dispatch(tx, record, record.ID())
	return nil
}

func (r *run) logReplacement(tx *repo.Tx, old *batch.Record) {
	switch {
	case r.held == nil:
		tx.LogChange("replace", old.ID(), describeContacts(old, tx.Free))
	case old.Held == nil:
		tx.LogChange("approve", old.ID(), "it replaces a version, with "+describeContacts(old, tx.Free))
	default:
		tx.LogChange("approve", old.ID(), "dated "+settings.FormatDay(r.date))
	}
}
