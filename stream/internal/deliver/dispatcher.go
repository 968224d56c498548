package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// A Dispatcher runs a task for each difference between the state and a target. It is safe for concurrent use.
// The state is its queue, so a restart loses nothing. reconcile.go decides which tasks start.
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

func warnUnsaved(err error) {
	if err != nil && !fault.IsUnavailable(err) { // the next leader goes on
		slog.Warn("a delivery's progress could not be recorded, and will be read from the ledger again", "error", err)
	}
}

// start starts a task. If it cannot, it records why.
func (p *Dispatcher) start(tx *repo.Tx, r *batch.Record, d *batch.DeliveryState, kind string, pass pass) {
	if p.tasks.ctx.Err() != nil {
		return
	}
	if err := p.startTask(tx, r, d, kind, pass); err != nil {
		p.tasks.failed(d.Key(), err)
		if message := fault.Message(err); d.Error != message {
			d.Error = message
			warnUnsaved(tx.Save(r))
		}
	}
}

func (p *Dispatcher) startTask(tx *repo.Tx, r *batch.Record, d *batch.DeliveryState, kind string, pass pass) error {
	route, err := p.RouteOf(d)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(p.tasks.ctx)
	t := &task{key: d.Key(), batch: r.ID(), sink: route.Sink, kind: kind, cause: cmp.Or(pass.cause, r.ID()), thenLoads: pass.loads, journal: p.newJournal(r, d, route), cancel: cancel}
	if loaders := p.tasks.loaders; loaders != nil {
		t.job = loaders.offer(ctx, t, p.loginOf(d, route))
	} else if t.job, err = p.startJob(ctx, tx, r, d, kind, t.journal); err != nil {
		cancel()
		return err
	}
	p.tasks.add(t)
	p.tasks.running.Go(func() {
		defer cancel()
		p.watch(t)
	})
	return nil
}

func (p *Dispatcher) newJournal(r *batch.Record, d *batch.DeliveryState, route settings.Route) *journal {
	return &journal{repo: p.repo, env: settings.ShapeEnv(p.config.Settings), batch: r.ID(), key: d.Key(), route: route}
}

// startJob starts a task's job in this process.
func (p *Dispatcher) startJob(ctx context.Context, tx *repo.Tx, r *batch.Record, d *batch.DeliveryState, kind string, j *journal) (*sinks.Job, error) {
	sink, err := p.sinkOf(j.route)
	if err != nil {
		return nil, err
	}
	load := p.NewLoad(j.route, r.ID())
	load.ID, load.Rows, load.Loaded, load.Journal = d.Load, d.Rows, d.Loaded, j
	load.Moved = d.Begun && !d.Presumed && j.route.Address.Database() != d.Database
	if j.leased != nil && j.route.Address.IsFolder() && d.Loaded > 0 { // this node may have another disk at that path
		load.Moved = true
	}
	switch kind {
	case batch.StatusRemoving:
		return sink.Remove(ctx, load), nil
	case batch.StatusAmending:
		load.Amendments = j
		return sink.Amend(ctx, load), nil
	case batch.StatusDelivering:
		load.Amendments = j
		if err := j.supplyRows(ctx, tx, &load, r, d); err != nil {
			return nil, err
		}
		return sink.Load(ctx, load), nil
	}
	return nil, fmt.Errorf("this node does not know tasks of the kind %q: upgrade it", kind)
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
			warnUnsaved(t.journal.update(func(d *batch.DeliveryState) error {
				progress := t.job.Progress()
				if t.kind == d.Status && progress.RowsPerSecond > 0 { // a retry has got past its failure
					d.Error = ""
				}
				d.SetCounts(progress)
				return nil
			}))
		case <-t.job.Done():
			tx := p.repo.Begin()
			defer tx.End()
			p.tasks.remove(t)
			if err := p.finish(tx, t); err != nil {
				warnUnsaved(err)
				p.tasks.failed(t.key, err)
			}
			return
		}
	}
}

// finish records the result of a task, and starts whatever has waited for it.
func (p *Dispatcher) finish(tx *repo.Tx, t *task) error {
	r, err := p.repo.Get(t.batch)
	if err != nil {
		return err
	}
	next := pass{loads: t.thenLoads, cause: t.cause}
	d := r.FindDelivery(t.key)
	if d == nil { // it was replaced before it began
		p.reconcile(tx, r, next)
		return nil
	}
	d.SetCounts(t.job.Progress())
	switch failure := t.job.Wait(); {
	case errors.Is(failure, context.Canceled), t.kind != batch.StatusRemoving && d.TakenBack():
	case failure != nil:
		d.Error = fault.Message(failure)
		p.tasks.failed(t.key, failure)
	case t.kind == batch.StatusRemoving:
		d.Status, d.Error = batch.StatusRemoved, ""
		r.Deliveries = slices.DeleteFunc(r.Deliveries, func(other *batch.DeliveryState) bool { return other == d && d.Replaced })
	case t.kind == batch.StatusDelivering, d.Status == batch.StatusDone:
		d.Status, d.Error = batch.StatusDone, ""
	default: // the amendments are through, and a failed load keeps its error. More amendments may have come
		next.retry = func(key string) bool { return key == t.key && d.Amending() }
	}
	if d.Error == "" {
		p.tasks.forgetFailure(t.key)
	}
	if err := tx.Save(r); err != nil {
		return err
	}
	slog.Info("delivery", "batch", r.ID(), "sink", d.Target.Sink, "table", d.Target.Table, "status", d.Status, "loaded", d.Loaded, "refused", d.Refused, "error", d.Error)
	p.reconcile(tx, r, next)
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
		p.reconcile(tx, r, pass{loads: true, cause: cause})
	}
	p.tasks.expired[route.String()] = before
	return nil
}
