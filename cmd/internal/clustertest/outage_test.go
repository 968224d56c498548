//go:build unix

package clustertest

import (
	"errors"
	"fmt"
	"testing"
	"time"
)

func TestOneBrokerIsKilledAndThenAll(t *testing.T) {
	c := newClusterThatKillsBrokers(t, slowRate)
	c.startNodes(bothRoles, bothRoles, bothRoles)
	f := c.startTraffic()

	admin := c.admin()
	partition := must(admin.ListTopics(t.Context(), c.changelog()))[c.changelog()].Partitions[0]
	if len(partition.Replicas) != 3 {
		t.Errorf("the changelog has the replicas %v", partition.Replicas)
	}
	first := int(partition.Leader) - sized(0, 1) // the real brokers' ids start at 1
	killed := time.Now()
	c.killBrokers(first)
	c.nodes[0].mustCall(optOut(alice), nil)
	c.note("a change succeeded %v after the kill of the changelog's broker", since(killed))
	f.awaitProgress()

	c.killBrokers((first+1)%3, (first+2)%3)
	for _, n := range c.nodes {
		start := time.Now()
		if err := n.call(optOut(bob).patiently(), nil); !errors.Is(err, errUnavailable) {
			t.Fatalf("without brokers, a change on %s gave %v, want 503", n.id, err)
		}
		c.note("%s answered 503 after %v", n.id, since(start))
	}
	for _, n := range c.nodes {
		eventually(t, func() error {
			if err := n.call(request{route: "GET /readyz"}, nil); !errors.Is(err, errUnavailable) {
				return errors.Join(fmt.Errorf("without brokers, /readyz on %s does not give 503", n.id), err)
			}
			return nil
		})
		for _, route := range []string{"GET /healthz", "GET /metrics", "GET /v1/cluster"} {
			n.mustCall(request{route: route}, nil)
		}
	}

	c.restartBrokers(allBrokers...)
	back := time.Now()
	c.nodes[0].mustCall(optOut(carol), nil)
	c.note("a change succeeded %v after the brokers listened again", since(back))
	leader := c.awaitLeader(c.nodes...)
	f.awaitProgress()
	f.stop()
	follower := c.without(leader)[0]
	follower.leadAlone()
	f.check(follower)
}
