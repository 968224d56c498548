package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/bench/internal/process"
)

// A deployment is a cluster with a folder as its store, or one lone service. Its first node starts with the job's state.
type deployment struct {
	workspace
	cluster string // its name, or empty for a lone service
	nodes   []*node
}

// A node is one sluice serve.
type node struct {
	*process.Server
	name, folder, address string
}

// lone is the size of a deployment that has no cluster section.
const lone = 0

// deploy gives work a deployment of that many nodes, and removes it afterwards.
func (w workspace) deploy(size int, work func(*deployment) error) (err error) {
	d := &deployment{workspace: w}
	if size != lone {
		d.cluster = "bench" + rand.Text()[:8]
	}
	defer func() { err = errors.Join(err, d.remove()) }()
	if err := errors.Join(w.resetState(), os.MkdirAll(w.path("nodes", "store"), 0o777)); err != nil {
		return err
	}
	for range max(size, 1) {
		if _, err := d.addNode(); err != nil {
			return err
		}
	}
	return work(d)
}

// addNode returns once the node has caught up.
func (d *deployment) addNode() (*node, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	n := &node{name: fmt.Sprint("node", len(d.nodes)), address: listener.Addr().String()}
	n.folder = d.path("nodes", n.name)
	state := filepath.Join(n.folder, "state")
	if len(d.nodes) == 0 {
		state = d.path("used-state")
	}
	config := settings + fmt.Sprintf("state: %q\nhttp: {listen: %q}\n", state, n.address)
	if d.cluster != "" {
		config += fmt.Sprintf("kafka: {brokers: %q, topics: []}\ncluster: {name: %s, store: %q, node: %s, advertise: 'http://%s'}\n",
			d.kafka, d.cluster, d.path("nodes", "store"), n.name, n.address)
	}
	// The configurations are in the job's folder, beside the region table that they name.
	if err := errors.Join(listener.Close(), os.Mkdir(n.folder, 0o777), os.WriteFile(d.configOf(n), []byte(config), 0o666)); err != nil {
		return nil, err
	}
	d.nodes = append(d.nodes, n)
	return n, d.start(n)
}

func (d *deployment) configOf(n *node) string { return d.path(n.name + ".yaml") }

func (d *deployment) start(n *node) (err error) {
	if n.Server, err = process.Start(n.folder, d.sluice, "serve", "--config", d.configOf(n)); err != nil {
		return err
	}
	return n.retry(func() error {
		if err := n.call("GET", "/readyz", nil, nil); err != nil || d.cluster == "" {
			return err
		}
		status, err := n.status()
		if err == nil && !slices.Contains(status.Nodes, nodeStatus{Node: n.name, Live: true}) {
			return fmt.Errorf("%s has not caught up: %+v", n.name, status)
		}
		return err
	})
}

func (d *deployment) remove() error {
	for _, n := range d.nodes {
		if n.Server != nil {
			n.Kill()
		}
	}
	if err := os.RemoveAll(d.path("nodes")); err != nil || d.cluster == "" {
		return err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(d.kafka))
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = kadm.NewClient(client).DeleteTopics(context.Background(), d.cluster+".changelog", d.cluster+".control", d.cluster+".tasks")
	return err
}

type clusterStatus struct {
	Leader string
	Nodes  []nodeStatus
}

type nodeStatus struct {
	Node, Problem string
	Live          bool
	Lag           int
}

func (n *node) status() (status clusterStatus, err error) {
	err = n.call("GET", "/v1/cluster", nil, &status)
	return status, err
}

// leaderAndFollower needs a cluster of two nodes or more.
func (d *deployment) leaderAndFollower() (leader, follower *node, err error) {
	err = d.nodes[0].retry(func() error {
		status, err := d.nodes[0].status()
		at := slices.IndexFunc(d.nodes, func(n *node) bool { return n.name == status.Leader })
		if at < 0 {
			return errors.Join(err, errors.New("there is no leader"))
		}
		leader, follower = d.nodes[at], d.nodes[(at+1)%len(d.nodes)]
		return nil
	})
	return leader, follower, err
}

// call decodes the response into answer, unless that is nil.
func (n *node) call(method, path string, body []byte, answer any) error {
	return n.send(method, path, bytes.NewReader(body), int64(len(body)), answer)
}

func (n *node) send(method, path string, body io.Reader, size int64, answer any) error {
	request, err := http.NewRequest(method, "http://"+n.address+path, body)
	if err != nil {
		return err
	}
	request.ContentLength = size
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s on %s gave %d: %s", method, path, n.name, response.StatusCode, text)
	}
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

// retry repeats a step until it succeeds, the node ends, or five minutes have passed.
func (n *node) retry(step func() error) error {
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if err := step(); err == nil || n.Err() != nil || time.Since(start) > 5*time.Minute {
			return errors.Join(err, n.Err())
		}
	}
}

// optOut lists the i-th of some numbers that no job's data has.
func (n *node) optOut(i int) error {
	return n.call("POST", "/v1/dnd/add", fmt.Appendf(nil, `{"numbers": [%q]}`, foreignNumber(i)), nil)
}

func foreignNumber(i int) string { return fmt.Sprint("+", 447_400_000_000+i) }
