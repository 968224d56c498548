package kafka_test

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sluice/state"
	"sluice/stream"
	"sluice/stream/kafka"
)

func (b *fixture) clusterName() string { return b.settings.Group + "-cluster" }

// A node is a member of a cluster, which reads the fixture's topics while it leads.
type node struct {
	*stream.Node
	engine atomic.Pointer[stream.Engine] // of its last term
}

func (b *fixture) startNode(name, store string, roles ...string) *node {
	n, own := &node{}, must(state.Open(b.TempDir(), state.Options{Node: true}))
	serve := func(term context.Context, e *stream.Engine, fail func(error)) (func(), error) {
		n.engine.Store(e)
		consumer, err := kafka.NewConsumer(b.settings, func() *stream.Engine { return e }, false)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithCancel(term)
		var running sync.WaitGroup
		running.Go(func() {
			if err := consumer.Run(ctx, ctx); err != nil {
				fail(err)
			}
		})
		return func() { cancel(); running.Wait() }, e.DeliverAll()
	}
	n.Node = must(stream.NewNode(b.Context(), own, stream.NodeOptions{
		Cluster: stream.ClusterSettings{Name: b.clusterName(), Store: store, Node: name, Advertise: "http://127.0.0.1:0", Roles: roles, SessionTimeout: 6 * time.Second},
		Kafka:   b.settings.Cluster(), Settings: b.engine, Now: time.Now, Transport: http.DefaultTransport, Serve: serve,
	}))
	var running sync.WaitGroup
	running.Go(func() {
		if err := n.Run(b.Context()); err != nil {
			b.Errorf("node %s stopped: %v", name, err)
		}
	})
	b.Cleanup(func() {
		running.Wait()
		check(own.Close())
	})
	return n
}

func (n *node) hears(name string) bool {
	return slices.ContainsFunc(n.Status().Nodes, func(other stream.NodeStatus) bool { return other.Node == name && other.Live })
}

func TestAClusterWithTheDocumentedRightsRestoresAndTrimsItsTopics(t *testing.T) {
	onSecuredBrokers(t, "SCRAM-SHA-256", func(b secured) {
		b.addSink()
		b.grant(append(b.documented("kafka.md", "the service", "a sink"), b.documented("cluster.md", "")...))
		store := b.TempDir()
		a := b.startNode("a", store, "audit", "load")
		b.send("kind=chunk name=a.csv batch=first", list(0, 3))
		b.receipt(`"status":"done"`, `"loaded":3`)

		changelog := b.clusterName() + ".changelog"
		end := must(b.admin().ListEndOffsets(b.Context(), changelog))[changelog][0].Offset
		must(a.engine.Load().Erase(b.Context(), "13800000001"))
		b.until("trimmed", func() bool {
			return must(b.admin().ListStartOffsets(b.Context(), changelog))[changelog][0].Offset >= end
		})

		for _, topic := range []string{".control", ".tasks"} {
			b.delete(b.clusterName() + topic)
		}
		b.send("kind=chunk name=a.csv batch=second", list(3, 7))
		for loaded := false; !loaded; { // a new term may repeat a receipt
			r := b.receipt()
			loaded = r.Batch == "second" && r.Status == stream.StatusDone
		}
		later := b.startNode("b", store, "audit")
		b.until("heard each other", func() bool { return a.hears("b") && later.hears("a") })
	})
}
