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
	if err := tx.SetNote(t.session.noteKey(scrubNote), scrubRequest{Seq: tx.Seq, Since: cmp.Or(earlier.Since, tx.Time)}); err != nil {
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

// unscrubbedNodes returns the nodes that have not met a request.
func (s *session) unscrubbedNodes(request scrubRequest) ([]heartbeat, error) {
	nodes, err := s.knownNodes()
	return slices.DeleteFunc(nodes, func(h heartbeat) bool { return slices.Contains(request.Met, h.Node) }), err
}

// recordScrubbed returns the request, with the nodes added that say that they have met it.
func (t *Term) recordScrubbed() (scrubRequest, error) {
	request, err := readNote[scrubRequest](t.session.Node, scrubNote)
	known := len(request.Met)
	for _, h := range t.session.heartbeats() {
		if request.Seq > 0 && h.Scrubbed >= request.Seq && !slices.Contains(request.Met, h.Node) {
			request.Met = append(request.Met, h.Node)
		}
	}
	if err != nil || len(request.Met) == known {
		return request, err
	}
	return request, t.replaceScrub(request.Seq, request)
}

// unscrubbed also counts the nodes in its list that are away.
func (t *Term) unscrubbed() (pending []batch.PendingChange, away int, _ error) {
	s, done := t.session, t.maintained.Load()
	request, err := readNote[scrubRequest](s.Node, scrubNote)
	if err != nil || request.Seq == 0 {
		return nil, 0, err
	}
	add := func(place, reason string) {
		pending = append(pending, batch.PendingChange{Sink: "cluster", Table: place, Kind: batch.KindErasure, Reason: reason, Status: batch.StatusScrubbing, Since: request.Since})
	}
	nodes, err := s.unscrubbedNodes(request)
	for _, h := range nodes {
		if h.Node == s.settings.Node || s.members.isLive(h) {
			add("node "+h.Node, cmp.Or(h.Problem, "it is scrubbing its state folder"))
		} else {
			away++
			add("node "+h.Node, "it is away: start it, or destroy its state folder and run sluice cluster forget "+h.Node)
		}
	}
	if !done.hasSwept(request, len(nodes)) {
		add("store", cmp.Or(done.problem, "a new snapshot is being written, and the old files removed"))
	}
	if done.trimmed < request.Seq {
		add("changelog", cmp.Or(done.problem, "it is trimmed once a new snapshot is written, and every live node has read it"))
	}
	return pending, away, err
}

// endScrub removes a request that every copy has met.
func (t *Term) endScrub(request scrubRequest) error {
	if pending, err := t.Unscrubbed(); request.Seq == 0 || len(pending) > 0 || err != nil {
		return err
	}
	return t.replaceScrub(request.Seq, nil)
}

// replaceScrub does nothing if another request has come since the one with seq.
func (t *Term) replaceScrub(seq uint64, with any) error {
	defer t.session.changed.notify()
	tx := t.Repo.Begin()
	defer tx.End()
	if current, err := readNote[scrubRequest](t.session.Node, scrubNote); err != nil || current.Seq != seq {
		return err
	}
	if err := tx.SetNote(t.session.noteKey(scrubNote), with); err != nil {
		return err
	}
	return tx.Commit()
}

// forget stops waiting for a node whose state folder has been destroyed.
func (t *Term) forget(name, actor string) error {
	s := t.session
	t.listingNodes.Lock()
	defer t.listingNodes.Unlock()
	names, err := readNote[[]string](s.Node, nodesNote)
	switch {
	case err != nil:
		return err
	case name == s.settings.Node || slices.ContainsFunc(s.heartbeats(), func(h heartbeat) bool { return h.Node == name && s.members.isLive(h) }):
		return fault.Usagef("node %s is running: stop it, and destroy its state folder first", name)
	case !slices.Contains(names, name):
		return fault.New(fault.NotFound, "there is no node %q: sluice cluster status lists them", name)
	}
	if err := s.files.Remove(nodesFolder + "/" + name); err != nil {
		return err
	}
	defer s.changed.notify()
	tx := t.Repo.As(actor).Begin()
	defer tx.End()
	if err := tx.SetNote(s.noteKey(nodesNote), slices.DeleteFunc(names, func(other string) bool { return other == name })); err != nil {
		return err
	}
	tx.LogChange("forget node", name, "")
	return tx.Commit()
}
