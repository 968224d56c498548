package cluster

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream/internal/fault"
)

// A heartbeat is what a node says about itself on the control topic.
type heartbeat struct {
	Node    string    `json:"node"`
	Process string    `json:"process"`
	Started time.Time `json:"started"`
	Address string    `json:"address"`
	Roles   []string  `json:"roles"`
	Problem string    `json:"problem,omitempty"`
	Stopped bool      `json:"stopped,omitempty"`

	// Seq and Offset say how far its state has come. Scrubbed is the last request to scrub that it has met.
	Seq      uint64 `json:"seq"`
	Offset   int64  `json:"offset"`
	Scrubbed uint64 `json:"scrubbed,omitempty"`
	// Partitions are those of the tasks topic that it loads.
	Partitions []int32 `json:"partitions,omitempty"`
	// LoadProblem is why its loader's last report failed, and DiskProblem why it cannot store a batch.
	LoadProblem string `json:"load_problem,omitempty"`
	DiskProblem string `json:"disk_problem,omitempty"`

	// Term is zero unless it leads. Snapshot is the Unix time of the newest snapshot that it has seen as a leader.
	Term     int64 `json:"term,omitempty"`
	Snapshot int64 `json:"snapshot,omitempty"`

	heard time.Time // by this node's clock
}

// members is what a node has heard from the others, and what it says itself.
type members struct {
	timeout time.Duration
	updated chan struct{}

	mu            sync.Mutex
	own           heartbeat
	others        map[string]heartbeat // by node
	lastTerm      int64
	leaderChanges int
}

func (m *members) init(s Settings, own heartbeat) {
	m.timeout, m.own, m.others, m.updated = s.SessionTimeout, own, map[string]heartbeat{}, make(chan struct{}, 1)
}

// update changes the node's own heartbeat, and has it sent at once.
func (m *members) update(change func(own *heartbeat)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.own)
	m.countTermLocked(m.own.Term)
	select {
	case m.updated <- struct{}{}:
	default:
	}
}

// updateQuietly is update for what can wait until the next heartbeat.
func (m *members) updateQuietly(change func(own *heartbeat)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.own)
}

func (m *members) changes() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.leaderChanges
}

func (m *members) countTermLocked(term int64) {
	if term > m.lastTerm {
		if m.lastTerm > 0 {
			m.leaderChanges++
		}
		m.lastTerm = term
	}
}

// hear takes a heartbeat from the topic. It fails if an older process has this node's name.
func (m *members) hear(h heartbeat) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	h.heard = time.Now()
	switch {
	case h.Process == m.own.Process:
		m.own.heard = h.heard
	case h.Node != m.own.Node:
		m.others[h.Node] = h
		m.countTermLocked(h.Term)
	case !m.own.heard.IsZero() && !h.Stopped && h.Started.Before(m.own.Started):
		return fault.Usagef("the node at %s is also named %s: give each its own cluster.node", h.Address, h.Node)
	}
	return nil
}

func (m *members) isLive(h heartbeat) bool { return !h.Stopped && time.Since(h.heard) < m.timeout }

// heard returns the node's own heartbeat, and the last one of each other node.
func (m *members) heard() (own heartbeat, others []heartbeat) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range m.others {
		others = append(others, h)
	}
	return m.own, others
}

// leader returns the other node that leads, or nil.
func (m *members) leader() *heartbeat {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range m.others {
		if h.Term > 0 && h.Term == m.lastTerm && m.isLive(h) {
			return &h
		}
	}
	return nil
}

func (m *members) hasSuccessor() bool {
	_, others := m.heard()
	return slices.ContainsFunc(others, func(h heartbeat) bool {
		return m.isLive(h) && h.Problem+h.DiskProblem == "" && slices.Contains(h.Roles, RoleAudit)
	})
}

// heartbeats returns the node's own heartbeat as of now, and then those of the others.
func (n *Node) heartbeats() []heartbeat {
	own, others := n.members.heard()
	n.readState(func() {
		member, seq := n.store.Membership()
		own.Seq, own.Offset = seq, member.Offset
	})
	return append([]heartbeat{own}, others...)
}

// exchangeHeartbeats sends and reads heartbeats until ctx ends. Its last one says that the node has stopped.
func (n *Node) exchangeHeartbeats(ctx context.Context, fail func(error)) {
	if n.changed.await(ctx, func() bool { return n.identity.Load() != nil }) != nil {
		return
	}
	for stopped := false; !stopped; {
		stopped = n.exchangeOn(ctx, n.topics.Load().control, fail)
	}
}

// exchangeOn returns false if the control topic no longer has this id, because a client never accepts its successor.
func (n *Node) exchangeOn(ctx context.Context, id kadm.TopicID, fail func(error)) (stopped bool) {
	topic := n.settings.controlTopic()
	client, disconnect, err := n.connect(context.Background(), kgo.DisableIdempotentWrite(), kgo.RecordDeliveryTimeout(time.Second), kgo.FetchIsolationLevel(kgo.ReadUncommitted()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().AtEnd()}}))
	if err != nil {
		fail(err)
		return true
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	defer disconnect()
	ctx, stopReading := context.WithCancel(ctx)
	defer stopReading()
	reading.Go(func() { n.readHeartbeats(ctx, client, fail) })
	for !stopped {
		if n.topics.Load().control != id {
			return false
		}
		select {
		case <-n.members.updated:
		case <-time.After(n.settings.heartbeatInterval()):
		case <-ctx.Done():
			stopped = true
		}
		own := n.heartbeats()[0]
		own.Stopped = stopped
		value, _ := json.Marshal(own)                                                                             // it has only plain values
		client.TryProduce(context.Background(), &kgo.Record{Topic: topic, Key: n.sign(value), Value: value}, nil) // the next one makes up for a failure
	}
	last, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	_ = client.Flush(last)
	return true
}

// sign lets a node tell that a heartbeat comes from the cluster, before it sends the secret to that address.
func (n *Node) sign(value []byte) []byte {
	mac := hmac.New(sha256.New, []byte(n.identity.Load().Secret))
	mac.Write(value)
	return mac.Sum(nil)
}

func (n *Node) readHeartbeats(ctx context.Context, client *kgo.Client, fail func(error)) {
	for ctx.Err() == nil {
		client.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
			var h heartbeat
			if !hmac.Equal(record.Key, n.sign(record.Value)) || json.Unmarshal(record.Value, &h) != nil { // such as the leader's confirmations
				return
			}
			if err := n.members.hear(h); err != nil {
				fail(err)
			}
			n.changed.notify()
		})
	}
}
