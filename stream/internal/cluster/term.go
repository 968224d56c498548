package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"sluice/state"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/repo"
)

var (
	errSteppedDown = errors.New("it has stepped down")
	errStopping    = errors.New("it is stopping")
)

// A Term is the time in which a node leads. Nothing in it may be used once its stop function has returned.
type Term struct {
	Repo       *repo.Repo
	Dispatcher *deliver.Dispatcher

	session *session
	number  int64
	writer  *writer
	state   *state.Term
	loaders *deliver.Loaders
	tasks   queue[deliver.SyncTask]
	// serving means that the leader's work has started. Loaders are answered before that, since the start may wait for them.
	serving atomic.Bool
	// maintained is how far the maintenance of the store and the log has come.
	maintained atomic.Pointer[maintained]
	// listingNodes is held while the list of nodes changes.
	listingNodes sync.Mutex

	mu       sync.Mutex // held to add a request, and to close
	closed   bool
	requests sync.WaitGroup
}

// Context ends with the term.
func (t *Term) Context() context.Context { return t.writer.ctx }

// Fail ends the session with an error of the leader's work, unless the error only comes from the end of the term.
func (t *Term) Fail(err error) {
	if t.writer.confirm(time.Now()) == nil {
		t.session.fail(err)
	}
}

// lead returns when the term has ended, and all that belongs to it. An error means that the session must end too.
func (s *session) lead(w *writer, barrier int64, leaveElection func()) error {
	t := &Term{Repo: s.repo, Dispatcher: deliver.New(s.repo, s.Config()), session: s, number: barrier, writer: w}
	t.state = s.store.Lead(barrier, w)
	t.maintained.Store(&maintained{})
	t.loaders = t.Dispatcher.UseLoaders(t.tasks.add)
	slog.Info("this node leads", "term", barrier, "delta", s.store.Seq())
	s.setTerm(t)
	defer context.AfterFunc(s.ctx, func() { w.resign(errStopping) })()

	var background sync.WaitGroup
	background.Go(func() {
		<-w.ctx.Done()
		s.setTerm(nil)
		leaveElection() // at once, so that the next leader need not wait for this one to tidy up
	})
	background.Go(t.keepConfirming)
	background.Go(func() { w.end(t.publishTasks()) })
	background.Go(t.maintain)
	stop, err := s.serve(t)
	if err == nil {
		t.serving.Store(true)
		s.changed.notify()
		<-w.ctx.Done()
		stop()
	} else if w.ctx.Err() != nil {
		err = nil
	}
	w.end(err)

	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.Dispatcher.Close()
	t.requests.Wait()
	background.Wait()
	return errors.Join(err, t.state.End())
}

func (n *Node) setTerm(t *Term) {
	n.term.Store(t)
	n.members.update(func(own *heartbeat) {
		own.Term, own.Problem = 0, "it is ending its term"
		if t != nil {
			own.Term, own.Problem = t.number, ""
		}
	})
	n.changed.notify()
}

// keepConfirming lets an idle leader find out that it has been replaced.
func (t *Term) keepConfirming() {
	for deliver.Sleep(t.Context(), deliver.LeaseMargin/2) == nil {
		_ = t.writer.confirm(time.Now().Add(-deliver.LeaseMargin / 2)) // a failure ends the term
	}
}

// enter admits a request, whose context then also ends with the term. The term's end waits for leave.
func (t *Term) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || t.Context().Err() != nil {
		return nil, nil, t.writer.ended()
	}
	t.requests.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	unlink := context.AfterFunc(t.Context(), cancel)
	return ctx, func() {
		unlink()
		cancel()
		t.requests.Done()
	}, nil
}

// stepDown hands the leadership to another node.
func (t *Term) stepDown() error {
	if !t.session.members.hasSuccessor() {
		return fault.Code("no_successor").Usagef("no other node with the role %s is ready, so nobody could take over: see sluice cluster status", RoleAudit)
	}
	t.writer.resign(errSteppedDown)
	return nil
}
