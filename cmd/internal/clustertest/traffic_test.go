//go:build unix

package clustertest

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/anishathalye/porcupine"
)

// traffic is what clients do during the faults. Two on each node add, remove, submit and look up single numbers.
// One more sends batches for the sinks, and opts their people out.
type traffic struct {
	*cluster
	history  history
	calls    calls
	batches  atomic.Int64 // those acknowledged
	stopping atomic.Bool
	clients  sync.WaitGroup
	running  atomic.Int64
}

const rowsInBatch = 200

func (c *cluster) startTraffic() *traffic {
	f := &traffic{cluster: c, history: history{byNumber: map[string][]porcupine.Operation{}}}
	c.t.Cleanup(f.clients.Wait)
	for client := range 2 * len(c.nodes) {
		f.repeat(100*time.Millisecond, func() { f.perform(client, c.nodes[client/2], f.history.choose()) })
	}
	withdrawing := make(chan struct{}, 3)
	f.repeat(500*time.Millisecond, func() {
		batch, withdrawal := f.calls.next(rowsInBatch)
		if !f.callAny(batch) {
			return
		}
		f.batches.Add(1)
		select { // an opt-out waits for the sinks, so only a few are under way at once
		case withdrawing <- struct{}{}:
		case <-f.t.Context().Done():
			return
		}
		f.launch(func() {
			f.callAny(withdrawal)
			<-withdrawing
		})
	})
	f.awaitProgress()
	return f
}

func (f *traffic) launch(client func()) {
	f.running.Add(1)
	f.clients.Go(func() {
		defer f.running.Add(-1)
		client()
	})
}

func (f *traffic) repeat(pause time.Duration, step func()) {
	f.launch(func() {
		for !f.stopping.Load() && f.t.Context().Err() == nil {
			step()
			time.Sleep(pause)
		}
	})
}

// perform records an operation, unless it can have had no effect and gave no answer. It reports whether there was an answer.
func (f *traffic) perform(client int, n *node, op operation) bool {
	start := time.Now()
	outcome, err := n.attempt(op)
	if err == nil {
		f.history.record(client, n, op, start, outcome)
	} else if op.verb != verbLookUp && !errors.Is(err, syscall.ECONNREFUSED) {
		f.history.record(client, n, op, start, unknown)
	}
	return err == nil
}

// attempt returns an operation's outcome in the model's words.
func (n *node) attempt(op operation) (string, error) {
	switch op.verb {
	case verbAdd:
		var t tally
		err := n.call(optOut(op.number), &t)
		return changedOrNot(t.New > 0), err
	case verbRemove:
		var t tally
		err := n.call(optIn(op.number), &t)
		return changedOrNot(t.Removed > 0), err
	case verbSubmit:
		var r receipt
		err := n.call(submit("probes", op.batch, "phone\n"+op.number+"\n"), &r)
		return r.verdict(), err
	}
	var e explanation
	err := n.call(explain(op.number), &e)
	var batches []string
	for _, contact := range e.Contacts {
		batches = append(batches, contact.Batch)
	}
	return person{e.DND != nil, strings.Join(batches, "+")}.String(), err
}

// verdict is that of a batch's only row.
func (r receipt) verdict() string {
	switch {
	case r.OK == 1:
		return "released"
	case r.Tags["dnd"] == 1:
		return "dnd"
	case r.Tags["recent"] == 1:
		return "recent"
	}
	return fmt.Sprintf("%+v", r)
}

// awaitChanges waits until the cluster has acknowledged some more changes.
func (f *traffic) awaitChanges(count int) {
	f.t.Helper()
	goal := f.history.acknowledged() + count
	eventually(f.t, func() error {
		if missing := goal - f.history.acknowledged(); missing > 0 {
			return fmt.Errorf("the cluster has acknowledged %d of %d changes", count-missing, count)
		}
		return nil
	})
}

// awaitProgress waits for more changes, and for another batch for the sinks.
func (f *traffic) awaitProgress() {
	f.t.Helper()
	before := f.batches.Load()
	f.awaitChanges(10)
	eventually(f.t, func() error {
		if f.batches.Load() == before {
			return errors.New("the cluster acknowledges no batch for the sinks")
		}
		return nil
	})
}

// stop lets each client finish its step.
func (f *traffic) stop() {
	f.t.Helper()
	f.stopping.Store(true)
	eventually(f.t, func() error {
		if f.running.Load() > 0 {
			return errors.New("a client still waits for an acknowledgement")
		}
		return nil
	})
}

// check stops the clients, and asks a node about every number. The history must be linearizable with those answers, so no
// acknowledged change can be missing. Then it checks the sinks.
func (f *traffic) check(n *node) {
	f.t.Helper()
	f.stop()
	for _, number := range f.history.numbers() {
		eventually(f.t, func() error {
			if !f.perform(2*len(f.nodes), n, operation{verb: verbLookUp, number: number}) {
				return fmt.Errorf("%s does not explain %s", n.id, number)
			}
			return nil
		})
	}
	f.history.check(f.cluster)
	n.checkSinks(&f.calls)
}
