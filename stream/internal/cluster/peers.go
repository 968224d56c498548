package cluster

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
)

const (
	// PeerHeader carries the cluster's secret in a request from one node to another.
	PeerHeader = "Sluice-Peer"
	// PeerPath is where a node's API must pass a [Message] to [Node.Answer].
	PeerPath = "/v1/cluster/peer"
)

// A Message is a node's call to the leader. One of its parts is set. Unknown fields are ignored, so nodes of two releases work together.
type Message struct {
	Report   *deliver.Report      `json:"report,omitempty"`
	Journal  *deliver.JournalCall `json:"journal,omitempty"`
	StepDown string               `json:"step_down,omitempty"` // the leader that is meant
	Forget   string               `json:"forget,omitempty"`
	Actor    string               `json:"actor,omitempty"`
}

// An Answer is the leader's reply to a [Message].
type Answer struct {
	Report  deliver.Reply        `json:"report,omitzero"`
	Journal deliver.JournalReply `json:"journal,omitzero"`
	Seq     uint64               `json:"seq"`
}

// IsPeer reports whether a value of [PeerHeader] is the cluster's secret.
func (n *Node) IsPeer(secret string) bool {
	id := n.identity.Load()
	return id != nil && subtle.ConstantTimeCompare([]byte(secret), []byte(id.Secret)) == 1
}

// Answer answers another node, or this one. It fails unless this node leads.
func (n *Node) Answer(ctx context.Context, m Message) (answer Answer, err error) {
	t := n.term.Load()
	if t == nil {
		return answer, fault.Unavailablef("node %s no longer leads the cluster: try again", n.settings.Node)
	}
	arrived := time.Now()
	ctx, leave, err := t.enter(ctx)
	if err != nil {
		return answer, err
	}
	defer leave()
	switch {
	case m.Report != nil:
		if err = t.writer.confirm(arrived.Add(-deliver.LeaseMargin)); err == nil {
			answer.Report, err = t.loaders.Report(*m.Report)
		}
	case m.Journal != nil:
		if answer.Journal, err = t.loaders.Write(ctx, *m.Journal); err == nil && m.Journal.NeedsLatest() {
			err = t.writer.confirm(arrived)
		}
	case m.StepDown == n.settings.Node:
		err = t.stepDown()
	case m.StepDown != "": // that one has already gone
	case m.Forget != "":
		err = t.forget(m.Forget, m.Actor)
	default:
		err = fault.Usagef("node %s does not know this call: upgrade it", n.settings.Node)
	}
	answer.Seq = n.store.Seq()
	return answer, err
}

// ask sends a message to the leader.
func (n *Node) ask(ctx context.Context, m Message) (answer Answer, _ error) {
	leader, err := n.findLeader(ctx, func(*Term) bool { return true })
	if err != nil {
		return answer, err
	}
	defer leader.Release()
	if leader.Address == "" {
		return n.Answer(ctx, m)
	}
	body, _ := json.Marshal(m) // it has only plain values
	request, err := http.NewRequestWithContext(leader.Context, http.MethodPost, leader.Address+PeerPath, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set(PeerHeader, leader.Secret)
	response, err := n.http.Do(request)
	if err != nil {
		return answer, fault.Unavailablef("the leader cannot be reached at %s (%v): try again, and check its cluster.advertise", leader.Address, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return answer, json.NewDecoder(response.Body).Decode(&answer)
	}
	problem := &fault.Error{Kind: fault.Unavailable, Message: fmt.Sprintf("%s answered %q: check the leader's cluster.advertise", leader.Address, response.Status)}
	_ = json.NewDecoder(response.Body).Decode(problem) // unless it is not sluice that has answered
	return answer, problem
}

// StepDown has the leader hand over, and returns once another node leads.
func (n *Node) StepDown(ctx context.Context) (Status, error) {
	var old string
	n.changed.awaitFor(ctx, leaderPatience, func() bool { old = n.leaderName(); return old != "" })
	if old == "" {
		return Status{}, fault.Unavailablef("the cluster has no leader that could step down: see sluice cluster status")
	}
	if _, err := n.ask(ctx, Message{StepDown: old}); err != nil {
		return Status{}, err
	}
	if !n.changed.awaitFor(ctx, 2*n.settings.SessionTimeout, func() bool { return !slices.Contains([]string{old, ""}, n.leaderName()) }) {
		return Status{}, fault.Unavailablef("node %s has stepped down, and no other has taken over: see sluice cluster status", old)
	}
	return n.Status(), nil
}

// Forget removes a node that will not return, so that no erasure waits for it. actor is the name for the change log.
func (n *Node) Forget(ctx context.Context, name, actor string) (Status, error) {
	if name == "" {
		return Status{}, fault.Usagef("name the node to forget: sluice cluster status lists them")
	}
	answer, err := n.ask(ctx, Message{Forget: name, Actor: actor})
	if err != nil {
		return Status{}, err
	}
	n.changed.awaitFor(ctx, leaderPatience, func() bool { return n.heartbeats()[0].Seq >= answer.Seq })
	return n.Status(), nil
}

// leaderOf implements [deliver.Leader].
type leaderOf struct{ *session }

func (l leaderOf) Report(ctx context.Context, report deliver.Report) (deliver.Reply, error) {
	answer, err := l.ask(ctx, Message{Report: &report})
	l.members.updateQuietly(func(own *heartbeat) {
		own.LoadProblem = ""
		if err != nil && len(report.Tasks) > 0 {
			own.LoadProblem = "its loads wait: " + fault.Message(err)
		}
	})
	return answer.Report, err
}

func (l leaderOf) Write(ctx context.Context, call deliver.JournalCall) (deliver.JournalReply, error) {
	answer, err := l.ask(ctx, Message{Journal: &call})
	return answer.Journal, err
}

func (l leaderOf) AwaitReplica(ctx context.Context, seq uint64) error {
	return l.changed.await(ctx, func() bool { return l.store.Seq() >= seq })
}
