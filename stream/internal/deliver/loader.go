package deliver

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// A Leader is a cluster's leader, as a loader sees it. A call that fails may be repeated.
type Leader interface {
	Report(context.Context, Report) (Reply, error)
	Write(context.Context, JournalCall) (JournalReply, error)
	// AwaitReplica returns once this node's state has the delta seq.
	AwaitReplica(ctx context.Context, seq uint64) error
}

// A Loader runs the sync tasks that its node has been given. protocol.go says how it works with the leader.
type Loader struct {
	id     string
	leader Leader
	// dispatcher only finds routes and keeps the sinks. It decides nothing, and commits nothing.
	dispatcher atomic.Pointer[Dispatcher]
	changed    chan struct{}

	mu    sync.Mutex
	tasks []*leasedTask // in the order of the topic
	// lastLoad is closed when a sink's latest load has joined its lane, so that loads keep their order.
	lastLoad map[string]chan struct{}
	sampled  map[string]time.Time // the last sample of each sink that has been reported
}

// NewLoader returns a loader without tasks.
func NewLoader(r *repo.Repo, config *settings.Config, leader Leader) *Loader {
	l := &Loader{id: rand.Text(), leader: leader, changed: make(chan struct{}, 1), lastLoad: map[string]chan struct{}{}, sampled: map[string]time.Time{}}
	l.dispatcher.Store(New(r, config))
	return l
}

// Reconfigure applies a configuration to later jobs, and its rates to the running ones.
func (l *Loader) Reconfigure(config *settings.Config) {
	p := l.dispatcher.Load()
	p = p.With(p.repo, config)
	l.dispatcher.Store(p)
	p.Repace()
}

// Add takes a task. Its job starts once the leader has leased its sink to this loader.
func (l *Loader) Add(task SyncTask) {
	t := &leasedTask{SyncTask: task, loader: l}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tasks = append(l.tasks, t)
	l.reportSoon()
}

// DropAll stops all jobs, waits for them, and gives up the leases. The tasks stay open for the next loader.
func (l *Loader) DropAll(ctx context.Context) {
	l.mu.Lock()
	for _, t := range l.tasks {
		t.cancel()
	}
	hadTasks := len(l.tasks) > 0
	l.tasks = nil
	l.mu.Unlock()
	l.dispatcher.Load().tasks.running.Wait()
	if hadTasks {
		ctx, cancel := context.WithTimeout(ctx, LeaseMargin)
		defer cancel()
		_, _ = l.leader.Report(ctx, Report{Loader: l.id}) // or else the leases run out
	}
}

func (l *Loader) reportSoon() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// Run reports to the leader and follows its orders, until ctx ends. Call [Loader.DropAll] afterwards.
func (l *Loader) Run(ctx context.Context) {
	for ctx.Err() == nil {
		var next <-chan time.Time
		if report, sent := l.report(), time.Now(); len(report.Tasks) > 0 {
			next = time.After(report.interval())
			limited, cancel := context.WithTimeout(ctx, leaseTime)
			if reply, err := l.leader.Report(limited, report); err == nil {
				l.applyReply(report, reply, sent.Add(leaseTime))
			}
			cancel()
		}
		select {
		case <-l.changed:
		case <-next:
		case <-ctx.Done():
		}
	}
}

// interval is longer while all tasks wait, since thousands may do so for days.
func (r Report) interval() time.Duration {
	for _, t := range r.Tasks {
		if t.Progress.Waiting == "" {
			return reportInterval
		}
	}
	return leaseTime / 4
}

func (l *Loader) report() Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	report := Report{Loader: l.id, Tasks: map[string]TaskReport{}, Sinks: map[string]SinkReport{}}
	for _, t := range l.tasks {
		reported := TaskReport{Done: t.ended, Failure: failureOf(t.err)}
		if t.job != nil {
			reported.Progress = t.job.Progress()
		}
		report.Tasks[t.ID] = reported
		if _, found := report.Sinks[t.Sink]; !found {
			report.Sinks[t.Sink] = l.reportSinkLocked(t.Sink)
		}
	}
	return report
}

func (l *Loader) reportSinkLocked(name string) SinkReport {
	sink := l.dispatcher.Load().tasks.lastSink(name)
	if sink == nil {
		return SinkReport{Health: 1}
	}
	report := SinkReport{Health: sink.Share(), Reading: sink.Reading()}
	for _, sample := range sink.History() {
		if sample.Time.After(l.sampled[name]) {
			report.Samples, l.sampled[name] = append(report.Samples, sample), sample.Time
		}
	}
	return report
}

func (l *Loader) applyReply(report Report, reply Reply, leaseEnd time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name := range report.Sinks {
		if sink := l.dispatcher.Load().tasks.activeSink(name); sink != nil {
			sink.Control(reply.Controls[name])
		}
	}
	l.tasks = slices.DeleteFunc(l.tasks, func(t *leasedTask) bool {
		if _, reported := report.Tasks[t.ID]; !reported {
			return false
		}
		order, open := reply.Orders[t.ID]
		if !open || order.Cancel || t.started && !order.Leased {
			t.cancel()
		}
		if order.Leased {
			t.renew(order, leaseEnd)
			if !t.started {
				l.startLocked(t, order, reply.Seq)
			}
		}
		return !open
	})
}

func (l *Loader) startLocked(t *leasedTask, order Order, seq uint64) {
	t.started = true
	var previous chan struct{}
	joined := make(chan struct{})
	if t.Kind == batch.StatusDelivering {
		previous, l.lastLoad[t.Sink] = l.lastLoad[t.Sink], joined
	}
	p := l.dispatcher.Load()
	p.tasks.running.Go(func() {
		if previous != nil {
			<-previous
		}
		running, err := t.start(p, order, seq)
		close(joined)
		if err == nil {
			l.update(func() { t.job = running.job })
			err = running.job.Wait()
			p.tasks.remove(running)
		}
		l.update(func() { t.ended, t.err = true, err })
		l.reportSoon()
	})
}

func (l *Loader) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}
