package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/blob"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/input"
	"sluice/stream/internal/repo"
)

// holdIfDue holds a batch in which too many rows have failed, or that a restored state may not release yet.
// A held batch has no contacts and no deliveries.
func (r *run) holdIfDue(record *batch.Record, in *prepared) {
	receipt, limit := &record.Receipt, r.profile.HoldAbove
	failed := failedRows(*receipt)
	switch share := float64(failed) / float64(max(receipt.Rows, 1)); {
	case in.unrecovered != nil:
		receipt.Error, receipt.Unrecovered = fault.Message(in.unrecovered), true
	case limit != nil && r.origin() == nil && share > *limit:
		receipt.Error = fmt.Sprintf("%d of its %d rows failed (%.1f%%), which is more than hold_above (%v)", failed, receipt.Rows, 100*share, *limit)
	default:
		return
	}
	record.Held = &batch.Hold{Targets: record.Deliveries, DateGiven: r.Date != "", Contacts: r.Contacts, Typed: in.typed}
	receipt.Status, receipt.Contacts, record.Deliveries = batch.StatusHeld, 0, nil
	// The approval may run in another working folder, so the stored profile gets absolute paths.
	record.Profile = new(r.profile)
	record.Profile.Profile = withPaths(r.profile.Profile, blob.Abs)
}

// ApproveOptions override what a held batch was run with.
type ApproveOptions struct {
	// Date is today by default, unless the batch was run with a date.
	Date string
	// Contacts is for a replacement.
	Contacts string
}

// Approve audits a held batch again, against the state as it is now, and releases it.
// It uses the profile and the targets that the batch was run with.
func (s *Service) Approve(ctx context.Context, id string, o ApproveOptions) (batch.Receipt, error) {
	if err := batch.CheckContacts(o.Contacts); err != nil {
		return batch.Receipt{}, err
	}
	held, replayed, err := s.openHeld(id)
	if held == nil {
		return replayed, err
	}
	defer held.Close()
	routes, err := s.dispatcher.RoutesOf(held.Held.Targets)
	if err != nil {
		return batch.Receipt{}, err
	}
	options := batch.BatchOptions{Profile: held.Receipt.Profile, Sender: held.Receipt.Sender, Batch: id, Date: o.Date, Contacts: cmp.Or(o.Contacts, held.Held.Contacts)}
	if held.Held.DateGiven {
		options.Date = cmp.Or(o.Date, held.Receipt.Date)
	}
	r := s.newRun(ctx, RunOptions{BatchOptions: options, byOperator: true}, *held.Profile, routes)
	r.held = held
	arrival := input.Arrival{Name: "batch " + id, Parts: []formats.Part{{Name: "held.parquet", SectionReader: held.Bytes.SectionReader}}}
	receipt, err := s.submit(ctx, *r, arrival, nil).Wait()
	if err != nil {
		return batch.Receipt{}, err
	}
	return receipt, nil
}

// openHeld opens a held batch. If the batch has been approved already, it returns nil and the receipt.
func (s *Service) openHeld(id string) (*repo.BatchFile, batch.Receipt, error) {
	if err := s.repo.Prefetch(id, batch.HeldID(id)); err != nil {
		return nil, batch.Receipt{}, err
	}
	tx := s.repo.Begin()
	defer tx.End()
	switch r, err := s.repo.Latest(id); {
	case err != nil:
		return nil, batch.Receipt{}, err
	case r.Held != nil:
		held, err := tx.Open(r)
		return held, batch.Receipt{}, err
	case r.Receipt.Approved && r.Receipt.Status != batch.StatusUndone:
		err := s.dispatcher.Resume(tx, r)
		return nil, s.dispatcher.Replay(r, false), err
	default:
		return nil, batch.Receipt{}, fault.Code("not_held", "batch", id).Usagef("batch %s is not held, but %s: sluice batch list shows those that are", id, s.dispatcher.BriefReceipt(r).Status)
	}
}

func (r *run) checkStillHeld(now *batch.Record) error {
	if now == nil || now.Held == nil || now.Stored.File != r.held.Stored.File {
		return errors.New("it was changed meanwhile: look at it again with sluice batch show")
	}
	return nil
}
