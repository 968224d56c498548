package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sluice/cmd/internal/api"
	"sluice/cmd/internal/config"
	"sluice/stream"
	"sluice/stream/inbox"
	"sluice/stream/kafka"
	"sluice/stream/staging"
)

// work is an engine with its sources and timers. On one machine it lasts as long as the service, and in a cluster for one term as the leader.
type work struct {
	current atomic.Pointer[stream.Engine]
	kafka   *kafka.Consumer // nil without
	inbox   *inbox.Inbox    // nil without
	staging []*staging.Watcher
	claimed <-chan struct{} // see [kafka.Consumer.Claimed]

	intake, audits         context.Context
	stopIntake, stopAudits func()
	running                sync.WaitGroup
	fail                   func(error)
}

// newWork creates the sources, and reads no input yet. The work stops when lifetime ends, and calls fail if it cannot go on.
func newWork(lifetime context.Context, engine *stream.Engine, c config.Config, takeOver bool, fail func(error)) (w *work, err error) {
	w = &work{fail: fail}
	w.current.Store(engine)
	for _, name := range slices.Sorted(maps.Keys(c.Staging)) {
		w.staging = append(w.staging, staging.New(name, c.Staging[name], w.engine))
	}
	if c.Inbox.Folder != "" {
		if w.inbox, err = inbox.New(c.Inbox, w.engine); err != nil {
			return nil, err
		}
	}
	unneeded := make(chan struct{})
	close(unneeded)
	w.claimed = unneeded
	if c.Kafka.Consumes() {
		if w.kafka, err = kafka.NewConsumer(c.Kafka, w.engine, takeOver); err != nil {
			return nil, err
		}
		w.claimed = w.kafka.Claimed()
	}
	w.audits, w.stopAudits = context.WithCancel(lifetime)
	w.intake, w.stopIntake = context.WithCancel(w.audits)
	return w, nil
}

func (w *work) engine() *stream.Engine { return w.current.Load() }

// firstTry is how long start waits to learn whether another state folder owns the Kafka topics.
const firstTry = 3 * time.Second

// start finishes what an earlier process has left, and starts the sources. ctx bounds only the start.
func (w *work) start(ctx context.Context) error {
	w.engine().Recover(ctx)
	w.every(time.Hour, func(context.Context) { w.engine().PurgeIfDue() })
	if w.kafka != nil {
		failed := make(chan error, 1)
		w.spawn(func(intake, audits context.Context) error {
			err := w.kafka.Run(intake, audits)
			failed <- err
			return err
		})
		select {
		case err := <-failed:
			return cmp.Or(err, context.Canceled)
		case <-w.kafka.Tried():
		case <-w.claimedInCluster():
		case <-time.After(firstTry):
		}
	}
	if err := w.engine().DeliverAll(); err != nil {
		return err
	}
	w.every(reconcileInterval, w.reconcile)
	w.every(time.Minute, func(ctx context.Context) { w.engine().Recover(ctx) })
	w.every(notifyInterval, w.notify)
	if w.inbox != nil {
		w.spawnOnceClaimed(w.inbox.Run)
	}
	for _, watcher := range w.staging {
		w.spawnOnceClaimed(watcher.Run)
	}
	return nil
}

// claimedInCluster is closed if a cluster has claimed its topics before. A handover then does not wait for the consumer.
func (w *work) claimedInCluster() <-chan struct{} {
	if w.engine().Settings().Clustered {
		return w.claimed
	}
	return nil
}

func (w *work) spawn(run func(intake, audits context.Context) error) {
	w.running.Go(func() {
		if err := run(w.intake, w.audits); err != nil {
			w.fail(err)
		}
	})
}

func (w *work) spawnOnceClaimed(run func(intake, audits context.Context) error) {
	w.spawn(func(intake, audits context.Context) error {
		select {
		case <-w.claimed:
			return run(intake, audits)
		case <-intake.Done():
			return nil
		}
	})
}

// every runs a step now, and again after each interval, until the intake stops.
func (w *work) every(interval time.Duration, step func(context.Context)) {
	w.spawn(func(intake, _ context.Context) error {
		for intake.Err() == nil {
			step(intake)
			_ = stream.Sleep(intake, interval)
		}
		return nil
	})
}

const reconcileInterval, notifyInterval = time.Second, time.Second

func (w *work) notify(ctx context.Context) {
	engine := w.engine()
	if len(engine.Settings().Notify) == 0 {
		return
	}
	if err := engine.Notify(ctx, w.status().Pending); err != nil && ctx.Err() == nil {
		slog.Warn("the notifications cannot be brought up to date", "error", stream.Classify(err).Message)
	}
}

func (w *work) reconcile(ctx context.Context) {
	if err := w.engine().Reconcile(ctx); err != nil && ctx.Err() == nil {
		slog.Warn("the targets cannot be brought in line with the state", "error", stream.Classify(err).Message)
	}
}

// stop interrupts all work, and waits for it.
func (w *work) stop() {
	w.stopAudits()
	w.running.Wait()
	w.engine().Close()
}

// reload applies new profiles and sinks to later batches.
func (w *work) reload(settings stream.Settings) error {
	engine, err := w.engine().With(settings)
	if err != nil {
		return err
	}
	w.current.Store(engine)
	engine.Repace()
	if err := engine.DeliverAll(); err != nil { // a password may have been fixed
		slog.Warn("open deliveries could not be tried again", "error", err)
	}
	return nil
}

func (w *work) admit() error {
	if w.intake.Err() != nil {
		return errors.New("the service is stopping: try again in a moment")
	}
	select {
	case <-w.claimed:
		return nil
	default:
		return errors.New("the service audits nothing until it has confirmed that no other state folder owns its Kafka topics: see sluice status, and try again")
	}
}

// fullStatus adds what readiness does not depend on.
func (w *work) fullStatus() api.Status {
	status, engine := w.status(), w.engine()
	var errs [3]error
	status.Held, errs[0] = engine.HeldBatches()
	status.Expected, errs[1] = engine.Expected("", "")
	status.UnsentNotifications, errs[2] = engine.UnsentNotifications()
	if err := errors.Join(errs[:]...); err != nil {
		status.Ready, status.Problem = false, "the state cannot be read: "+stream.Classify(err).Message
	}
	return status
}

func (w *work) status() api.Status {
	status, engine := api.Status{Pending: []stream.Pending{}}, w.engine()
	if w.inbox != nil {
		status.Pending, status.Attention = append(status.Pending, w.inbox.Pending()...), w.inbox.Attention()
	}
	for _, watcher := range w.staging {
		status.Pending = append(status.Pending, watcher.Pending()...)
	}
	if w.kafka != nil {
		status.Kafka = new(w.kafka.Status())
		status.Pending = append(status.Pending, status.Kafka.Pending...)
		if !status.Kafka.Connected {
			status.Problem = "kafka is not being read"
		}
	}
	var err error
	if status.PendingChanges, err = engine.PendingChanges(); err != nil {
		status.Problem = "the state cannot be read: " + stream.Classify(err).Message
	}
	for _, c := range status.PendingChanges {
		status.PendingRows += c.Rows
		if !c.Since.IsZero() {
			status.PendingSeconds = max(status.PendingSeconds, int(engine.Now().Sub(c.Since).Seconds()))
		}
	}
	status.AwaitsRecovery = engine.AwaitsRecovery() // it stays ready, so that opt-outs still reach it
	if err := engine.Store().Health(); err != nil {
		status.Problem = stream.Classify(err).Message
	}
	if w.intake.Err() != nil {
		status.Problem = "it is stopping"
	}
	status.Ready = status.Problem == ""
	return status
}
