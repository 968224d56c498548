package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sluice/cmd/internal/api"
	"sluice/cmd/internal/config"
	"sluice/cmd/internal/service"
	"sluice/state"
	"sluice/stream"
)

// There are as many sinks as nodes, so the leader is also a loader.
const nodeConfiguration = `state: %[1]s
http: {listen: %[2]q, token: %[3]s, read_token: %[4]s}
kafka: {brokers: [%[5]q], topics: []}
cluster: {name: demo, node: %[1]s, store: store}
sinks:
  agents: {url: "kafka:", rows_per_second: %[6]d}
  robot: {url: "kafka:", rows_per_second: %[6]d}
  web: {url: "kafka:", rows_per_second: %[6]d}
profiles:
  nps:
    phone: {country: CN}
    deliver:
      - {sink: agents, topic: call-centre, when: {column: channel, not_in: [ivr, web]}}
      - {sink: robot, topic: voice-robot, when: {column: channel, in: [ivr]}}
      - {sink: web, topic: web-survey, when: {column: channel, in: [web]}}
`

// A cluster is the demo's nodes, which all run in this process.
type cluster struct {
	Options
	broker, token, readToken string
	running                  map[string]*node
	// fail ends the demo when a node cannot go on.
	fail func(error)
}

// A node is asked as a command would ask it, so it passes requests to the leader.
type node struct {
	*api.Client
	name    string
	config  config.Config
	service *service.Service
	stop    func() error
}

func newCluster(o Options, broker string, fail func(error)) (*cluster, error) {
	c := &cluster{Options: o, broker: broker, token: rand.Text(), readToken: rand.Text(), running: map[string]*node{}, fail: fail}
	return c, os.Mkdir(filepath.Join(o.Folder, "store"), 0o700)
}

// start does not wait for the node to join.
func (c *cluster) start(ctx context.Context, name, listen string) (err error) {
	path, rate := filepath.Join(c.Folder, name+".yaml"), c.Rows/25 // a load then takes about 7 s
	if err := os.WriteFile(path, fmt.Appendf(nil, nodeConfiguration, name, listen, c.token, c.readToken, c.broker, rate), 0o600); err != nil {
		return err
	}
	n := &node{name: name}
	if n.config, err = config.Load(path); err != nil {
		return err
	}
	store, err := state.Open(n.config.State, state.Options{Node: true})
	if err != nil {
		return err
	}
	if n.service, err = service.Start(ctx, store, service.Options{Config: n.config, Now: c.Now}); err != nil {
		return errors.Join(err, store.Close())
	}
	stopped := make(chan struct{})
	n.stop = func() error {
		delete(c.running, name)
		close(stopped)
		if n.Client != nil {
			n.Close()
		}
		n.service.Stop(0)
		return store.Close()
	}
	c.running[name] = n
	go func() {
		select {
		case err := <-n.service.Failed():
			c.fail(fmt.Errorf("node %s: %w", name, err))
		case <-stopped:
		}
	}()
	n.Client, err = api.Connect(ctx, n.config.State)
	return err
}

func (c *cluster) stop() (err error) {
	for _, n := range c.running {
		err = errors.Join(err, n.stop())
	}
	return err
}

// settle waits until, as n sees it, one of the running nodes leads, all have caught up, and each has its share of the sinks.
func (c *cluster) settle(ctx context.Context, n *node) (status stream.ClusterStatus, _ error) {
	err := await(ctx, "the nodes to settle", func() (bool, error) {
		status = n.service.Node().Status()
		settled, sinks := 0, 0
		for _, other := range status.Nodes {
			if c.running[other.Node] != nil && other.Problem == "" && other.Lag == 0 && len(other.Sinks) > 0 {
				settled, sinks = settled+1, sinks+len(other.Sinks)
			}
		}
		return c.running[status.Leader] != nil && settled == len(c.running) && sinks == len(n.config.Settings.Sinks), nil
	})
	return status, err
}

// follower returns a running node that does not lead.
func (c *cluster) follower(status stream.ClusterStatus) *node {
	at := slices.IndexFunc(status.Nodes, func(n stream.NodeStatus) bool { return n.Node != status.Leader && c.running[n.Node] != nil })
	return c.running[status.Nodes[at].Node]
}

// await asks until something is reached. It takes a cluster that cannot answer as a reason to ask again.
func await(ctx context.Context, what string, reached func() (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, fmt.Errorf("the demo has waited two minutes for %s", what))
	defer cancel()
	for {
		done, err := reached()
		switch {
		case err != nil && stream.Classify(err).Kind != stream.Unavailable:
			return err
		case err == nil && done:
			return nil
		case stream.Sleep(ctx, 50*time.Millisecond) != nil:
			return errors.Join(context.Cause(ctx), err)
		}
	}
}
