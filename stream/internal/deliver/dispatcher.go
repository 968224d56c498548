package deliver

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks"
	"sluice/stream/internal/batch"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A Dispatcher starts a task for each delivery that has work left. It is safe for concurrent use.
// The records are its queue, so a restart loses nothing.
type Dispatcher struct {
	repo   *repo.Repo
	config *settings.Config
	tasks  *taskTable
}

// New returns a dispatcher with no tasks. A store must have only one.
func New(r *repo.Repo, config *settings.Config) *Dispatcher {
	return &Dispatcher{r, config, newTaskTable()}
}

// With returns the same dispatcher under another actor or configuration. Running tasks keep those that they began with.
func (p *Dispatcher) With(r *repo.Repo, config *settings.Config) *Dispatcher {
	return &Dispatcher{r, config, p.tasks}
}

// Close stops all tasks, and waits for them. Their deliveries stay open in the state.
func (p *Dispatcher) Close() {
	tx := p.repo.Begin() // so that no task is just being started
	p.tasks.stop()
	tx.End()
	p.tasks.running.Wait()
}

// Resume clears the errors of a batch's deliveries, and starts those that are open.
func (p *Dispatcher) Resume(tx *repo.Tx, r *batch.Record) error {
	failed := false
	for _, d := range r.Deliveries {
		if _, err := p.RouteOf(d); err != nil && d.Open() {
			return err
		}
		failed = failed || d.Error != ""
		d.Error = ""
	}
	if failed {
		if err := tx.Save(r); err != nil {
			return err
		}
	}
	p.Dispatch(tx, r, r.ID())
	return nil
}

// Dispatch brings the tasks in line with a committed record. cause is the batch whose run waits for them.
// A new version waits until the old one is gone from every target, so that no dialler sees both.
func (p *Dispatcher) Dispatch(tx *repo.Tx, r *batch.Record, cause string) {
	p.RememberLogin(p.config.Login)
	p.tasks.cancelLoads(r.ID(), func(key string) bool { // when one has ended, it dispatches again
		d := r.FindDelivery(key)
		return d == nil || d.TakenBack()
	})
	for _, d := range r.Deliveries {
		switch running, _ := p.tasks.find(r.ID(), d.Key()); {
		case running != nil:
			running.dispatchAgain = true
		case !d.Open(), d.Error != "", d.Status == batch.StatusDelivering && r.AwaitsRemoval():
		case d.Status == batch.StatusDone:
			p.start(tx, r, d, batch.StatusAmending, cause)
		default:
			p.start(tx, r, d, d.Status, cause)
		}
	}
}

// DispatchAmendments sends a committed record's amendments to its targets.
// It starts no load, because a load that has stopped may have been stopped on purpose.
func (p *Dispatcher) DispatchAmendments(tx *repo.Tx, r *batch.Record) {
	p.RememberLogin(p.config.Login)
	for _, d := range r.Deliveries {
		if running, _ := p.tasks.find(r.ID(), d.Key()); running != nil {
			running.journal.latest.Store(int64(r.Amendments))
		} else if d.Amending() {
			p.start(tx, r, d, batch.StatusAmending, r.ID())
		}
	}
}

func warnUnsaved(err error) {
	if err != nil {
		slog.Warn("a delivery's progress could not be recorded, and sluice batch deliver will find it in the ledger", "error", err)
	}
}

// start starts a task. If it cannot, it records why.
func (p *Dispatcher) start(tx *repo.Tx, r *batch.Record, d *batch.DeliveryState, kind, cause string) {
	if p.tasks.ctx.Err() != nil {
		return
	}
	before := d.Error
	if err := p.startTask(tx, r, d, kind, cause); err != nil {
		d.Error = fault.Message(err)
	} else if d.Status == batch.StatusDone {
		d.Error = ""
	}
	if d.Error != before {
		warnUnsaved(tx.Save(r))
	}
}

func (p *Dispatcher) startTask(tx *repo.Tx, r *batch.Record, d *batch.DeliveryState, kind, cause string) error {
	route, err := p.RouteOf(d)
	if err != nil {
		return err
	}
	sink, err := p.sinkOf(route)
	if err != nil {
		return err
	}
	j := &journal{repo: p.repo, env: settings.ShapeEnv(p.config.Settings), batch: r.ID(), key: d.Key(), route: route}
	load := p.NewLoad(route, r.ID())
	load.ID, load.Rows, load.Journal = d.Load, d.Rows, j
	load.Moved = d.Begun && route.Address.Database() != d.Database
	begin := sink.Remove
	switch kind {
	case batch.StatusDelivering:
		begin, load.Amendments = sink.Load, j
		if err := j.supplyRows(p.tasks.ctx, tx, &load, r, d); err != nil {
			return err
		}
	case batch.StatusAmending:
		begin, load.Amendments = sink.Amend, j
	}
	ctx, cancel := context.WithCancel(p.tasks.ctx)
	t := &task{kind: kind, cause: cause, journal: j, job: begin(ctx, load), cancel: cancel}
	p.tasks.add(t)
	p.tasks.running.Go(func() {
		defer cancel()
		p.watch(t)
	})
	return nil
}

// NewLoad describes a batch's load into a route's table. Its columns are only those that an audit appends.
func (p *Dispatcher) NewLoad(r settings.Route, id string) sinks.Load {
	load := sinks.Load{Address: r.Address, Table: r.SinkTable(), Batch: id, Columns: LoadColumns(nil)}
	if p.config.Timezone != "" { // the machine's own zone would be a guess
		load.Zone = p.config.Zone
	}
	return load
}

// sinkOf returns the sink that is already at work under the route's name, if any, so that all its jobs share one rate limit.
func (p *Dispatcher) sinkOf(r settings.Route) (*sinks.Sink, error) {
	if sink := p.tasks.activeSink(r.Sink); sink != nil {
		return sink, nil
	}
	controls, err := p.Controls()
	if err != nil {
		return nil, err
	}
	sink := sinks.New(r.SinkSettings, controls[r.Sink], p.config.Now)
	p.tasks.setSink(r.Sink, sink)
	return sink, nil
}

// How often a running task's counts are recorded. They are only for display after a crash.
const progressInterval = 5 * time.Second

// watch records a task's progress, and then its result.
func (p *Dispatcher) watch(t *task) {
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			warnUnsaved(t.journal.update(func(d *batch.DeliveryState) error { d.SetCounts(t.job.Progress()); return nil }))
		case <-t.job.Done():
			tx := p.repo.Begin()
			defer tx.End()
			p.tasks.remove(t)
			warnUnsaved(p.finish(tx, t))
			return
		}
	}
}

// finish records the result of a task, and starts whatever has waited for it.
func (p *Dispatcher) finish(tx *repo.Tx, t *task) error {
	r, err := p.repo.Get(t.journal.batch)
	if err != nil {
		return err
	}
	d := r.FindDelivery(t.journal.key)
	if d == nil { // it was replaced before it began
		p.Dispatch(tx, r, t.cause)
		return nil
	}
	d.SetCounts(t.job.Progress())
	failure := t.job.Wait()
	switch {
	case errors.Is(failure, context.Canceled), t.kind != batch.StatusRemoving && d.TakenBack():
	case failure != nil:
		d.Error = fault.Message(failure)
	case t.kind == batch.StatusRemoving:
		d.Status = batch.StatusRemoved
		r.Deliveries = slices.DeleteFunc(r.Deliveries, func(other *batch.DeliveryState) bool { return other == d && d.Replaced })
	case t.kind == batch.StatusDelivering:
		d.Status = batch.StatusDone
	}
	if err := tx.Save(r); err != nil {
		return err
	}
	slog.Info("delivery", "batch", r.ID(), "sink", d.Target.Sink, "table", d.Target.Table, "status", d.Status, "loaded", d.Loaded, "refused", d.Refused, "error", d.Error)
	if t.kind == batch.StatusAmending && !t.dispatchAgain {
		if failure == nil && d.Amending() {
			p.start(tx, r, d, batch.StatusAmending, t.cause)
		}
		return nil
	}
	p.Dispatch(tx, r, t.cause)
	if route := t.journal.route; t.kind == batch.StatusDelivering && d.Status == batch.StatusDone && route.KeepDays > 0 {
		return p.expire(tx, route, r.ID())
	}
	return nil
}

// expire removes from a target the loads that are older than its keep_days. Rows that this state did not load stay.
func (p *Dispatcher) expire(tx *repo.Tx, route settings.Route, cause string) error {
	before := settings.FormatDay(p.config.Today() - arrow.Date32(route.KeepDays))
	if p.tasks.expired[route.String()] == before {
		return nil
	}
	records, err := p.repo.All()
	if err != nil {
		return err
	}
	for _, r := range records {
		at := slices.IndexFunc(r.Deliveries, func(d *batch.DeliveryState) bool {
			return route.SameTable(d.Database, d.Target.Table) && (d.Status == batch.StatusDone || d.Status == batch.StatusRemoving && !d.Replaced)
		})
		if at < 0 || r.Receipt.Date >= before || r.ID() == cause {
			continue
		}
		r.Deliveries[at].TakeBack()
		if err := tx.Save(r); err != nil {
			return err
		}
		p.Dispatch(tx, r, cause)
	}
	p.tasks.expired[route.String()] = before
	return nil
}
