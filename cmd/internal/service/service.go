package service

import (
	"context"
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
	options Options
	metrics *metrics
	// work is that of the last term in a cluster, and nil before the first.
	work      atomic.Pointer[work]
	reloading sync.Mutex // also held while a term's work starts
	failed    chan error
	stopping  atomic.Bool

	listener        net.Listener // nil without
	socket, network *api.Server

	// These are set in a cluster.
	node   *stream.Node
	peers  *http.Transport
	member sync.WaitGroup
	leave  func()
}

// Start returns once the service answers. ctx bounds only the start.
func Start(ctx context.Context, store *state.Store, o Options) (_ *Service, err error) {
	s := &Service{options: o, failed: make(chan error, 1)}
	s.metrics = newMetrics(s)
	defer func() {
		if err != nil {
			s.Stop(0)
		}
	}()
	c := o.Config
	for _, name := range slices.Sorted(maps.Keys(c.Staging)) {
		if profile := c.Staging[name].Profile; profile != "" {
			if _, _, err := c.Settings.Profile(profile); err != nil {
				return nil, err
			}
		}
	}
	if c.Cluster.Name != "" {
		err = s.startNode(ctx, store)
	} else {
		err = s.startAlone(ctx, store)
	}
	if err != nil {
		return nil, err
	}
	host := api.Host{Engine: s.Engine, Service: s, Node: s.node, Peers: s.peers}
	if s.socket, err = api.Serve(c.State, host); err != nil {
		return nil, err
	}
	if s.listener != nil {
		s.network = c.HTTP.Serve(s.listener, host)
	}
	slog.Info("serving", "listen", s.Listen(), "state", c.State, "inbox", c.Inbox.Folder)
	return s, nil
}

func (s *Service) startAlone(ctx context.Context, store *state.Store) error {
	c := s.options.Config
	if member, _ := store.Membership(); member.Cluster != "" {
		return usage("the state folder belongs to a cluster, and may lack its latest changes: add the cluster section, or restore a backup of the cluster into an empty folder")
	}
	engine, err := stream.NewEngine(store, c.Settings, s.options.Now)
	if err != nil {
		return err
	}
	engine.Observe(s.observe)
	if err := engine.CheckProfiles(ctx); err != nil {
		return err
	}
	if c.HTTP.Listen != api.NoListen {
		if s.listener, err = c.HTTP.Open(); err != nil {
			return err
		}
	}
	w, err := newWork(context.Background(), engine, c, s.options.TakeOver, s.fail)
	if err != nil {
		return err
	}
	s.work.Store(w)
	return w.start(ctx)
}

func (s *Service) fail(err error) {
	select {
	case s.failed <- err:
	default: // the first is enough
	}
}

// Failed returns a channel that delivers an error after which the service must stop.
func (s *Service) Failed() <-chan error { return s.failed }

// Engine returns the engine with the current settings. In a cluster, it works only while the node leads.
func (s *Service) Engine() *stream.Engine { return s.work.Load().engine() }

// Node returns nil outside a cluster.
func (s *Service) Node() *stream.Node { return s.node }

// Listen returns the API's address on the network, or "".
func (s *Service) Listen() string {
	if s.listener == nil {
		return ""
	}
	return s.listener.Addr().String()
}

// Settings implements [api.Service].
func (s *Service) Settings() stream.Settings {
	if s.node != nil {
		return s.node.Settings()
	}
	return s.Engine().Settings()
}

// ConfigPath implements [api.Service].
func (s *Service) ConfigPath() string { return s.options.Config.Path }

// Admit implements [api.Service].
func (s *Service) Admit() error {
	err := s.work.Load().admit()
	if err != nil && s.node != nil {
		return &stream.Error{Kind: stream.Unavailable, Message: err.Error()}
	}
	return err
}

// Metrics implements [api.Service].
func (s *Service) Metrics() http.Handler { return s.metrics.handler }

// Ready implements [api.Service]. A node that does not lead is ready if it knows where to send a request.
func (s *Service) Ready() bool {
	ready := s.node != nil && s.node.Status().Leader != ""
	s.withWork(func(w *work) { ready = w.status().Ready })
	return ready && !s.stopping.Load()
}

// Status implements [api.Service].
func (s *Service) Status() api.Status {
	status := s.work.Load().fullStatus()
	status.Listen = s.Listen()
	return status
}

func (s *Service) observe(r stream.Receipt, took time.Duration) {
	s.metrics.observe(r, took)
	if r.Error != "" {
		slog.Warn("batch", "batch", r.Batch, "status", r.Status, "error", r.Error)
	} else {
		slog.Info("batch", "batch", r.Batch, "status", r.Status, "replayed", r.Replayed, "rows", r.Rows, "ok", r.OK, "took", took.Round(time.Millisecond))
	}
	if s.options.Observe != nil {
		s.options.Observe(r, took)
	}
}

// Reload applies new profiles and sinks to later batches. If it fails, the old ones stay.
func (s *Service) Reload(ctx context.Context, c config.Config) (err error) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	old := s.options.Config
	if s.node == nil {
		err = s.checkAlone(ctx, c.Settings)
	}
	if err == nil && old.Inbox.Folder != "" {
		err = old.Inbox.CreateFolders(c.Settings)
	}
	if err == nil && s.node != nil {
		err = s.node.Reconfigure(ctx, c.Settings)
	}
	if err == nil {
		s.withWork(func(w *work) { err = w.reload(c.Settings) })
	}
	if err != nil {
		return err
	}
	if !reflect.DeepEqual([]any{old.State, old.HTTP, old.Kafka, old.Inbox, old.Staging, old.Cluster}, []any{c.State, c.HTTP, c.Kafka, c.Inbox, c.Staging, c.Cluster}) {
		slog.Warn("changes to state, http, kafka, inbox, staging and cluster need a restart")
	}
	slog.Info("reloaded", "profiles", len(c.Settings.Profiles))
	return nil
}

func (s *Service) checkAlone(ctx context.Context, settings stream.Settings) error {
	engine, err := s.Engine().With(settings)
	if err != nil {
		return err
	}
	return engine.CheckProfiles(ctx)
}

// Stop accepts no new input, and waits up to drain for work in progress. Interrupted work resumes after the next start.
// A node hands its work to the others at once, and waits only for the requests that it has passed on.
func (s *Service) Stop(drain time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), drain)
	defer cancel()
	s.stopping.Store(true)
	w := s.work.Load()
	if s.leave != nil {
		w = nil // the term stops it
		s.leave()
		defer s.peers.CloseIdleConnections()
		defer s.member.Wait()
	}
	if w != nil {
		w.stopIntake()
		defer w.stop()
	}
	if s.network != nil {
		s.network.Shutdown(ctx)
	} else if s.listener != nil {
		_ = s.listener.Close()
	}
	if w != nil {
		w.engine().Drain(ctx)
	}
	if s.socket != nil { // last, so that an opt-out can be added until the end
		s.socket.Shutdown(ctx)
	}
}
