package service

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sluice/cmd/internal/api"
	"sluice/cmd/internal/config"
	"sluice/state"
	"sluice/stream"
	"sluice/stream/inbox"
	"sluice/stream/kafka"
	"sluice/stream/staging"
)

// Options are what a service is started with.
type Options struct {
	Config   config.Config
	TakeOver bool // see [kafka.NewConsumer]
	Now      func() time.Time
	// Observe is called with each audit's receipt and duration. It may be nil.
	Observe func(stream.Receipt, time.Duration)
}

// A Service runs on a state folder that its caller owns.
type Service struct {
	config  config.Config
	engine  atomic.Pointer[stream.Engine]
	metrics *metrics
	kafka   *kafka.Consumer // nil without
	inbox   *inbox.Inbox    // nil without
	staging []*staging.Watcher
	claimed <-chan struct{} // see [kafka.Consumer.Claimed]

	listener        net.Listener // nil without
	socket, network *api.Server

	intake, work         context.Context
	stopIntake, stopWork func()
	running              sync.WaitGroup
	failed               chan error
}

// firstTry is how long Start waits to learn whether another state folder owns the Kafka topics.
const firstTry = 3 * time.Second

// Start returns once the service answers. ctx bounds only the start.
func Start(ctx context.Context, store *state.Store, o Options) (_ *Service, err error) {
	engine, err := stream.NewEngine(store, o.Config.Settings, o.Now)
	if err != nil {
		return nil, err
	}
	s := &Service{config: o.Config, failed: make(chan error, 2)}
	s.metrics = newMetrics(s)
	engine.Observe(func(r stream.Receipt, took time.Duration) {
		s.observe(r, took)
		if o.Observe != nil {
			o.Observe(r, took)
		}
	})
	s.engine.Store(engine)
	s.work, s.stopWork = context.WithCancel(context.Background())
	s.intake, s.stopIntake = context.WithCancel(s.work)
	defer func() {
		if err != nil {
			s.Stop(0)
		}
	}()
	if err := s.prepare(ctx, o); err != nil {
		return nil, err
	}
	engine.Recover(ctx)
	s.every(time.Hour, func(context.Context) { s.Engine().PurgeIfDue() })
	unneeded := make(chan struct{})
	close(unneeded)
	s.claimed = unneeded
	if s.kafka != nil {
		s.claimed = s.kafka.Claimed()
		s.start(s.kafka.Run)
		select {
		case err := <-s.failed:
			return nil, err
		case <-s.kafka.Tried():
		case <-time.After(firstTry):
		}
	}
	if err := engine.DeliverAll(); err != nil {
		return nil, err
	}
	s.every(reconcileInterval, s.reconcile)
	s.every(time.Minute, func(ctx context.Context) { s.Engine().Recover(ctx) })
	host := api.Host{Engine: s.Engine, Service: s}
	if s.socket, err = api.Serve(o.Config.State, host); err != nil {
		return nil, err
	}
	if s.listener != nil {
		s.network = o.Config.HTTP.Serve(s.listener, host)
	}
	if s.inbox != nil {
		s.startOnceClaimed(s.inbox.Run)
	}
	for _, watcher := range s.staging {
		s.startOnceClaimed(watcher.Run)
	}
	slog.Info("serving", "listen", s.Status().Listen, "state", o.Config.State, "inbox", o.Config.Inbox.Folder)
	return s, nil
}

// prepare checks the configuration and creates the sources, before any input is read.
func (s *Service) prepare(ctx context.Context, o Options) error {
	c := o.Config
	err := s.Engine().CheckProfiles(ctx)
	for _, name := range slices.Sorted(maps.Keys(c.Staging)) {
		if profile := c.Staging[name].Profile; err == nil && profile != "" {
			_, _, err = c.Settings.Profile(profile)
		}
		s.staging = append(s.staging, staging.New(name, c.Staging[name], s.Engine))
	}
	if err == nil && c.HTTP.Listen != api.NoListen {
		s.listener, err = c.HTTP.Open()
	}
	if err == nil && c.Inbox.Folder != "" {
		s.inbox, err = inbox.New(c.Inbox, s.Engine)
	}
	if err == nil && c.Kafka.Consumes() {
		s.kafka, err = kafka.NewConsumer(c.Kafka, s.Engine, o.TakeOver)
	}
	return err
}

func (s *Service) start(run func(intake, work context.Context) error) {
	s.running.Go(func() {
		if err := run(s.intake, s.work); err != nil {
			s.failed <- err
		}
	})
}

func (s *Service) startOnceClaimed(run func(intake, work context.Context) error) {
	s.start(func(intake, work context.Context) error {
		select {
		case <-s.claimed:
			return run(intake, work)
		case <-intake.Done():
			return nil
		}
	})
}

// every runs a step now, and again after each interval, until the service stops taking batches.
func (s *Service) every(interval time.Duration, step func(context.Context)) {
	s.start(func(intake, _ context.Context) error {
		for intake.Err() == nil {
			step(intake)
			_ = stream.Sleep(intake, interval)
		}
		return nil
	})
}

const reconcileInterval = time.Second

func (s *Service) reconcile(ctx context.Context) {
	if err := s.Engine().Reconcile(ctx); err != nil && ctx.Err() == nil {
		slog.Warn("the targets cannot be brought in line with the state", "error", stream.Classify(err).Message)
	}
}

// Engine returns the engine with the current settings.
func (s *Service) Engine() *stream.Engine { return s.engine.Load() }

// Failed returns a channel that delivers an error after which the service must stop.
func (s *Service) Failed() <-chan error { return s.failed }

// ConfigPath implements [api.Service].
func (s *Service) ConfigPath() string { return s.config.Path }

// Admit implements [api.Service].
func (s *Service) Admit() error {
	if s.intake.Err() != nil {
		return errors.New("the service is stopping: try again in a moment")
	}
	select {
	case <-s.claimed:
		return nil
	default:
		return errors.New("the service audits nothing until it has confirmed that no other state folder owns its Kafka topics: see sluice status, and try again")
	}
}

// Metrics implements [api.Service].
func (s *Service) Metrics() http.Handler { return s.metrics.handler }

// Status implements [api.Service].
func (s *Service) Status() api.Status {
	status := api.Status{Pending: []stream.Pending{}}
	if s.listener != nil {
		status.Listen = s.listener.Addr().String()
	}
	if s.inbox != nil {
		status.Pending = append(status.Pending, s.inbox.Pending()...)
	}
	for _, watcher := range s.staging {
		status.Pending = append(status.Pending, watcher.Pending()...)
	}
	if s.kafka != nil {
		status.Kafka = new(s.kafka.Status())
		status.Pending = append(status.Pending, status.Kafka.Pending...)
		if !status.Kafka.Connected {
			status.Problem = "kafka is not being read"
		}
	}
	var err error
	if status.PendingChanges, err = s.Engine().PendingChanges(); err != nil {
		status.Problem = "the state cannot be read: " + stream.Classify(err).Message
	}
	for _, c := range status.PendingChanges {
		status.PendingRows += c.Rows
		if !c.Since.IsZero() {
			status.PendingSeconds = max(status.PendingSeconds, int(s.Engine().Now().Sub(c.Since).Seconds()))
		}
	}
	status.AwaitsRecovery = s.Engine().AwaitsRecovery() // it stays ready, so that opt-outs still reach it
	if err := s.Engine().Store().Health(); err != nil {
		status.Problem = stream.Classify(err).Message
	}
	if s.intake.Err() != nil {
		status.Problem = "it is stopping"
	}
	status.Ready = status.Problem == ""
	return status
}

func (s *Service) observe(r stream.Receipt, took time.Duration) {
	s.metrics.observe(r, took)
	if r.Error != "" {
		slog.Warn("batch", "batch", r.Batch, "status", r.Status, "error", r.Error)
		return
	}
	slog.Info("batch", "batch", r.Batch, "status", r.Status, "replayed", r.Replayed, "rows", r.Rows, "ok", r.OK, "took", took.Round(time.Millisecond))
}

// Reload applies new profiles and sinks to later batches. If it fails, the old ones stay.
func (s *Service) Reload(ctx context.Context, c config.Config) error {
	engine, err := s.Engine().With(c.Settings)
	if err == nil {
		err = engine.CheckProfiles(ctx)
	}
	if err == nil && s.inbox != nil {
		err = s.config.Inbox.CreateFolders(c.Settings)
	}
	if err != nil {
		return err
	}
	s.engine.Store(engine)
	engine.Repace()
	if old := s.config; !reflect.DeepEqual([]any{old.State, old.HTTP, old.Kafka, old.Inbox, old.Staging}, []any{c.State, c.HTTP, c.Kafka, c.Inbox, c.Staging}) {
		slog.Warn("changes to state, http, kafka, inbox and staging need a restart")
	}
	slog.Info("reloaded", "profiles", len(c.Settings.Profiles))
	if err := engine.DeliverAll(); err != nil { // a password may have been fixed
		slog.Warn("open deliveries could not be tried again", "error", err)
	}
	return nil
}

// Stop accepts no new input, and waits up to drain for work in progress. Interrupted work resumes after the next start.
func (s *Service) Stop(drain time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), drain)
	defer cancel()
	s.stopIntake()
	if s.network != nil {
		s.network.Shutdown(ctx)
	} else if s.listener != nil {
		_ = s.listener.Close()
	}
	s.Engine().Drain(ctx)
	if s.socket != nil { // last, so that an opt-out can be added until the end
		s.socket.Shutdown(ctx)
	}
	s.stopWork()
	s.running.Wait()
	s.Engine().Close()
}
