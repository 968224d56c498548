package deliver

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"sluice/sinks"
	"sluice/stream/internal/fault"
)

// Loaders is a cluster's loaders, as its leader sees them. protocol.go says how the two work together.
type Loaders struct {
	dispatcher *Dispatcher
	publish    func(SyncTask)

	mu     sync.Mutex
	jobs   map[string]*remoteJob // by the id of their task
	leases map[string]*lease     // by sink
}

// A lease says which loader has a sink, and what it last said about the sink.
type lease struct {
	loader  string
	renewed time.Time
	health  float64
	reading *sinks.Reading
	samples []sinks.Sample
}

func (l *lease) isValid() bool { return l != nil && time.Since(l.renewed) < leaseTime+LeaseMargin }

// UseLoaders makes the dispatcher publish its deliveries' tasks, and not run them. Call it before any other use.
// publish is called under the commit lock, so it must not wait.
func (p *Dispatcher) UseLoaders(publish func(SyncTask)) *Loaders {
	p.tasks.loaders = &Loaders{dispatcher: p, publish: publish, jobs: map[string]*remoteJob{}, leases: map[string]*lease{}}
	return p.tasks.loaders
}

// A remoteJob is a job as its loader reports it.
type remoteJob struct {
	loaders *Loaders
	id      string
	task    *task
	login   string
	ctx     context.Context
	offered time.Time
	done    chan struct{}

	// loaders.mu guards these.
	leased   bool // a loader may have started it
	progress sinks.Progress
	err      error
}

func (ls *Loaders) offer(ctx context.Context, t *task, login string) *remoteJob {
	j := &remoteJob{loaders: ls, id: rand.Text(), task: t, login: login, ctx: ctx, offered: time.Now(), done: make(chan struct{})}
	ls.mu.Lock()
	ls.jobs[j.id] = j
	ls.mu.Unlock()
	ls.publish(SyncTask{ID: j.id, Kind: t.kind, Sink: t.sink, Batch: t.batch, Delivery: t.key})
	context.AfterFunc(ctx, j.stop)
	return j
}

// stop ends a cancelled job once no loader can be working on it. Usually its loader has reported its end by then.
func (j *remoteJob) stop() {
	ls := j.loaders
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.jobs[j.id] != nil && j.leased && ls.leases[j.task.sink].isValid() && ls.dispatcher.tasks.ctx.Err() == nil {
		time.AfterFunc(reportInterval, j.stop)
		return
	}
	j.endLocked(context.Canceled)
}

func (j *remoteJob) endLocked(err error) {
	if j.loaders.jobs[j.id] != nil {
		delete(j.loaders.jobs, j.id)
		j.err = err
		close(j.done)
	}
}

func (j *remoteJob) Done() <-chan struct{} { return j.done }

func (j *remoteJob) Wait() error {
	<-j.done
	return j.err
}

func (j *remoteJob) Progress() sinks.Progress {
	j.loaders.mu.Lock()
	defer j.loaders.mu.Unlock()
	p := j.progress
	if taken := j.leased && j.loaders.leases[j.task.sink].isValid(); !taken && time.Since(j.offered) > leaseTime {
		p.RowsPerSecond, p.Waiting = 0, "no loader has taken it: see sluice cluster status"
	}
	return p
}

// Report takes a loader's report, and renews its leases.
func (ls *Loaders) Report(report Report) (Reply, error) {
	controls, err := ls.dispatcher.Controls()
	if err != nil {
		return Reply{}, err
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range ls.leases {
		if l.loader == report.Loader {
			l.renewed = time.Time{}
		}
	}
	reply := Reply{Seq: ls.dispatcher.repo.Store.Seq(), Orders: map[string]Order{}, Controls: controls}
	for id, reported := range report.Tasks {
		j := ls.jobs[id]
		if j == nil {
			continue
		}
		if !ls.renewLocked(j.task.sink, report.Loader) {
			reply.Orders[id] = Order{}
			continue
		}
		j.leased, j.progress = true, reported.Progress
		if reported.Done {
			j.endLocked(reported.Failure.orNil())
			continue
		}
		journal := j.task.journal
		reply.Orders[id] = Order{Leased: true, Cancel: j.ctx.Err() != nil, Amendments: journal.latest.Load(), Database: journal.route.Address.Database(), Login: j.login}
	}
	for sink, reported := range report.Sinks {
		if l := ls.leases[sink]; l != nil && l.loader == report.Loader {
			all := append(l.samples, reported.Samples...) //nolint:gocritic // it is assigned back, without the oldest
			l.health, l.reading, l.samples = reported.Health, reported.Reading, all[max(len(all)-maxSamples, 0):]
		}
	}
	return reply, nil
}

const maxSamples = 15 * 60

func (ls *Loaders) renewLocked(sink, loader string) bool {
	l := ls.leases[sink]
	if l == nil {
		l = &lease{health: 1}
		ls.leases[sink] = l
	}
	if l.loader != loader && l.isValid() {
		return false
	}
	l.loader, l.renewed = loader, time.Now()
	return true
}

// Write commits an entry of a task's journal, unless the task has ended or has gone to another loader.
func (ls *Loaders) Write(ctx context.Context, call JournalCall) (JournalReply, error) {
	ls.mu.Lock()
	j := ls.jobs[call.Task]
	isHolder := j != nil && j.leased && ls.leases[j.task.sink].loader == call.Loader
	ls.mu.Unlock()
	err := context.Canceled
	if isHolder {
		err = j.task.journal.write(ctx, call.Entry)
	}
	if fault.IsUnavailable(err) {
		return JournalReply{}, err
	}
	return JournalReply{ls.dispatcher.repo.Store.Seq(), failureOf(err)}, nil
}

// BusySinks returns the sinks that have a task.
func (ls *Loaders) BusySinks() map[string]bool {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	busy := map[string]bool{}
	for _, j := range ls.jobs {
		busy[j.task.sink] = true
	}
	return busy
}

func (ls *Loaders) health(sink string) (share float64, _ *sinks.Reading) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.leases[sink]; l.isValid() {
		return l.health, l.reading
	}
	return 1, nil
}

func (ls *Loaders) history(sink string) []sinks.Sample {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.leases[sink]; l != nil {
		return append([]sinks.Sample{}, l.samples...)
	}
	return []sinks.Sample{}
}
