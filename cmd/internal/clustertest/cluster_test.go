//go:build unix

package clustertest

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A cluster is one test's nodes, brokers and sinks.
type cluster struct {
	t                      *testing.T
	name, store, artifacts string
	sessionTimeout         time.Duration // zero for the default
	brokers                brokers
	sinks                  []sink
	nodes                  []*node
}

const bothRoles = "audit, load"

// newCluster has no node yet. It has a sink for each rate limit.
func newCluster(t *testing.T, rates ...int) *cluster {
	t.Parallel()
	return makeCluster(t, rates)
}

// newClusterThatKillsBrokers has the real brokers to itself, as its test ends before the parallel ones begin.
func newClusterThatKillsBrokers(t *testing.T, rates ...int) *cluster {
	if !*realServers {
		t.Parallel()
	}
	return makeCluster(t, rates)
}

func makeCluster(t *testing.T, rates []int) *cluster {
	c := &cluster{
		t: t, name: "trial" + strings.ToLower(rand.Text()[:8]), store: t.TempDir(), artifacts: t.ArtifactDir(),
		sessionTimeout: sized(2*time.Second, 0), brokers: startBrokers(t),
	}
	for i, rate := range rates {
		c.sinks = append(c.sinks, newSink(c, fmt.Sprint("sink", i), rate))
	}
	return c
}

// addNode does not start the node. The nodes are named a, b, c and so on.
func (c *cluster) addNode(roles string) *node {
	n := &node{
		cluster: c, id: string(rune('a' + len(c.nodes))), roles: roles, folder: c.t.TempDir(), address: freeAddress(),
		network: newNetwork(c.t, c.brokers.addresses()),
	}
	n.write("sluice.yaml", n.config())
	c.nodes = append(c.nodes, n)
	c.t.Cleanup(func() {
		if n.process != nil {
			n.kill()
		}
		if lines := strings.SplitAfter(n.log(), "\n"); c.t.Failed() {
			c.t.Logf("the log of %s ends:\n%s", n.id, strings.Join(lines[max(len(lines)-40, 0):], ""))
		}
	})
	return n
}

// startNodes adds a node for each list of roles, and waits until the cluster is whole.
func (c *cluster) startNodes(roles ...string) (leader *node) {
	c.t.Helper()
	for _, r := range roles {
		c.addNode(r).start()
	}
	return c.awaitLeader(c.nodes...)
}

// note logs a step, with the time in the form that the nodes' logs have.
func (c *cluster) note(format string, args ...any) {
	c.t.Helper()
	c.t.Log(time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func (c *cluster) without(absent *node) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return n == absent })
}

func (c *cluster) killBrokers(ids ...int) {
	c.note("killing the brokers %v", ids)
	c.brokers.kill(ids...)
	for _, n := range c.nodes {
		n.network.close(ids...)
	}
}

func (c *cluster) restartBrokers(ids ...int) {
	c.brokers.start(ids...)
	for _, n := range c.nodes {
		n.network.open(ids...)
	}
	c.note("the brokers %v are back", ids)
}

// kafka returns a client that bypasses the proxies.
func (c *cluster) kafka() *kgo.Client {
	client := must(kgo.NewClient(kgo.SeedBrokers(c.brokers.addresses()...), kgo.MetadataMinAge(200*time.Millisecond), kgo.UnknownTopicRetries(-1)))
	c.t.Cleanup(client.Close)
	return client
}

func (c *cluster) admin() *kadm.Client { return kadm.NewClient(c.kafka()) }
func (c *cluster) changelog() string   { return c.name + ".changelog" }

// offset returns the changelog's first offset or its end, as list does.
func (c *cluster) offset(list func(context.Context, ...string) (kadm.ListedOffsets, error)) int64 {
	offsets := must(list(c.t.Context(), c.changelog()))
	check(offsets.Error())
	return offsets[c.changelog()][0].Offset
}
