package kafka

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream"
	"sluice/stream/internal/source"
)

// An auditor queues closed batches, and submits them in order. It outlives the consumer's sessions.
type auditor struct {
	settings Settings
	engine   func() engine
	runner   *source.Runner
	producer *producer
	rejected atomic.Int64
	wake     chan struct{}

	mu        sync.Mutex
	queue     []*input // not yet submitted
	unaudited []*input // without a checkpoint
}

// newAuditor queues the closed batches that the last run left, and removes the spool files that no batch needs.
func newAuditor(settings Settings, engine func() engine, runner *source.Runner, options []kgo.Opt) (*auditor, error) {
	a := &auditor{settings: settings, engine: engine, runner: runner, producer: &producer{options: options}, wake: make(chan struct{}, 1)}
	batches, err := loadBatches(engine().Store())
	if err != nil {
		return nil, err
	}
	var needed []uint64
	for _, b := range batches {
		if b.Receipt == nil || !b.Receipt.Recorded() {
			needed = append(needed, b.Number)
		}
	}
	a.add(slices.DeleteFunc(batches, (*spooledBatch).isOpen))
	return a, engine().Store().KeepParcels(needed)
}

func (a *auditor) add(batches []*spooledBatch) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, b := range batches {
		b.unwritten, b.checker = nil, nil
		in := &input{auditor: a, spooledBatch: b, receipt: b.Receipt}
		a.queue = append(a.queue, in)
		if b.Receipt == nil {
			a.unaudited = append(a.unaudited, in)
		}
	}
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// awaitingAudit returns the closed batches that have no checkpoint yet.
func (a *auditor) awaitingAudit() []*input {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.unaudited)
}

func (a *auditor) isQueued(batch string) bool {
	return slices.ContainsFunc(a.awaitingAudit(), func(in *input) bool { return in.mayRecord(batch) })
}

func (a *auditor) pending() (all []stream.Pending) {
	for _, in := range a.awaitingAudit() {
		reason, _ := in.waitReason.Load().(string)
		all = append(all, in.waiting(cmp.Or(reason, "for its audit")))
	}
	return all
}

func (a *auditor) run(intake, work context.Context) {
	defer a.runner.Wait()
	for {
		select {
		case <-intake.Done():
			return
		case <-work.Done():
			return
		case <-a.wake:
		}
		a.mu.Lock()
		queue := a.queue
		a.queue = nil
		a.mu.Unlock()
		for _, in := range queue {
			if in.receipt != nil {
				a.runner.Resume(work, in)
				continue
			}
			if intake.Err() != nil {
				return
			}
			a.runner.Submit(work, in)
		}
	}
}
