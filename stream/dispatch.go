package stream

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"sluice/sinks"
)

// This file needs e.commitLock to be held, except where it takes it.

func (e *Engine) resume(r *record) error {
	failed := false
	for _, d := range r.Deliveries {
		if _, err := e.routeOf(d); err != nil && d.open() {
			return err
		}
		failed, d.Error = failed || d.Error != "", ""
	}
	if failed {
		if err := e.save(r); err != nil {
			return err
		}
	}
	e.dispatch(r, r.Receipt.Batch)
	return nil
}

// dispatch brings the tasks in line with the record. A new version waits until
// the old one is gone from every target, so that no dialler sees both.
func (e *Engine) dispatch(r *record, cause string) {
	e.dispatcher.remember(e.settings.Login)
	e.dispatcher.cancelLoads(r.Receipt.Batch, func(key string) bool { // their ends dispatch again
		d := r.findDelivery(key)
		return d == nil || d.takenBack()
	})
	for _, d := range r.Deliveries {
		switch running, _ := e.dispatcher.find(r.Receipt.Batch, d.key()); {
		case running != nil:
			running.thenDispatch = true
		case !d.open(), d.Error != "", d.Status == StatusDelivering && r.awaitsRemoval():
		case d.Status == StatusDone:
			e.start(r, d, StatusAmending, cause)
		default:
			e.start(r, d, d.Status, cause)
		}
	}
}

// dispatchAmendments starts no load: one that was stopped may have been stopped for a reason.
func (e *Engine) dispatchAmendments(r *record) {
	e.dispatcher.remember(e.settings.Login)
	for _, d := range r.Deliveries {
		if running, _ := e.dispatcher.find(r.Receipt.Batch, d.key()); running != nil {
			running.amendments.latest.Store(int64(r.Amendments))
		} else if d.amending() {
			e.start(r, d, StatusAmending, r.Receipt.Batch)
		}
	}
}

func warnUnsaved(err error) {
	if err != nil {
		slog.Warn("a delivery's progress could not be recorded, and sluice batch deliver will find it in the ledger", "error", err)
	}
}

func (e *Engine) start(r *record, d *delivery, kind, cause string) {
	if e.dispatcher.ctx.Err() != nil {
		return
	}
	before := d.Error
	if err := e.startTask(r, d, kind, cause); err != nil {
		d.Error = Classify(err).Message
	} else if d.Status == StatusDone {
		d.Error = ""
	}
	if d.Error != before {
		warnUnsaved(e.save(r))
	}
}

func (e *Engine) startTask(r *record, d *delivery, kind, cause string) error {
	route, err := e.routeOf(d)
	if err != nil {
		return err
	}
	sink, err := e.sinkOf(route)
	if err != nil {
		return err
	}
	log := journal{Engine: e, batch: r.Receipt.Batch, key: d.key(), route: route}
	load := e.newLoad(route, r.Receipt.Batch, loadColumns(nil))
	if kind == StatusDelivering {
		if err := log.supply(&load, r, d); err != nil {
			return err
		}
	}
	load.ID, load.Rows, load.Journal, load.Moved = d.Load, d.Rows, log, d.Begun && route.address.Database() != d.Database
	x := &task{batch: r.Receipt.Batch, sink: route.Sink, cause: cause, kind: kind, amendments: &amender{journal: log}}
	if kind != StatusRemoving {
		load.Amendments = x.amendments
	}
	ctx, cancel := context.WithCancel(e.dispatcher.ctx)
	begin := map[string]func(context.Context, sinks.Load) *sinks.Job{StatusDelivering: sink.Load, StatusAmending: sink.Amend, StatusRemoving: sink.Remove}[kind]
	x.job, x.cancel = begin(ctx, load), cancel
	e.dispatcher.put(log.key, x)
	e.dispatcher.running.Go(func() {
		defer cancel()
		log.follow(x)
	})
	return nil
}

func (e *Engine) newLoad(r route, batch string, columns []sinks.Column) sinks.Load {
	load := sinks.Load{Address: r.address, Table: r.table(), Batch: batch, Columns: columns}
	if e.settings.Timezone != "" { // the machine's own zone would be a guess
		load.Zone = e.zone
	}
	return load
}

func (e *Engine) sinkOf(r route) (*sinks.Sink, error) {
	if sink := e.dispatcher.sink(r.Sink); sink != nil {
		return sink, nil
	}
	controls, err := e.controls()
	if err != nil {
		return nil, err
	}
	sink := sinks.New(r.settings, controls[r.Sink], e.localTime)
	e.dispatcher.setSink(r.Sink, sink)
	return sink, nil
}

// How often a running load's counts are recorded. They are only shown, after a crash.
const progressInterval = 5 * time.Second

// follow takes its own turns.
func (j journal) follow(x *task) {
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			warnUnsaved(j.change(func(d *delivery) error { d.count(x.job.Progress()); return nil }))
		case <-x.job.Done():
			j.commitLock.Lock()
			defer j.commitLock.Unlock()
			j.dispatcher.put(j.key, nil)
			warnUnsaved(j.finish(x))
			return
		}
	}
}

func (d *delivery) count(p sinks.Progress) {
	if p.Known {
		d.Loaded, d.Refused, d.Skipped = p.Loaded, p.Refused, p.Skipped
	}
}

func (j journal) finish(x *task) error {
	r, err := j.record(j.batch)
	if err != nil {
		return err
	}
	d := r.findDelivery(j.key)
	if d == nil { // it was replaced before it began
		j.dispatch(r, x.cause)
		return nil
	}
	d.count(x.job.Progress())
	switch err := x.job.Wait(); {
	case errors.Is(err, context.Canceled), x.kind != StatusRemoving && d.takenBack():
	case err != nil:
		d.Error = Classify(err).Message
	case x.kind == StatusRemoving:
		d.Status = StatusRemoved
		r.Deliveries = slices.DeleteFunc(r.Deliveries, func(other *delivery) bool { return other == d && d.Replaced })
	case x.kind == StatusDelivering:
		d.Status = StatusDone
	}
	if err := j.save(r); err != nil {
		return err
	}
	slog.Info("delivery", "batch", j.batch, "sink", d.Target.Sink, "table", d.Target.Table, "status", d.Status, "loaded", d.Loaded, "refused", d.Refused, "error", d.Error)
	if x.kind == StatusAmending && !x.thenDispatch {
		if x.job.Wait() == nil && d.amending() {
			j.start(r, d, StatusAmending, x.cause)
		}
		return nil
	}
	j.dispatch(r, x.cause)
	if x.kind == StatusDelivering && d.Status == StatusDone && j.route.KeepDays > 0 {
		return j.expire(j.route, j.batch)
	}
	return nil
}

// expire removes from a target the loads of this state that are too old. Others' rows stay.
func (e *Engine) expire(target route, cause string) error {
	before, key := formatDay(e.today()-arrow.Date32(target.KeepDays)), target.String()
	if e.dispatcher.expired[key] == before {
		return nil
	}
	records, err := e.records()
	for _, r := range records {
		at := slices.IndexFunc(r.Deliveries, func(d *delivery) bool {
			return target.sameTable(d.Database, d.Target.Table) && (d.Status == StatusDone || d.Status == StatusRemoving && !d.Replaced)
		})
		if at < 0 || r.Receipt.Date >= before || r.Receipt.Batch == cause {
			continue
		}
		r.Deliveries[at].takeBack()
		if err := e.save(r); err != nil {
			return err
		}
		e.dispatch(r, cause)
	}
	if err == nil {
		e.dispatcher.expired[key] = before
	}
	return err
}
