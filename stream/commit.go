package stream

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/column"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/output"
	"sluice/stream/internal/rollup"
)

// finish takes a batch's turn, and then publishes its output.
//
// The order is what keeps the promises. The output is durable before the
// commit, so a full disk records nothing. It gets its name only after the
// commit, so no file releases a number that the state does not know of. A crash
// between the two is mended by running again: the replay writes the output from
// the stored file.
func (r *run) finish(ctx context.Context, in *prepared, receipt Receipt) (Receipt, error) {
	receipt.SHA256 = in.sha256
	receipt.Batch = cmp.Or(receipt.Batch, fmt.Sprintf("%s-%s-%.12s", r.Profile, strings.ReplaceAll(receipt.Date, "-", ""), in.content))
	batch := record{Receipt: receipt, Profile: &r.profile, Content: in.content, Reading: in.reading, Token: r.arrival.Token}
	if r.approved != nil {
		batch.inherit(r.approved.record)
	}
	batch.Receipt.RulesVersion = in.rulesVersion
	if err := r.preflight(ctx, in, batch); err != nil {
		return receipt, err
	}
	receipt, err := r.commit(ctx, in, batch)
	switch {
	case err != nil, r.Out == "", receipt.Status == StatusHeld && r.Rows != RowsFailed:
		return receipt, err
	case r.Preview != nil && receipt.Replayed:
		return receipt, r.Export(ctx, receipt.Batch, r.Out, r.Rows, r.Writing, r.Preview(receipt))
	case r.Preview != nil:
		return receipt, output.Export{Name: r.Out, Rows: r.Rows, Writing: r.Writing}.WriteDraft(ctx, in.draft, r.Preview(receipt))
	}
	if receipt.Replayed {
		in.discard()
		if in.out, err = CreateOutput(r.Out); err == nil {
			err = r.Export(ctx, receipt.Batch, r.Out, r.Rows, r.Writing, in.out)
		}
	}
	if err == nil {
		err = in.out.Publish()
	}
	if err != nil && !r.DryRun {
		err = fmt.Errorf("batch %s is recorded, and running it again writes its output: %w", receipt.Batch, err)
	}
	return receipt, err
}

// checkReplayOrReplace returns the batch's earlier version or nil, and whether this is the same again. It needs the turn.
func (r *run) checkReplayOrReplace(batch record) (old *record, replay bool, err error) {
	id := batch.Receipt.Batch
	old, err = r.findRecord(id)
	held, heldErr := r.findRecord(id + heldSuffix)
	if err := cmp.Or(err, heldErr); err != nil {
		return nil, false, err
	}
	isNew := func(than *record) bool { return r.Replace && (batch.Token == "" || batch.Token != than.Token) }
	if r.approved != nil {
		return old, false, cmp.Or(r.approved.checkUnchanged(cmp.Or(held, old)), r.checkTakeBack(old, r.Contacts), r.checkDate(r.today()))
	} else if held != nil && !isNew(held) && held.Content == batch.Content && (r.Replace || old.Content != batch.Content) {
		old = held
	}
	old = cmp.Or(r.reserved[id], old)
	if old == nil || isNew(old) {
		return old, false, cmp.Or(r.checkTakeBack(old, r.Contacts), r.checkDate(r.today()))
	}
	if err := old.checkReplay(batch, r.Date != ""); err != nil {
		return nil, false, err
	}
	for _, target := range r.routes {
		// A second target could have people called twice, and to ignore it would lose the rows unseen.
		known := slices.ContainsFunc(old.targets(), func(d *delivery) bool {
			return !d.Replaced && d.Target.Sink == target.Sink && strings.EqualFold(d.Target.Table, target.Table)
		})
		if cmp.Or(r.Sink, r.Table) != "" && !known {
			return nil, false, fault.Refusef("batch %s was recorded without %v: pass --replace to audit it again and deliver it there", old.Receipt.Batch, target)
		}
	}
	return old, true, nil
}

func (r *run) commit(ctx context.Context, in *prepared, batch record) (Receipt, error) {
	r.commitLock.Lock()
	defer r.commitLock.Unlock()
	receipt := &batch.Receipt
	old, replay, err := r.checkReplayOrReplace(batch)
	if err != nil {
		return *receipt, err
	} else if replay {
		if !r.DryRun {
			err = r.resume(old)
		}
		return r.replay(old, r.DryRun), err
	}
	x := r.newEdit()
	x.Free = old.freed(r.Contacts)
	verdicts, err := r.judge(in, receipt.Batch, x.Free)
	if err != nil {
		return *receipt, err
	}
	released := state.Release{Contact: state.Contact{Batch: receipt.Batch, Version: x.Seq, Profile: r.Profile, Day: r.date}}
	var counts *rules.Rollup
	var alongside sync.WaitGroup
	alongside.Go(func() { released.Numbers, counts = verdicts.Released(), r.rollUp(verdicts) })
	err = r.writeVerdicts(ctx, in, verdicts)
	alongside.Wait()
	if cmp.Or(err, ctx.Err()) != nil {
		return *receipt, cmp.Or(err, ctx.Err())
	}
	unrecorded := *receipt
	receipt.OK, receipt.Tags = verdicts.Counts()
	receipt.Sample = r.strata(verdicts)
	receipt.Rows, receipt.Contacts, receipt.DNDEntries = in.rows, len(released.Numbers), r.store.DNDEntries()
	batch.Deliveries = newDeliveries(r.routes, func(i int) int { return r.routes[i].countRows(in.picked[i], verdicts, *receipt) })
	r.holdIfDue(&batch, in)
	if r.DryRun {
		r.recordDryRun(&batch, released)
	} else if err := r.commitBatch(x, in, &batch, old, released, counts); err != nil {
		return unrecorded, err
	}
	result := r.briefReceipt(&batch)
	result.Report = rollup.ReportOf(counts)
	return result, nil
}

func (r *run) recordDryRun(batch *record, released state.Release) {
	batch.Receipt.Status = StatusDryRun
	for _, d := range batch.Deliveries {
		d.Load, d.Status = "", StatusDryRun
	}
	r.reserved[batch.Receipt.Batch] = batch
	if batch.Held == nil {
		r.dryReleases = append(r.dryReleases, released)
	}
}

// enter commits a batch in place of old, which may be nil, or beside it if the batch is held.
func (r *run) commitBatch(x *edit, in *prepared, batch, old *record, released state.Release, counts *rules.Rollup) error {
	receipt := &batch.Receipt
	receipt.Committed = x.Time
	batch.stored = state.Batch{ID: receipt.Batch, Version: x.Seq, File: x.Seq, Checksum: in.draft.Checksum()}
	if r.approved != nil {
		r.approved.carryOver(x, batch, in.picked)
	}
	if batch.Held == nil {
		if old != nil {
			x.Remove = []string{receipt.Batch + heldSuffix}
			r.logReplacement(x, old)
		}
		receipt.Status, x.Releases, x.Refusals = StatusDone, []state.Release{released}, old.takeBack()
		batch.Deliveries = append(old.leftovers(), batch.Deliveries...)
	} else if x.Free = nil; old != nil && old.Held == nil {
		batch.stored.ID, receipt.Replacement = receipt.Batch+heldSuffix, true
	}
	if err := cmp.Or(x.attachRollup(counts), x.put(batch).commit(in.draft)); err != nil {
		return err
	}
	if batch.Held == nil {
		r.dispatch(batch, receipt.Batch)
	}
	return nil
}

func (r *run) logReplacement(x *edit, old *record) {
	switch id := old.Receipt.Batch; {
	case r.approved == nil:
		x.log("replace", id, old.describeContacts(x.Free))
	case old.Held == nil:
		x.log("approve", id, "it replaces a version, with "+old.describeContacts(x.Free))
	default:
		x.log("approve", id, "dated "+formatDay(r.date))
	}
}

func (r *run) checkDate(today arrow.Date32) error {
	if apart := int(r.date - today); max(apart, -apart) > r.settings.DateToleranceDays {
		return fault.Refusef("the date %s is more than %d days from today, %s: mend it, raise date_tolerance_days, or use sluice history import for earlier contacts",
			formatDay(r.date), r.settings.DateToleranceDays, formatDay(today))
	}
	if purged, days := r.store.LastPurged(), r.profile.LongestCooldown(); purged != 0 && days > 0 && int(r.date-purged) < days {
		return fault.Refusef("the cool-down before %s reaches contacts that have been purged, up to %s: give a date from %s on",
			formatDay(r.date), formatDay(purged), formatDay(purged+arrow.Date32(days)))
	}
	return nil
}

// writeVerdicts completes the draft and the output, and makes the output durable.
func (r *run) writeVerdicts(ctx context.Context, in *prepared, verdicts *rules.Verdicts) error {
	if err := in.phones.Wait(); err != nil {
		return err
	}
	w := in.writer
	if err := cmp.Or(w.AddColumn(column.AuditTags, verdicts.Tags), w.AddColumn(column.AuditOK, verdicts.OK), w.Close(), in.buffer.Flush(), in.syncs.Wait()); err != nil {
		return err
	}
	if in.out == nil {
		return nil
	}
	if !in.mirrored {
		if err := (output.Export{Name: r.Out, Rows: r.Rows, Writing: r.Writing}).WriteDraft(ctx, in.draft, in.out); err != nil {
			return err
		}
	}
	return output.Sync(in.out)
}
