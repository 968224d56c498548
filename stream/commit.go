package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sync/errgroup"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/table"
)

// finish takes a batch's turn, and then publishes its output.
//
// The order is what keeps the promises. The output is durable before the
// commit, so a full disk records nothing. It gets its name only after the
// commit, so no file releases a number that the state does not know of. A crash
// between the two is mended by running again: the replay writes the output from
// the stored file.
func (r *run) finish(ctx context.Context, in *intake, receipt Receipt) (Receipt, error) {
	receipt.SHA256 = in.sha256
	receipt.Batch = cmp.Or(receipt.Batch, fmt.Sprintf("%s-%s-%.12s", r.Profile, strings.ReplaceAll(receipt.Date, "-", ""), in.content))
	batch := record{Receipt: receipt, Profile: &r.profile, Content: in.content, Reading: in.reading, Token: r.arrival.Token}
	if err := r.preflight(ctx, in, batch); err != nil {
		return receipt, err
	}
	receipt, err := r.commit(ctx, in, batch)
	switch {
	case err != nil, r.Out == "":
		return receipt, err
	case r.Preview != nil && receipt.Replayed:
		return receipt, r.Export(ctx, receipt.Batch, r.Out, r.Rows, r.Writing, r.Preview(receipt))
	case r.Preview != nil:
		return receipt, export(ctx, in.draft, in.draft.Size(), r.Out, r.Rows, r.Writing, r.Preview(receipt))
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

// admit returns the batch's earlier version or nil, and whether this is the same again. It needs the turn.
func (r *run) admit(batch record) (old *record, replay bool, err error) {
	if old, err = r.findRecord(batch.Receipt.Batch); err != nil {
		return nil, false, err
	}
	if old = cmp.Or(r.reserved[batch.Receipt.Batch], old); old == nil || r.Replace && (batch.Token == "" || batch.Token != old.Token) {
		return old, false, cmp.Or(r.checkTakeBack(old, r.Contacts), r.checkDate(r.today()))
	}
	if err := old.checkReplay(batch, r.Date != ""); err != nil {
		return nil, false, err
	}
	for _, target := range r.routes {
		// A second target could have people called twice, and to ignore it would lose the rows unseen.
		known := slices.ContainsFunc(old.Deliveries, func(d *delivery) bool {
			return !d.Replaced && d.Target.Sink == target.Sink && strings.EqualFold(d.Target.Table, target.Table)
		})
		if cmp.Or(r.Sink, r.Table) != "" && !known {
			return nil, false, table.Refuse("batch %s was recorded without %v: pass --replace to audit it again and deliver it there", old.Receipt.Batch, target)
		}
	}
	return old, true, nil
}

func (r *run) commit(ctx context.Context, in *intake, batch record) (Receipt, error) {
	r.turn.Lock()
	defer r.turn.Unlock()
	receipt := &batch.Receipt
	old, replay, err := r.admit(batch)
	if err != nil {
		return *receipt, err
	} else if replay {
		if !r.DryRun {
			err = r.resume(old)
		}
		return r.replay(old, r.DryRun), err
	}
	delta := r.newDelta()
	delta.Free = old.freed(r.Contacts)
	verdicts, err := r.judge(in, receipt.Batch, delta.Free)
	if err != nil {
		return *receipt, err
	}
	released := state.Release{Contact: state.Contact{Batch: receipt.Batch, Version: delta.Seq, Profile: r.Profile, Day: r.date}}
	var alongside errgroup.Group
	alongside.Go(func() error {
		released.Numbers = verdicts.Released()
		return nil
	})
	if err := cmp.Or(r.writeVerdicts(ctx, in, verdicts), alongside.Wait(), ctx.Err()); err != nil {
		return *receipt, err
	}
	unrecorded := *receipt
	receipt.OK, receipt.Tags = verdicts.Counts()
	receipt.Sample = verdicts.Strata()
	receipt.Rows, receipt.Contacts, receipt.DNDEntries = in.rows, len(released.Numbers), r.store.DNDEntries()
	batch.Deliveries = newDeliveries(r.routes, func(i int) int { return r.routes[i].countRows(in.picked[i], verdicts, *receipt) })
	if r.DryRun {
		receipt.Status = StatusDryRun
		for _, d := range batch.Deliveries {
			d.Load, d.Status = "", StatusDryRun
		}
		r.rehearsed, r.reserved[receipt.Batch] = append(r.rehearsed, released), &batch
		return r.receipt(&batch), nil
	}
	receipt.Status, receipt.Committed, delta.Releases = StatusDone, delta.Time, []state.Release{released}
	delta.Refusals = old.takeBack()
	batch.Deliveries = append(old.leftovers(), batch.Deliveries...)
	if delta.Batch, err = batch.batch(delta.Seq, true); err == nil {
		err = r.apply(delta, in.draft)
	}
	if err != nil {
		return unrecorded, err
	}
	batch.stored = *delta.Batch
	r.dispatch(&batch, receipt.Batch)
	return r.receipt(&batch), nil
}

// judge looks the batch's numbers up as if the freed versions had never been.
func (r *run) judge(in *intake, id string, freed []uint64) (*rules.Verdicts, error) {
	found := rules.Lookups{Today: r.today(), Date: r.date}
	var filters []func(state.Contact) bool
	for _, cooldown := range r.profile.Cooldowns {
		filters = append(filters, func(c state.Contact) bool {
			return cooldown.Counts(rules.Contact{Profile: c.Profile, Day: c.Day}, rules.Contact{Profile: r.Profile, Day: r.date})
		})
	}
	stored := make([]func(state.Contact) bool, len(filters))
	for i, counts := range filters {
		stored[i] = func(c state.Contact) bool { return counts(c) && !slices.Contains(freed, c.Version) }
	}
	numbers := in.audit.Numbers()
	var lookups errgroup.Group
	lookups.Go(func() (err error) {
		found.DNDUntil, err = r.store.DNDUntil(numbers)
		return err
	})
	var err error
	found.Contacts, err = r.store.CountContacts(numbers, stored...)
	if err := errors.Join(err, lookups.Wait()); err != nil {
		return nil, err
	}
	for _, earlier := range r.rehearsed {
		for i, counts := range filters {
			if earlier.Batch != id && counts(earlier.Contact) {
				countShared(found.Contacts[i], numbers, earlier.Numbers)
			}
		}
	}
	return in.audit.Judge(found), nil
}

// countShared adds one to the count of each of numbers that others has too. Both ascend.
func countShared(counts []uint8, numbers, others []uint64) {
	for position, number := range numbers {
		for len(others) > 0 && others[0] < number {
			others = others[1:]
		}
		if len(others) > 0 && others[0] == number && counts[position] < math.MaxUint8 {
			counts[position]++
		}
	}
}

func (r *run) checkDate(today arrow.Date32) error {
	if apart := int(r.date - today); max(apart, -apart) > r.settings.DateToleranceDays {
		return table.Refuse("the date %s is more than %d days from today, %s: mend it, raise date_tolerance_days, or use sluice history import for earlier contacts",
			formatDay(r.date), r.settings.DateToleranceDays, formatDay(today))
	}
	return nil
}

// writeVerdicts completes the draft and the output, and makes the output durable.
func (r *run) writeVerdicts(ctx context.Context, in *intake, verdicts *rules.Verdicts) error {
	if err := in.phones.Wait(); err != nil {
		return err
	}
	w := in.writer
	if err := cmp.Or(w.AddColumn(tagsField, verdicts.Tags), w.AddColumn(okField, verdicts.OK), w.Close(), in.buffer.Flush(), in.syncs.Wait()); err != nil {
		return err
	}
	if in.out == nil {
		return nil
	}
	if !in.mirrored {
		if err := export(ctx, in.draft, in.draft.Size(), r.Out, r.Rows, r.Writing, in.out); err != nil {
			return err
		}
	}
	return in.out.sync()
}
