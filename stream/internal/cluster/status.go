package cluster

import (
	"cmp"
	"slices"
	"time"
)

// A Status is a cluster as one of its nodes sees it.
type Status struct {
	Name string `json:"name"`
	// Node is the one that answers. Leader is empty while there is none.
	Node   string       `json:"node"`
	Leader string       `json:"leader"`
	Nodes  []NodeStatus `json:"nodes"`
	// LeaderChanges counts those since this node started.
	LeaderChanges int `json:"leader_changes"`
	// Snapshot is when the newest snapshot was taken.
	Snapshot time.Time `json:"snapshot,omitzero"`
}

// A NodeStatus is what a node has last said about itself.
type NodeStatus struct {
	Node    string   `json:"node"`
	Address string   `json:"address"`
	Roles   []string `json:"roles"`
	// Live means that its heartbeats arrive.
	Live bool `json:"live"`
	// Lag is how many changes it is behind the node that has the most.
	Lag uint64 `json:"lag"`
	// Sinks are those that it loads.
	Sinks []string `json:"sinks"`
	// Problem says why it does not follow, lead or load.
	Problem string `json:"problem,omitempty"`
}

// knownNodes returns this node, the live ones, and those that are away and may have a copy of the state, by name.
func (n *Node) knownNodes() ([]heartbeat, error) {
	listed, err := readNote[[]string](n, nodesNote)
	return n.withListed(listed), err
}

func (n *Node) withListed(listed []string) []heartbeat {
	nodes := slices.DeleteFunc(n.heartbeats(), func(h heartbeat) bool {
		return h.Node != n.settings.Node && !n.members.isLive(h) && !slices.Contains(listed, h.Node)
	})
	for _, name := range listed {
		if !slices.ContainsFunc(nodes, func(h heartbeat) bool { return h.Node == name }) {
			nodes = append(nodes, heartbeat{Node: name, Roles: []string{}})
		}
	}
	slices.SortFunc(nodes, func(a, b heartbeat) int { return cmp.Compare(a.Node, b.Node) })
	return nodes
}

// Status asks no other node, so it works whatever has failed.
func (n *Node) Status() Status {
	var listed, sinks []string
	if n.identity.Load() != nil {
		n.readState(func() { // a state that cannot be read shows as the node's problem
			listed, _ = readNote[[]string](n, nodesNote)
			sinks, _ = readNote[[]string](n, sinksNote)
		})
	}
	nodes := n.withListed(listed)
	status := Status{Name: n.settings.Name, Node: n.settings.Node, Leader: n.leaderName(), LeaderChanges: n.members.changes()}
	newest := slices.MaxFunc(nodes, func(a, b heartbeat) int { return cmp.Compare(a.Seq, b.Seq) }).Seq
	if taken := slices.MaxFunc(nodes, func(a, b heartbeat) int { return cmp.Compare(a.Snapshot, b.Snapshot) }).Snapshot; taken > 0 {
		status.Snapshot = time.Unix(taken, 0).UTC()
	}
	for _, h := range nodes {
		node := NodeStatus{Node: h.Node, Address: h.Address, Roles: h.Roles, Live: n.members.isLive(h), Lag: newest - h.Seq, Sinks: []string{}, Problem: h.Problem}
		switch {
		case node.Live:
			node.Problem = cmp.Or(h.Problem, h.DiskProblem, h.LoadProblem)
			node.Sinks = append(node.Sinks, slices.DeleteFunc(slices.Clone(sinks), func(sink string) bool { return !slices.Contains(h.Partitions, partitionOf(sinks, sink)) })...)
		case h.Stopped:
			node.Problem = "it has stopped"
		case h.Node == n.settings.Node:
			node.Problem = cmp.Or(h.Problem, "its heartbeats do not reach the brokers")
		default:
			node.Problem = "it has not been heard from"
		}
		status.Nodes = append(status.Nodes, node)
	}
	return status
}

func (n *Node) leaderName() string {
	if t := n.term.Load(); t != nil && t.serving.Load() {
		return n.settings.Node
	} else if leader := n.members.leader(); leader != nil {
		return leader.Node
	}
	return ""
}
