package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"sluice/rules"
	"sluice/stream/internal/fault"
)

// heldSuffix follows the id of a replacement that is held, while the old version keeps the id. No id has an @.
const heldSuffix = "@held"

// A holding is what the approval of a held batch needs beside its profile.
type holding struct {
	Targets   []*delivery `json:"targets,omitempty"`
	DateGiven bool        `json:"date_given,omitempty"`
	Contacts  string      `json:"contacts,omitempty"` // of the version that it would replace
	Typed     bool        `json:"typed,omitempty"`    // see [prepared]
}

func (p Profile) validateHold() error {
	if p.HoldAbove != nil && (*p.HoldAbove < 0 || *p.HoldAbove > 1) {
		return fmt.Errorf("hold_above is %v: it is a share of the rows, from 0 to 1, such as 0.5 for half", *p.HoldAbove)
	}
	return nil
}

// holdIfDue takes the contacts and the deliveries from a batch in which too many rows have failed.
func (r *run) holdIfDue(batch *record, in *prepared) {
	receipt, limit := &batch.Receipt, r.profile.HoldAbove
	failed := receipt.Rows - receipt.OK - receipt.Tags[rules.TagUnsampled]
	share := float64(failed) / float64(max(receipt.Rows, 1))
	if limit == nil || r.approved != nil || share <= *limit {
		return
	}
	batch.Held = &holding{Targets: batch.Deliveries, DateGiven: r.Date != "", Contacts: r.Contacts, Typed: in.typed}
	receipt.Status, receipt.Contacts, batch.Deliveries = StatusHeld, 0, nil
	receipt.Error = fmt.Sprintf("%d of its %d rows failed (%.1f%%), which is more than hold_above (%v)", failed, receipt.Rows, 100*share, *limit)
	batch.Profile = new(r.profile) // the approval may come from another folder
	batch.Profile.Profile = withPaths(r.profile.Profile, func(path string) string {
		absolute, _ := filepath.Abs(path)
		return cmp.Or(absolute, path)
	})
}

// targets returns the deliveries that r has, or will have once it is approved.
func (r *record) targets() []*delivery {
	if r.Held != nil {
		return r.Held.Targets
	}
	return r.Deliveries
}

// latestRecord returns a batch's held replacement, or else the batch.
func (e *Engine) latestRecord(id string) (*record, error) {
	if held, err := e.findRecord(id + heldSuffix); held != nil || err != nil {
		return held, err
	}
	return e.record(id)
}

// ApproveOptions may be empty.
type ApproveOptions struct {
	// Date comes before the one that the batch was run with. With neither, it is today.
	Date string
	// Contacts is for a replacement, and comes before the choice that it was run with.
	Contacts string
}

// An approval is a held batch that is being audited again.
type approval struct{ *storedBatch }

// Approve audits a held batch against the state as it is now, with the profile and the
// targets that it was run with, and releases it. It does not wait for the deliveries.
func (e *Engine) Approve(ctx context.Context, id string, options ApproveOptions) (Receipt, error) {
	if err := checkContacts(options.Contacts); err != nil {
		return Receipt{}, err
	}
	held, replayed, err := e.openHeld(id)
	if held == nil {
		return replayed, err
	}
	defer held.close()
	was := held.Receipt
	r := &run{Engine: e, dryRunState: &dryRunState{}, profile: *held.Profile, approved: &approval{held}, RunOptions: RunOptions{
		Progress:     func(int) {},
		BatchOptions: BatchOptions{Profile: was.Profile, Sender: was.Sender, Batch: id, Date: options.Date, Contacts: cmp.Or(options.Contacts, held.Held.Contacts)},
	}}
	if held.Held.DateGiven {
		r.Date = cmp.Or(r.Date, was.Date)
	}
	r.given = sync.OnceValues(func() (given, error) { return e.loadReferenceData(ctx, r.profile.Profile) })
	if r.routes, err = e.routesOf(held.Held.Targets); err != nil {
		return Receipt{}, err
	}
	arrival := Arrival{Name: "batch " + id, Parts: []Part{{Name: "held.parquet", SectionReader: held.bytes.SectionReader}}}
	receipt, err := r.submit(ctx, arrival, nil).Wait()
	if err != nil {
		return Receipt{}, err
	}
	return receipt, nil
}

// openHeld returns nil, and the receipt, if the batch has been approved already.
func (e *Engine) openHeld(id string) (*storedBatch, Receipt, error) {
	e.commitLock.Lock()
	defer e.commitLock.Unlock()
	switch r, err := e.latestRecord(id); {
	case err != nil:
		return nil, Receipt{}, err
	case r.Held != nil:
		held, err := e.openRecord(r)
		return held, Receipt{}, err
	case r.Receipt.Approved && r.Receipt.Status != StatusUndone:
		err := e.resume(r)
		return nil, e.replay(r, false), err
	default:
		return nil, Receipt{}, fault.Usagef("batch %s is not held, but %s: sluice batch list shows those that are", id, e.briefReceipt(r).Status)
	}
}

// inherit makes the approved batch the same one as the held, to whoever sends it again.
func (r *record) inherit(held *record) {
	r.Content, r.Reading, r.Token = held.Content, held.Reading, held.Token
	r.Receipt.File, r.Receipt.SHA256, r.Receipt.Rejected, r.Receipt.Approved = held.Receipt.File, held.Receipt.SHA256, held.Receipt.Rejected, true
}

func (a *approval) checkUnchanged(now *record) error {
	if now == nil || now.Held == nil || now.stored.File != a.stored.File {
		return errors.New("it was changed meanwhile: look at it again with sluice batch show")
	}
	return nil
}

// carryOver keeps the erased rows out of the targets. picked is by delivery.
func (a *approval) carryOver(x *edit, batch *record, picked [][]bool) {
	if len(a.rows) == 0 { // a held batch has no other amendments
		return
	}
	blank := amendment{Kind: erased, Rows: a.rows}
	for i, d := range batch.Deliveries {
		blank.notePicked(d, picked[i])
	}
	batch.Receipt.Erased = len(a.rows)
	x.amend(batch, blank)
}

// discardReplacement needs the turn.
func (e *Engine) discardReplacement(held *record, contacts string) (Receipt, error) {
	id := held.Receipt.Batch
	if contacts != "" {
		return Receipt{}, fault.Usagef("a replacement of batch %s is held, and an undo discards only that: do so without --contacts, and undo again to take back the version in force", id)
	}
	x := e.newEdit()
	x.Remove = []string{held.stored.ID}
	x.log("undo", id, "a replacement that was held")
	return e.briefReceipt(held).discarded(), x.commit(nil)
}

func (r Receipt) discarded() Receipt {
	r.Status, r.Error = StatusUndone, ""
	return r
}
