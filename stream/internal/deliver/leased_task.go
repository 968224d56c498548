package deliver

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"sluice/stream/internal/batch"
)

// A leasedTask is a sync task on its loader.
type leasedTask struct {
	SyncTask
	loader *Loader
	ctx    context.Context
	cancel func()
	// These come from the leader's last order.
	amendments atomic.Int64
	leaseEnd   atomic.Pointer[time.Time]

	// loader.mu guards these.
	started, ended bool
	job            job
	err            error
}

func (t *leasedTask) renew(order Order, leaseEnd time.Time) {
	t.amendments.Store(order.Amendments)
	t.leaseEnd.Store(&leaseEnd)
}

func (t *leasedTask) expired() bool { return time.Now().After(*t.leaseEnd.Load()) }

// start starts the job, once the replica has the delta seq.
func (t *leasedTask) start(p *Dispatcher, order Order, seq uint64) (*task, error) {
	if err := t.loader.leader.AwaitReplica(t.ctx, seq); err != nil {
		return nil, err
	}
	if t.Kind == batch.StatusDelivering {
		if err := p.repo.Prefetch(t.Batch); err != nil {
			return nil, err
		}
	}
	p.RememberLogin(order.Login)
	tx := p.repo.Begin()
	defer tx.End()
	r, err := p.repo.Get(t.Batch)
	if err != nil {
		return nil, err
	}
	d := r.FindDelivery(t.Delivery)
	if d == nil || d.TakenBack() && t.Kind != batch.StatusRemoving {
		return nil, context.Canceled
	}
	route, err := p.RouteOf(d)
	if err != nil {
		return nil, fmt.Errorf("on its loader: %w", err)
	} else if route.Address.Database() != order.Database {
		return nil, fmt.Errorf("its loader has the sink at %s, and the leader at %s: give all nodes the same sinks", route.Address.Database(), order.Database)
	}
	j := p.newJournal(r, d, route)
	j.leased = t
	running := &task{key: t.ID, sink: route.Sink}
	if running.job, err = p.startJob(t.ctx, tx, r, d, t.Kind, j); err != nil {
		return nil, err
	}
	p.tasks.add(running)
	return running, nil
}

// write has the leader commit an entry, and waits until the replica has it. It waits for as long as the task has no lease.
func (t *leasedTask) write(e JournalEntry) error {
	l := t.loader
	for {
		if !t.expired() {
			if reply, err := l.leader.Write(t.ctx, JournalCall{l.id, t.ID, e}); err == nil && reply.Failure != nil {
				return reply.Failure
			} else if err == nil {
				return l.leader.AwaitReplica(t.ctx, reply.Seq)
			}
		}
		if err := Sleep(t.ctx, reportInterval); err != nil {
			return err
		}
	}
}
