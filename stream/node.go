package stream

import (
	"context"
	"net/http"
	"time"

	"sluice/sinks/broker"
	"sluice/state"
	"sluice/stream/internal/blob"
	"sluice/stream/internal/cluster"
	"sluice/stream/internal/settings"
)

type (
	// ClusterSettings are the configuration's cluster section.
	ClusterSettings = cluster.Settings
	// ClusterStatus is a cluster as one of its nodes sees it.
	ClusterStatus = cluster.Status
	// NodeStatus is what a node has last said about itself.
	NodeStatus = cluster.NodeStatus
	// Leader is where one request must go.
	Leader = cluster.Leader
	// PeerMessage is a node's call to the leader. Only its JSON is meant to be used.
	PeerMessage = cluster.Message
)

const (
	// PeerHeader carries the cluster's secret in a request from one node to another.
	PeerHeader = cluster.PeerHeader
	// PeerPath is where a node's API must pass a [PeerMessage] to [Node.Answer].
	PeerPath = cluster.PeerPath
)

// DefaultClusterSettings returns the defaults, which name neither a cluster nor a node.
func DefaultClusterSettings() ClusterSettings { return cluster.DefaultSettings() }

// IsStoreURL tells the URL of a cluster's store from a folder's path.
func IsStoreURL(store string) bool { return blob.IsURL(store) }

// NodeOptions are what a [Node] is made from.
type NodeOptions struct {
	// Cluster must name the node, and say where it is advertised.
	Cluster  ClusterSettings
	Kafka    broker.Settings
	Settings Settings
	Now      func() time.Time
	// Transport reaches the other nodes.
	Transport http.RoundTripper
	// Serve is called each time that the node begins to lead, with an engine that works until term ends. It starts the leader's
	// work, and returns a function that stops it and waits for it. That work calls fail if it cannot go on.
	Serve func(term context.Context, e *Engine, fail func(error)) (stop func(), _ error)
}

// A Node is one member of a cluster. It keeps its store a replica, runs sync tasks, and has an [Engine] while it leads.
// It is safe for concurrent use.
type Node struct {
	node  *cluster.Node
	store *state.Store
}

// NewNode returns a node that has not connected yet. Open the store with [state.Options.Node], and leave it to the node.
// ctx bounds only the check of the settings.
func NewNode(ctx context.Context, store *state.Store, o NodeOptions) (*Node, error) {
	n := &Node{store: store}
	config, err := n.check(ctx, o.Settings, o.Now)
	if err != nil {
		return nil, err
	}
	serve := func(t *cluster.Term) (func(), error) {
		return o.Serve(t.Context(), newEngine(t.Repo, n.node.Config(), t.Dispatcher, t), t.Fail)
	}
	if n.node, err = cluster.New(store, cluster.Options{Settings: o.Cluster, Kafka: o.Kafka, Config: config, Transport: o.Transport, Serve: serve}); err != nil {
		return nil, err
	}
	return n, nil
}

// check also reads the profiles' files, so that a follower does not learn of a mistake only when it must lead.
func (n *Node) check(ctx context.Context, s Settings, now func() time.Time) (*settings.Config, error) {
	s.Clustered = true
	e, err := NewEngine(n.store, s, now)
	if err != nil {
		return nil, err
	}
	return e.config, e.CheckProfiles(ctx)
}

// Run takes part in the cluster until ctx ends, and then hands over. It returns an error only when a person must act.
func (n *Node) Run(ctx context.Context) error { return n.node.Run(ctx) }

// Settings returns the settings in force. The caller must not change them.
func (n *Node) Settings() Settings { return n.node.Config().Settings }

// Reconfigure applies settings to the node's loads, and to the engines of its later terms.
func (n *Node) Reconfigure(ctx context.Context, s Settings) error {
	config, err := n.check(ctx, s, n.node.Config().Clock)
	if err == nil {
		n.node.Reconfigure(config)
	}
	return err
}

// Status asks no other node, so it works whatever has failed.
func (n *Node) Status() ClusterStatus { return n.node.Status() }

// FindLeader says where a request must go. If there is no leader, it waits a moment, and then fails as [Unavailable].
func (n *Node) FindLeader(ctx context.Context) (Leader, error) { return n.node.FindLeader(ctx) }

// HoldTerm reports whether the node leads. If so, the term's engine may be used until release.
func (n *Node) HoldTerm() (release func(), leads bool) { return n.node.HoldTerm() }

// StepDown has the leader hand over, and returns once another node leads.
func (n *Node) StepDown(ctx context.Context) (ClusterStatus, error) { return n.node.StepDown(ctx) }

// Forget removes a node that will not return, so that no erasure waits for it. actor is the name for the change log.
func (n *Node) Forget(ctx context.Context, node, actor string) (ClusterStatus, error) {
	return n.node.Forget(ctx, node, actor)
}

// IsPeer reports whether a value of [PeerHeader] is the cluster's secret.
func (n *Node) IsPeer(secret string) bool { return n.node.IsPeer(secret) }

// Answer returns the reply to another node's message, to be sent as JSON.
func (n *Node) Answer(ctx context.Context, m PeerMessage) (any, error) { return n.node.Answer(ctx, m) }
