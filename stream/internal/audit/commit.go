package audit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"sluice/rules"
	"sluice/state"
	"sluice/stream/internal/batch"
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
func (r *run) commitAndPublish(ctx context.Context, in *prepared, receipt batch.Receipt, exclusive bool) (batch.Receipt, error) {
	receipt.SHA256 = in.sha256
	receipt.Batch = cmp.Or(receipt.Batch, fmt.Sprintf("%s-%s-%.12s", r.Profile, strings.ReplaceAll(receipt.Date, "-", ""), in.content))
	id, err := r.ownID(receipt.Batch)
	if err != nil {
		return receipt, err
	}
	receipt.Batch = id
	record := &batch.Record{Receipt: receipt, Profile: &r.profile, Content: in.content, Reading: in.reading, Token: r.arrival.Token, Parts: in.parts, SharedKeys: in.sharedKeys}
	if r.held != nil {
		record.Inherit(r.held.Record)
	}
	if r.topUp != nil {
		r.topUp.describe(record)
	}
	record.Receipt.RulesVersion, record.Typed = in.rulesVersion, in.typed
	in.unrecovered = r.dispatcher.RequireRecovered(ctx, r.routes)
	if in.unrecovered != nil && (r.origin() != nil || ctx.Err() != nil) {
		return receipt, in.unrecovered
	}
	if err := r.preflight(ctx, in, record); err != nil {
		return receipt, err
	}
	receipt, err = r.commit(ctx, in, record, exclusive)
	if err == nil {
		err = r.logDryRun(receipt)
	}
	switch {
	case err != nil, r.Out == "", receipt.Status == batch.StatusHeld && r.Rows != output.RowsFailed:
		return receipt, err
	case receipt.Replayed && in.unrecovered != nil && r.Rows != output.RowsFailed:
		return receipt, in.unrecovered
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
	return r.checkTargets(ctx, in, record)
}

// commit judges and records a batch, unless it is a replay.
//
// Judging and writing the files can take seconds, and an opt-out must not wait for that. So they happen without
// the commit lock, and the look-ups are confirmed under it just before the commit. If they no longer hold, commit
// returns errStale, and the batch is audited again. The last attempt is exclusive: it holds the lock throughout, so no batch starves.
func (r *run) commit(ctx context.Context, in *prepared, record *batch.Record, exclusive bool) (batch.Receipt, error) {
	r.judging.Lock()
	unlock := sync.OnceFunc(r.judging.Unlock)
	tx := r.repo.Begin()
	defer func() {
		unlock() // before End, which may merge segments
		if tx != nil {
			tx.End()
		}
	}()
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
	b := &basis{seq: tx.Seq, freed: old.VersionsToFree(r.Contacts)}
	if !exclusive {
		tx.End()
		tx = nil
	}

	result, err := r.judge(ctx, b, in, record)
	if err != nil {
		return unrecorded, err
	}
	warn(&record.Receipt, r.replacementWarnings(old, record.Receipt))
	if r.DryRun && old != nil { // a dry run is never stale, so it does not hold the lock here
		record.Receipt.Difference, err = r.compareWith(ctx, old, result.releases[0].Numbers)
	}
	if r.DryRun {
		r.dry.add(record, result.releases)
	} else {
		if tx == nil {
			tx = r.repo.Begin()
		}
		if old, err = r.confirm(tx, b, in, record); err == nil {
			err = r.store(tx, in, record, old, result)
		}
	}
	if err != nil {
		return unrecorded, err
	}
	receipt := r.dispatcher.BriefReceipt(record)
	receipt.Report = rollup.ReportOf(result.counts)
	return receipt, nil
}

// A judgement is what a batch commits beside its record and its file.
type judgement struct {
	releases []state.Release
	counts   *rules.Rollup
	undrawn  *rules.Rollup // only for a top-up
}

// judge gives the rows their verdicts, completes the files, and fills in the record. It changes nothing in the state.
func (r *run) judge(ctx context.Context, b *basis, in *prepared, record *batch.Record) (result judgement, err error) {
	if err := r.lookUp(b, in.audit, record.ID()); err != nil {
		return result, err
	}
	verdicts := in.audit.Judge(b.Lookups)
	var alongside sync.WaitGroup
	alongside.Go(func() { result = r.sumUp(verdicts, record.ID()) })
	err = r.writeVerdicts(ctx, in, verdicts)
	alongside.Wait()
	if err == nil && !r.DryRun {
		err = r.blankErased(ctx, in, b.erased)
	}
	if err == nil && !r.DryRun {
		err = r.repo.Store.Upload(cmp.Or(in.blanked, in.draft))
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return result, err
	}

	receipt := &record.Receipt
	receipt.OK, receipt.Tags = verdicts.Counts()
	receipt.Sample, receipt.Unrouted = r.strata(verdicts), r.countUnrouted(in, verdicts)
	receipt.Rows, receipt.Contacts, receipt.DNDEntries = in.rows, len(result.releases[0].Numbers), r.repo.Store.DNDEntries()
	if r.topUp != nil {
		if receipt.OK < receipt.Rows {
			return result, errDrawStale
		}
		receipt.Sample = r.topUp.strata
	}
	warn(receipt, r.warnings(*receipt))
	receipt.Warnings = append(receipt.Warnings, b.warnings...)
	record.Deliveries = batch.NewDeliveries(r.routes, func(i int) int { return countRows(r.routes[i].Rows, in.picked[i], verdicts, *receipt) })
	r.holdIfDue(record, in)
	return result, nil
}

// sumUp returns the release of the numbers first, and then that of the persons.
func (r *run) sumUp(verdicts *rules.Verdicts, id string) (result judgement) {
	contact := state.Contact{Batch: id, Profile: r.Profile, Day: r.date}
	var counting sync.WaitGroup
	counting.Go(func() { result.counts = r.rollUp(verdicts.Rollup) })
	result.releases = []state.Release{{Contact: contact, Numbers: verdicts.Released()}}
	if r.profile.Person != "" {
		contact.Person = true
		result.releases = append(result.releases, state.Release{Contact: contact, Numbers: verdicts.ReleasedPersons()})
	}
	counting.Wait()
	if r.topUp != nil {
		result.undrawn = r.rollUp(verdicts.UndrawnRollup)
	}
	return result
}

func (s *dryRunState) add(record *batch.Record, releases []state.Release) {
	record.Receipt.Status = batch.StatusDryRun
	for _, d := range record.Deliveries {
		d.Load, d.Status = "", batch.StatusDryRun
	}
	s.records[record.ID()] = record
	if record.Held == nil {
		s.releases = append(s.releases, releases...)
	}
}

// store commits a record in place of old, which may be nil, and starts its deliveries.
// A held record releases nobody, and leaves a version that is in force as it is.
func (r *run) store(tx *repo.Tx, in *prepared, record, old *batch.Record, result judgement) error {
	record.Receipt.Committed = tx.Time
	record.Stored = state.Batch{ID: record.ID(), Version: tx.Seq}
	tx.SetFile(record, cmp.Or(in.blanked, in.draft))
	tx.AttachSourceRows(record, in.sourceRows)
	if len(in.erased) > 0 {
		erased := batch.Amendment{Kind: batch.Erased, Rows: in.erased}
		for i, d := range record.Deliveries {
			erased.SavePicked(d, in.picked[i])
		}
		record.Receipt.Erased = len(in.erased)
		tx.Amend(record, erased)
	}
	if err := tx.AttachRollup(record, result.counts); err != nil {
		return err
	}
	if r.topUp != nil {
		if err := r.topUp.attach(tx, record, result.undrawn); err != nil {
			return err
		}
	}
	r.logForSender(tx, "submit", record.Receipt)
	if record.Held != nil {
		if old != nil && old.Held == nil {
			record.Stored.ID, record.Receipt.Replacement = batch.HeldID(record.ID()), true
		}
		return tx.Commit()
	}
	tx.Free = old.VersionsToFree(r.Contacts)
	for i := range result.releases {
		result.releases[i].Version = tx.Seq
	}
	if old != nil {
		record.Replaces = old.Held == nil
		tx.Remove = []string{batch.HeldID(record.ID())}
		r.logReplacement(tx, old, record.Receipt)
	}
	tx.Releases, tx.Refusals = result.releases, old.TakeBack()
	record.Receipt.Status, record.Deliveries = batch.StatusDone, append(old.Supersede(), record.Deliveries...)
	if err := tx.Commit(); err != nil {
		return err
	}
	r.dispatcher.Dispatch(tx, record)
	return nil
}

func (r *run) logReplacement(tx *repo.Tx, old *batch.Record, now batch.Receipt) {
	switch {
	case r.repo.Sender() != "":
		tx.LogChange("replace", old.ID(), describeVerdicts(now)+", "+describeContacts(old, tx.Free))
	case r.held == nil:
		tx.LogChange("replace", old.ID(), describeContacts(old, tx.Free))
	case old.Held == nil:
		tx.LogChange("approve", old.ID(), "it replaces a version, with "+describeContacts(old, tx.Free))
	default:
		tx.LogChange("approve", old.ID(), "dated "+settings.FormatDay(r.date))
	}
}
