package cluster

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/sinks/broker"
	"sluice/state"
	"sluice/stream/internal/blob"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

// A session is one attempt to take part in the cluster. In it the node follows and leads in turn. Any error of the follower ends it.
// The state may be rebuilt between two sessions, so nothing that uses the state outlives one.
type session struct {
	*Node
	ctx      context.Context
	fail     context.CancelCauseFunc
	admin    admin
	id       identity
	files    sharedFiles
	repo     *repo.Repo
	newFiles queue[state.Batch] // to prefetch
}

// runSession always returns an error.
func (n *Node) runSession(ctx context.Context, store blob.Store) error {
	ctx, fail := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer fail(nil)
	client, _, err := n.connect(ctx)
	if err != nil {
		return err
	}
	s := &session{Node: n, ctx: ctx, fail: fail, admin: admin{n.settings, client, n.seeds}}
	root := sharedFiles{ctx: ctx, store: store}
	if s.id, err = n.join(ctx, s.admin, root); err != nil {
		return err
	}
	s.files, s.repo = root.in(s.id.ID), repo.New(n.store, func() time.Time { return n.Config().Now() })

	background.Go(s.watchTopics)
	background.Go(s.watchDisk)
	background.Go(s.scrubWhenAsked)
	if n.settings.has(RoleAudit) {
		background.Go(s.prefetchFiles)
	}
	startLoader := sync.OnceFunc(func() {
		if n.settings.has(RoleLoad) {
			background.Go(func() { fail(s.load()) })
		}
	})
	for ended := error(nil); ctx.Err() == nil; {
		if ended, err = s.followThenLead(startLoader, errors.Is(ended, errSteppedDown)); err != nil {
			fail(err)
		} else if broker.Lasting(ended) {
			fail(ended)
		} else {
			slog.Info("this node no longer leads", "reason", ended)
		}
	}
	return context.Cause(ctx)
}

// watchTopics ends the session if a topic is replaced. The next session has new clients, and its leader publishes the tasks again.
func (s *session) watchTopics() {
	for deliver.Sleep(s.ctx, 4*s.settings.heartbeatInterval()) == nil {
		if err := s.admin.checkIdentity(s.ctx, s.id); err != nil && fault.Classify(err).Kind == fault.Usage {
			s.fail(err)
		} else if err == nil {
			if now, err := s.admin.ensureOthers(s.ctx); err == nil && now != *s.topics.Load() {
				s.fail(errors.New("its control or tasks topic has been created again"))
			}
		}
	}
}

// watchDisk has a leader whose disk is full or failing hand over, if another node's is not.
func (s *session) watchDisk() {
	for deliver.Sleep(s.ctx, 4*s.settings.heartbeatInterval()) == nil {
		problem := ""
		if err := s.store.Health(); err != nil {
			problem = fault.Message(err)
		}
		s.members.updateQuietly(func(own *heartbeat) { own.DiskProblem = problem })
		if t := s.term.Load(); t != nil && problem != "" && t.stepDown() == nil {
			slog.Warn("this node has stepped down, as it cannot store a batch", "error", problem)
		}
	}
}

// followThenLead follows until the node is elected, and then leads for one term. It returns why that has ended, or an error that ends the session.
func (s *session) followThenLead(caughtUp func(), resigned bool) (ended, _ error) {
	f, err := s.catchUp()
	if err != nil {
		return nil, err
	}
	defer f.close()
	caughtUp()
	if !s.settings.has(RoleAudit) {
		return nil, f.replayTo(s.ctx, math.MaxInt64)
	}
	if resigned { // give the others the first chance
		s.changed.awaitFor(s.ctx, s.settings.SessionTimeout, func() bool { return s.members.leader() != nil })
	}

	// The term must outlast the session for a moment, to end between two transactions.
	term, endTerm := context.WithCancelCause(context.WithoutCancel(s.ctx))
	defer endTerm(nil)
	candidate, elect := context.WithCancel(s.ctx)
	defer elect()
	leave, err := s.stand(elect, endTerm)
	if err != nil {
		return nil, err
	}
	defer leave()
	if err := f.replayTo(candidate, math.MaxInt64); !errors.Is(err, errInterrupted) || s.ctx.Err() != nil {
		return nil, err
	}
	w, barrier, err := s.takeOver(term, endTerm, f)
	if err == nil {
		err = s.lead(w, barrier, leave)
	} else if errors.Is(err, errInterrupted) {
		err = nil
	}
	return context.Cause(term), err
}

// catchUp returns a follower that has replayed all that was committed when it began.
func (s *session) catchUp() (*follower, error) {
	end, err := s.admin.logOffset(s.ctx, (*kadm.Client).ListCommittedOffsets)
	if err != nil {
		return nil, err
	}
	f, err := s.newFollower()
	if err != nil {
		return nil, err
	}
	if err := f.replayTo(s.ctx, end); err != nil {
		f.close()
		return nil, err
	}
	s.setProblem(slog.LevelInfo, "")
	return f, nil
}

// takeOver fences the earlier leaders, and replays all that they have committed. If the term ends first, it returns errInterrupted.
func (s *session) takeOver(term context.Context, endTerm context.CancelCauseFunc, f *follower) (_ *writer, barrier int64, _ error) {
	defer f.close()
	defer context.AfterFunc(s.ctx, func() { endTerm(errStopping) })()
	w, barrier, err := s.newWriter(term, endTerm, f.next)
	if err != nil {
		endTerm(err)
		return nil, 0, errInterrupted
	}
	return w, barrier, f.replayTo(term, barrier+1)
}

var errLostElection = errors.New("the brokers have not heard from it in time")

// stand makes the node a candidate. The member that has the control topic's one partition is elected, and keeps it while others join.
func (s *session) stand(elect func(), depose context.CancelCauseFunc) (leave func(), _ error) {
	topic := s.settings.controlTopic()
	ifNamed := func(act func()) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			if len(partitions[topic]) > 0 {
				act()
			}
		}
	}
	lose := ifNamed(func() { depose(errLostElection) })
	return s.joinGroup(s.settings.leaderID(), topic, func(*kgo.Record) {}, kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd()),
		kgo.Balancers(kgo.CooperativeStickyBalancer()), kgo.OnPartitionsAssigned(ifNamed(elect)), kgo.OnPartitionsRevoked(lose), kgo.OnPartitionsLost(lose))
}
