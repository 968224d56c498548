package cluster

import (
	"cmp"
	"context"
	"time"

	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
)

// A Leader is where one request must go. It must be released.
type Leader struct {
	// Address is empty if this node leads. Otherwise Secret must go with the request, in [PeerHeader].
	Address, Secret string
	// Context is the request's, but also ends when that node no longer leads.
	Context context.Context
	Release func()

	term *Term
}

// Confirm returns nil if this node, which must be the leader, still led at some moment after since.
// An answer to a request that arrived then is not stale.
func (l Leader) Confirm(since time.Time) error { return l.term.writer.confirm(since) }

// Deposed returns an error once this node, which must have been the leader, no longer is.
func (l Leader) Deposed() error {
	if l.term.Context().Err() != nil {
		return l.term.writer.ended()
	}
	return nil
}

// leaderPatience is how long a request waits for a leader. A handover takes less, and a failure takes too long to wait for.
const leaderPatience = 3 * time.Second

// FindLeader returns the leader, and waits a moment if there is none.
func (n *Node) FindLeader(ctx context.Context) (Leader, error) {
	return n.findLeader(ctx, func(t *Term) bool { return t.serving.Load() })
}

// HoldTerm reports whether the node leads. If so, the term's end waits for release.
func (n *Node) HoldTerm() (release func(), leads bool) {
	if t := n.term.Load(); t != nil && t.serving.Load() {
		_, release, _ = t.enter(context.Background())
	}
	return release, release != nil
}

func (n *Node) findLeader(ctx context.Context, isReady func(*Term) bool) (found Leader, _ error) {
	isFound := func() bool {
		if t := n.term.Load(); t != nil {
			if isReady(t) {
				found.Context, found.Release, _ = t.enter(ctx) // if it has just ended, wait for the next
				found.term = t
			}
			return found.Release != nil
		}
		leader := n.members.leader()
		if leader != nil {
			found = n.remoteLeader(ctx, leader)
		}
		return leader != nil
	}
	if n.changed.awaitFor(ctx, leaderPatience, isFound) {
		return found, nil
	}
	own, _ := n.members.heard()
	return Leader{}, fault.Unavailablef("node %s knows no leader of the cluster (%s): try again, and see sluice cluster status",
		own.Node, cmp.Or(own.Problem, "one is being elected, or the brokers are down"))
}

func (n *Node) remoteLeader(ctx context.Context, leader *heartbeat) Leader {
	ctx, cancel := context.WithCancel(ctx)
	go func() { // a frozen leader would never answer
		defer cancel()
		isReplaced := func() bool { now := n.members.leader(); return now == nil || now.Term != leader.Term }
		if n.changed.await(ctx, isReplaced) == nil {
			_ = deliver.Sleep(ctx, time.Second) // one that has handed over still sends its last answers
		}
	}()
	return Leader{Address: leader.Address, Secret: n.identity.Load().Secret, Context: ctx, Release: cancel}
}
