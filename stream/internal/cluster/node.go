package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/state"
	"sluice/stream/internal/blob"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/settings"
)

// Options are what a node is made from.
type Options struct {
	// Settings must name the node, and say where it is advertised.
	Settings Settings
	Kafka    broker.Settings
	Config   *settings.Config
	// Transport reaches the other nodes.
	Transport http.RoundTripper
	// Serve is called when a term begins. It starts the leader's work, and returns a function that stops it and waits for it.
	Serve func(*Term) (stop func(), _ error)
}

// A Node is one member of a cluster. It is safe for concurrent use.
type Node struct {
	settings Settings
	store    *state.Store
	kafka    []kgo.Opt
	seeds    int
	http     http.Client
	serve    func(*Term) (stop func(), _ error)

	config   atomic.Pointer[settings.Config]
	identity atomic.Pointer[identity]    // nil until the node has joined
	topics   atomic.Pointer[otherTopics] // as of the last join
	loader   atomic.Pointer[deliver.Loader]
	term     atomic.Pointer[Term] // nil unless it leads
	members  members
	// changed is notified of each heartbeat, replayed delta and change of the term.
	changed signal
	// rebuilding is held while the state is replaced. Whatever reads the state outside a session must hold it for reading.
	rebuilding sync.RWMutex
}

// New returns a node that has not connected yet. Only the node may use the store from now on.
func New(store *state.Store, o Options) (*Node, error) {
	if err := o.Settings.Validate(); err != nil {
		return nil, fault.Usagef("cluster: %v", err)
	}
	kafka, err := o.Kafka.Options()
	if err != nil {
		return nil, fault.Usagef("a cluster needs the kafka section: %v", err)
	}
	s := o.Settings
	n := &Node{settings: s, store: store, kafka: kafka, seeds: len(slices.Compact(slices.Sorted(slices.Values(o.Kafka.Brokers)))), http: http.Client{Transport: o.Transport}, serve: o.Serve}
	n.members.init(s, heartbeat{Node: s.Node, Process: rand.Text(), Started: time.Now(), Address: s.Advertise, Roles: s.Roles, Problem: "it is starting"})
	n.config.Store(o.Config)
	return n, nil
}

// Config returns the configuration in force.
func (n *Node) Config() *settings.Config { return n.config.Load() }

// Reconfigure applies a configuration to the node's loader, and to its later terms.
func (n *Node) Reconfigure(config *settings.Config) {
	n.config.Store(config)
	if loader := n.loader.Load(); loader != nil {
		loader.Reconfigure(config)
	}
}

// Run takes part in the cluster until ctx ends, and then hands over its work. It retries whatever may pass,
// and returns an error only when a person must act.
func (n *Node) Run(ctx context.Context) error {
	store, err := blob.Open(n.settings.Store)
	if err != nil {
		return fault.Usagef("cluster.store: %v", err)
	}
	defer store.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// Heartbeats outlast the last session, so that the others hear of the handover.
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	var beats sync.WaitGroup
	beats.Go(func() { n.exchangeHeartbeats(beating, fail) })
	defer beats.Wait()
	defer stopBeating()

	for ctx.Err() == nil {
		switch err := n.runSession(ctx, store); {
		case ctx.Err() != nil:
		case fault.Classify(err).Kind == fault.Usage:
			return err
		case n.identity.Load() == nil && broker.Lasting(err):
			return fault.Usagef("kafka: %v (check the login, the certificates and the user's rights)", err)
		case errors.Is(err, context.DeadlineExceeded):
			n.setProblem(slog.LevelWarn, "the brokers do not answer")
		default:
			n.setProblem(slog.LevelWarn, fault.Message(err))
		}
		_ = deliver.Sleep(ctx, n.settings.heartbeatInterval())
	}
	if cause := context.Cause(ctx); errors.As(cause, new(*fault.Error)) {
		return cause
	}
	return nil
}

// setProblem says why the node neither follows nor leads. An empty text means that it does.
func (n *Node) setProblem(level slog.Level, problem string) {
	n.members.update(func(own *heartbeat) {
		if own.Problem != problem && problem != "" {
			slog.Log(context.Background(), level, "this node is not ready", "reason", problem)
		}
		own.Problem = problem
	})
	n.changed.notify()
}

// readState calls read unless the state is being replaced.
func (n *Node) readState(read func()) {
	if n.rebuilding.TryRLock() {
		defer n.rebuilding.RUnlock()
		read()
	}
}
