//go:build unix

package clustertest

import (
	"fmt"
	"slices"
)

// A clusterStatus is the answer to GET /v1/cluster.
type clusterStatus struct {
	Name, Node, Leader string
	Nodes              []nodeStatus
}

type nodeStatus struct {
	Node, Problem string
	Live          bool
	Lag           int
	Sinks         []string
}

func (n *node) status() (status clusterStatus, err error) {
	err = n.call(request{route: "GET /v1/cluster"}, &status)
	return status, err
}

func (s clusterStatus) of(n *node) nodeStatus {
	if at := slices.IndexFunc(s.Nodes, func(other nodeStatus) bool { return other.Node == n.id }); at >= 0 {
		return s.Nodes[at]
	}
	return nodeStatus{}
}

// awaitLeader waits until these nodes are ready, see each other as live, and agree that one of them leads.
func (c *cluster) awaitLeader(among ...*node) (leader *node) {
	c.t.Helper()
	eventually(c.t, func() error {
		leader = nil
		for _, n := range among {
			status, err := n.status()
			if err != nil {
				return err
			}
			at := slices.IndexFunc(among, func(other *node) bool { return other.id == status.Leader })
			missing := slices.ContainsFunc(among, func(other *node) bool { return !status.of(other).Live })
			if at < 0 || missing || leader != nil && leader != among[at] {
				return fmt.Errorf("the nodes have not settled on a leader: %+v", status)
			}
			leader = among[at]
			if err := n.call(request{route: "GET /readyz"}, nil); err != nil {
				return err
			}
		}
		return nil
	})
	c.note("%s leads", leader.id)
	return leader
}

// awaitSpread waits until the node sees the sinks shared evenly among these loaders, and returns the loader of each sink.
func (n *node) awaitSpread(among ...*node) (loaders map[string]*node) {
	n.t.Helper()
	eventually(n.t, func() error {
		status, err := n.status()
		if err != nil {
			return err
		}
		loaders = map[string]*node{}
		for _, loader := range among {
			if sinks := status.of(loader).Sinks; len(sinks) == len(n.sinks)/len(among) {
				for _, name := range sinks {
					loaders[name] = loader
				}
			}
		}
		if len(loaders) != len(n.sinks) {
			return fmt.Errorf("the sinks are not shared evenly among %d loaders: %+v", len(among), status)
		}
		return nil
	})
	return loaders
}

// awaitCaughtUp waits until the node says that it has applied the whole changelog.
func (n *node) awaitCaughtUp() {
	n.t.Helper()
	eventually(n.t, func() error {
		status, err := n.status()
		if own := status.of(n); err == nil && (!own.Live || own.Lag > 0 || own.Problem != "") {
			return fmt.Errorf("%s has not caught up: %+v", n.id, status)
		}
		return err
	})
}

// leadAlone stops the other nodes. Only a leader answers from its own state, so this is how a test reads a follower's.
func (n *node) leadAlone() {
	n.t.Helper()
	for _, other := range n.without(n) {
		other.terminate()
	}
	n.awaitLeader(n)
}
