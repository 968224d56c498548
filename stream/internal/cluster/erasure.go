package cluster

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/deliver"
	"sluice/stream/internal/fault"
)

// Scrub asks every node, the store and the log to keep no trace of what the state has dropped so far.
func (t *Term) Scrub() error {
	defer t.session.changed.notify()
	tx := t.Repo.Begin()
	defer tx.End()
	earlier, err := readNote[scrubRequest](t.session.Node, scrubNote)
	if err != nil {
		return err
	}
	if err := tx.SetNote(t.session.noteKey(scrubNote), scrubRequest{tx.Seq, cmp.Or(earlier.Since, tx.Time)}); err != nil {
		return err
	}
	return tx.Commit()
}

// scrubWhenAsked scrubs the node's own folder after each erasure, until the session ends.
func (s *session) scrubWhenAsked() {
	var request scrubRequest
	isAsked := func() bool {
		own, _ := s.members.heard()
		request, _ = readNote[scrubRequest](s.Node, scrubNote) // the leader lists this node as pending meanwhile
		return request.Seq > own.Scrubbed
	}
	for s.changed.await(s.ctx, isAsked) == nil && s.ctx.Err() == nil {
		if err := s.store.Scrub(s.ctx); err == nil {
			s.members.update(func(own *heartbeat) { own.Scrubbed = request.Seq })
			s.changed.notify()
		} else if s.ctx.Err() == nil {
			slog.Warn("an erasure is not finished on this node yet", "error", fault.Message(err))
			_ = deliver.Sleep(s.ctx, 10*time.Second)
		}
	}
}

// Unscrubbed lists the nodes, the store and the log if an erasure has not reached them.
func (t *Term) Unscrubbed() ([]batch.PendingChange, error) {
	pending, _, err := t.unscrubbed()
	return pending, err
}

// AwaitUnscrubbed is [Term.Unscrubbed], but first waits a few seconds for those that are at work.
func (t *Term) AwaitUnscrubbed(ctx context.Context) (pending []batch.PendingChange, err error) {
	const patience = 5 * time.Second
	t.session.changed.awaitFor(ctx, patience, func() bool {
		var away int
		pending, away, err = t.unscrubbed()
		return err != nil || len(pending) == away
	})
	return pending, err
}

// unscrubbed also counts the nodes in its list that are away.
func (t *Term) unscrubbed() (pending []batch.PendingChange, away int, _ error) {
	s := t.session
	request, err := readNote[scrubRequest](s.Node, scrubNote)
	if err != nil || request.Seq == 0 {
		return nil, 0, err
	}
	add := func(place, reason string) {
		pending = append(pending, batch.PendingChange{Sink: "cluster", Table: place, Reason: reason, Status: batch.StatusScrubbing, Since: request.Since})
	}
	nodes, err := s.knownNodes()
	for _, h := range nodes {
		switch {
		case h.Scrubbed >= request.Seq:
		case h.Node == s.settings.Node || s.members.isLive(h):
			add("node "+h.Node, cmp.Or(h.Problem, "it is scrubbing its state folder"))
		default:
			away++
			add("node "+h.Node, "it is away: start it, or destroy its state folder and run sluice cluster forget "+h.Node)
		}
	}
	problem := *cmp.Or(t.upkeepProblem.Load(), new(""))
	if t.swept.Load() < request.Seq {
		add("store", cmp.Or(problem, "a new snapshot is being written"))
	}
	if t.trimmed.Load() < request.Seq {
		add("changelog", cmp.Or(problem, "it is trimmed once a new snapshot is written, and every live node has read it"))
	}
	return pending, away, err
}

// endScrub removes a request that every copy has met, unless another has come since.
func (t *Term) endScrub(request scrubRequest) error {
	if pending, err := t.Unscrubbed(); request.Seq == 0 || len(pending) > 0 || err != nil {
		return err
	}
	defer t.session.changed.notify()
	tx := t.Repo.Begin()
	defer tx.End()
	if current, err := readNote[scrubRequest](t.session.Node, scrubNote); err != nil || current.Seq != request.Seq {
		return err
	}
	if err := tx.SetNote(t.session.noteKey(scrubNote), nil); err != nil {
		return err
	}
	return tx.Commit()
}

// forget stops waiting for a node whose state folder has been destroyed.
func (t *Term) forget(name, actor string) error {
	s := t.session
	tx := t.Repo.As(actor).Begin()
	defer tx.End()
	names, err := readNote[[]string](s.Node, nodesNote)
	switch {
	case err != nil:
		return err
	case name == s.settings.Node || slices.ContainsFunc(s.heartbeats(), func(h heartbeat) bool { return h.Node == name && s.members.isLive(h) }):
		return fault.Usagef("node %s is running: stop it, and destroy its state folder first", name)
	case !slices.Contains(names, name):
		return fault.New(fault.NotFound, "there is no node %q: sluice cluster status lists them", name)
	}
	if err := tx.SetNote(s.noteKey(nodesNote), slices.DeleteFunc(names, func(other string) bool { return other == name })); err != nil {
		return err
	}
	tx.LogChange("forget node", name, "")
	return tx.Commit()
}
