package deliver

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"sluice/sinks"
	"sluice/state"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
	"sluice/stream/internal/shape"
)

// A journal connects a sink's job to one delivery in the state. It implements [sinks.Journal] and [sinks.Amendments].
// Its methods take the commit lock themselves.
type journal struct {
	repo       *repo.Repo
	env        shape.Env
	batch, key string
	route      settings.Route
	shaped     string // see [batch.DeliveryState]
	// latest is how many amendments the batch has, and taken how many the job has seen.
	latest, taken atomic.Int64
	// leased is set on a cluster's loader. Its state is a replica, so the leader commits what it writes.
	leased *leasedTask
}

// A JournalEntry is what a job asks the state to remember.
type JournalEntry struct {
	Step    string          `json:"step"`
	Shaped  string          `json:"shaped,omitempty"`
	After   int64           `json:"after,omitempty"`
	Refused []sinks.Refusal `json:"refused,omitempty"`
	Amended int             `json:"amended,omitempty"`
}

// The values of an entry's Step.
const (
	stepBegin    = "begin"
	stepRewind   = "rewind"
	stepSetAside = "set aside"
	stepAmended  = "amended"
	stepCatchUp  = "catch up" // see [repo.Repo.CatchUp]
	stepSync     = "sync"     // commits nothing, and only brings a replica up to date
)

func (j *journal) write(ctx context.Context, e JournalEntry) error {
	if j.leased != nil {
		return j.leased.write(e)
	}
	switch e.Step {
	case stepBegin:
		return j.begin(e.Shaped)
	case stepRewind:
		return j.rewind(e.After)
	case stepSetAside:
		return j.setAside(e.Refused)
	case stepAmended:
		return j.update(func(d *batch.DeliveryState) error { d.Amended = e.Amended; return nil })
	case stepCatchUp:
		return j.repo.CatchUp(ctx, j.batch)
	case stepSync:
		return nil
	}
	return fmt.Errorf("the leader does not know the step %q: upgrade it", e.Step)
}

func (j *journal) Begin() error {
	return j.write(context.Background(), JournalEntry{Step: stepBegin, Shaped: j.shaped})
}

func (j *journal) Rewind(after int64) error {
	return j.write(context.Background(), JournalEntry{Step: stepRewind, After: after})
}

func (j *journal) SetAside(rows []sinks.Refusal) error {
	return j.write(context.Background(), JournalEntry{Step: stepSetAside, Refused: rows})
}

// update commits what change does to the delivery, along with any changes to its refused rows.
func (j *journal) update(change func(*batch.DeliveryState) error, refusals ...state.RefusalChange) error {
	tx := j.repo.Begin()
	defer tx.End()
	r, err := j.repo.Get(j.batch)
	if err != nil {
		return err
	}
	d := cmp.Or(r.FindDelivery(j.key), &batch.DeliveryState{Status: batch.StatusRemoved})
	before := *d
	if err := change(d); err != nil || *d == before && refusals == nil {
		return err
	}
	tx.Refusals = refusals
	return tx.Save(r)
}

// current returns the record and the delivery, which stay current while the Tx lasts. It fails if the delivery has been taken back.
func (j *journal) current(*repo.Tx) (*batch.Record, *batch.DeliveryState, error) {
	r, err := j.repo.Get(j.batch)
	if err != nil {
		return nil, nil, err
	}
	d := r.FindDelivery(j.key)
	if d == nil || d.TakenBack() {
		return nil, nil, context.Canceled
	}
	return r, d, nil
}

// open opens the batch as it is now. An erasure may have replaced its file since the task began.
func (j *journal) open() (*repo.BatchFile, *batch.DeliveryState, error) {
	if err := j.repo.Prefetch(j.batch); err != nil {
		return nil, nil, err
	}
	tx := j.repo.Begin()
	defer tx.End()
	r, d, err := j.current(tx)
	if err != nil {
		return nil, nil, err
	}
	b, err := tx.Open(r)
	return b, d, err
}

// checkWanted stops a load that has been taken back, in case the cancellation has not reached it yet.
func checkWanted(d *batch.DeliveryState) error {
	if d.Status != batch.StatusDelivering {
		return context.Canceled
	}
	return nil
}

func (j *journal) begin(shaped string) error {
	return j.update(func(d *batch.DeliveryState) error {
		if !d.Begun || d.Presumed {
			d.Begun, d.Presumed, d.Shaped = true, false, shaped
			d.SetAddress(j.route.Address)
		}
		return checkWanted(d)
	})
}

func (j *journal) rewind(after int64) error {
	found := false
	if err := j.repo.Store.EachRefusal(j.key, after+1, func(state.Refusal) bool { found = true; return false }); err != nil || !found {
		return err
	}
	return j.update(checkWanted, state.RefusalChange{Delivery: j.key, ForgetFrom: after + 1})
}

func (j *journal) setAside(rows []sinks.Refusal) error {
	tx := j.repo.Begin()
	defer tx.End()
	r, _, err := j.current(tx)
	if err != nil {
		return err
	}
	var overlay batch.Overlay
	if r.Receipt.Erased > 0 { // a reason may quote a row that was erased after the job read it
		if overlay, err = j.repo.Overlay(r); err != nil {
			return err
		}
	}
	change := state.RefusalChange{Delivery: j.key}
	for _, row := range rows {
		if overlay.KindOf(row.Row) == batch.Erased {
			row.Reason = batch.ErasedReason
		}
		change.Rows = append(change.Rows, state.Refusal(row))
	}
	tx.Refusals = append(tx.Refusals, change)
	return tx.Save(r)
}

// Fresh is also true on a loader whose lease has run out, since it cannot know. Its job then waits in Take, and loads nothing.
func (j *journal) Fresh() bool {
	if t := j.leased; t != nil {
		return t.amendments.Load() > j.taken.Load() || t.expired()
	}
	return j.latest.Load() > j.taken.Load()
}

func (j *journal) Take(ctx context.Context) ([]sinks.Amendment, func() error, error) {
	if err := j.write(ctx, JournalEntry{Step: stepSync}); err != nil {
		return nil, nil, err
	}
	r, list, err := j.amendments(ctx)
	if err != nil {
		return nil, nil, err
	}
	j.taken.Store(int64(r.Amendments))
	return list, func() error { return j.write(ctx, JournalEntry{Step: stepAmended, Amended: r.Amendments}) }, nil
}

// amendments returns those that the target lacks. A stored file that is gone or damaged must not hold them up.
func (j *journal) amendments(ctx context.Context) (*batch.Record, []sinks.Amendment, error) {
	if b, d, err := j.open(); fault.IsUnavailable(err) && !j.route.Address.IsDatabase() { // its reader needs the numbers, and the file will be back
		return nil, nil, err
	} else if err == nil {
		defer b.Close()
		if list, err := j.amendmentsFromFile(ctx, b, d); err == nil || ctx.Err() != nil {
			return b.Record, list, err
		}
	}
	tx := j.repo.Begin()
	defer tx.End()
	r, d, err := j.current(tx)
	if err != nil {
		return nil, nil, err
	}
	overlay, err := j.repo.Overlay(r)
	return r, AmendmentsWithoutFile(overlay, d.Amended), err
}

func (j *journal) amendmentsFromFile(ctx context.Context, b *repo.BatchFile, d *batch.DeliveryState) ([]sinks.Amendment, error) {
	list, err := Amendments(ctx, b, d, d.Amended)
	if err != nil || len(list) == 0 || j.route.Address.IsDatabase() { // a database finds each row by its row number
		return list, err
	}
	asDelivered, err := j.env.PhoneEditor(ctx, d.Target.Shape, b.Profile.Phone.Column, b.Parquet.Names())
	if err != nil {
		return nil, err
	}
	for i := range list {
		list[i].Phone = asDelivered(list[i].Phone)
	}
	return list, nil
}
