//go:build unix

package clustertest

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Numbers that no traffic uses.
const alice, bob, carol = "13700000001", "13700000002", "13700000003"

// slowRate keeps a sink busy with the batches of the traffic.
const slowRate = 400

func TestTheLeaderIsKilledAndLosesItsFolder(t *testing.T) {
	c := newCluster(t, slowRate, slowRate, slowRate)
	leader := c.startNodes(bothRoles, bothRoles, bothRoles)
	f := c.startTraffic()
	var old *node
	for round := range sized(1, 2) {
		old = leader
		killed := time.Now()
		old.destroy()
		c.without(old)[0].mustCall(optOut(fmt.Sprint(13_600_000_000+round)), nil)
		c.note("a change succeeded %v after the kill", since(killed))
		f.awaitProgress()
		old.start()
		leader = c.awaitLeader(c.nodes...)
		f.awaitProgress()
	}
	f.stop()
	old.leadAlone()
	f.check(old)
}

func TestTheLeaderHandsOver(t *testing.T) {
	c := newCluster(t, slowRate)
	c.sessionTimeout = 2 * patience // so a handover that waits for the session to end fails the test
	first := c.startNodes(bothRoles, bothRoles, bothRoles)
	f := c.startTraffic()

	start := time.Now()
	c.without(first)[0].sluice("cluster", "step-down")
	first.mustCall(optOut(alice), nil)
	c.note("a change succeeded %v after step-down began", since(start))
	second := c.awaitLeader(c.nodes...)
	if second == first {
		t.Fatalf("%s still leads after step-down", first.id)
	}
	f.awaitProgress()

	start = time.Now()
	second.terminate()
	first.mustCall(optOut(bob), nil)
	c.note("a change succeeded %v after SIGTERM", since(start))
	f.awaitProgress()
	f.check(first)
}

// An absence takes a node away without its knowledge, and brings it back.
type absence struct{ begin, end func(*node) }

var absences = map[string]absence{"frozen": {(*node).freeze, (*node).thaw}, "cut off": {(*node).cutOff, (*node).reconnect}}

func TestALeaderReturnsAfterItsSession(t *testing.T) {
	t.Parallel()
	for name, away := range absences {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, slowRate, slowRate, slowRate)
			old := c.startNodes(bothRoles, bothRoles, bothRoles)
			f := c.startTraffic()
			away.begin(old)
			successor := c.awaitLeader(c.without(old)...)
			successor.mustCall(optOut(alice), nil)

			// The old leader's own state lacks that opt-out. A frozen one finds these requests waiting when it wakes.
			var lookUp explanation
			var lookUpErr, addErr error
			var asking sync.WaitGroup
			asking.Go(func() { lookUpErr = old.call(explain(alice).patiently(), &lookUp) })
			asking.Go(func() { addErr = old.call(optOut(bob).patiently(), nil) })
			f.awaitChanges(10)
			away.end(old)
			asking.Wait()
			c.note("the old leader's look-up gave the error %v, and its opt-out %v", lookUpErr, addErr)
			if lookUpErr == nil && lookUp.DND == nil {
				t.Error("the old leader gave a stale answer")
			}
			if addErr == nil && !successor.isListed(bob) {
				t.Error("the old leader acknowledged an opt-out that its successor lacks")
			}

			c.awaitLeader(c.nodes...)
			f.awaitProgress()
			f.stop()
			old.awaitCaughtUp()
			old.leadAlone()
			if !old.isListed(alice) {
				t.Error("the old leader has not followed its successor")
			}
			f.check(old)
		})
	}
}

func TestTheLeaderIsKilledAmidTheRowsOfAKafkaBatch(t *testing.T) {
	c := newCluster(t)
	old := c.startNodes(bothRoles, bothRoles)
	client := c.kafka()
	send := func(batch, value string, headers ...kgo.RecordHeader) {
		headers = append(headers, kgo.RecordHeader{Key: "batch", Value: []byte(batch)}, kgo.RecordHeader{Key: "profile", Value: []byte("probes")})
		check(client.ProduceSync(t.Context(), &kgo.Record{Topic: c.name + ".in", Key: []byte("key"), Value: []byte(value), Headers: headers}).FirstErr())
	}
	sendRow := func(batch, number string) { send(batch, `{"phone": "`+number+`"}`) }
	finish := func(n *node, batch string, rows int) {
		send(batch, "", kgo.RecordHeader{Key: "kind", Value: []byte("end")}, kgo.RecordHeader{Key: "rows", Value: fmt.Append(nil, rows)})
		eventually(t, func() error {
			var list struct{ Batches []receipt }
			err := n.call(request{route: "GET /v1/batches?last=1"}, &list)
			if b := list.Batches; len(b) != 1 || b[0].Batch != batch || b[0].Rows != rows || b[0].OK != rows {
				return errors.Join(err, fmt.Errorf("the last batch is %+v, want %s with %d ok rows", b, batch, rows))
			}
			return nil
		})
	}
	sendRow("split", alice)
	sendRow("whole", bob)
	finish(old, "whole", 1) // so the leader has read past the first row of split
	old.destroy()
	sendRow("split", carol)
	finish(c.without(old)[0], "split", 2)
}
