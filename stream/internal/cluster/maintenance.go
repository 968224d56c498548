package cluster

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"sluice/stream/internal/fault"
)

// A snapshot is due after this many deltas, bytes of the log, or this long. Together they bound a rebuild's replay.
const (
	snapshotDeltas = 2000
	snapshotBytes  = 64 << 20
	snapshotAge    = 24 * time.Hour
	// snapshotRest keeps the snapshots of a large state to a tenth of the time. An erasure does not wait for it.
	snapshotRest = 9

	sweepInterval = time.Minute
)

// maintained is how far the maintenance has come.
type maintained struct {
	// swept and trimmed are the deltas up to which the store, and the log, have nothing that the state has dropped.
	swept, trimmed uint64
	// unscrubbed counts the nodes that had not met the request to scrub when the last sweep began.
	unscrubbed int
	problem    string
}

// hasSwept also wants a sweep after each node's scrub. Until then, a node that was the leader may still upload what it had before the erasure.
func (m *maintained) hasSwept(request scrubRequest, unscrubbedNodes int) bool {
	return m.swept >= request.Seq && m.unscrubbed <= unscrubbedNodes
}

// maintenance is the leader's work on the store and the log. All its calls end with the term.
type maintenance struct {
	ctx     context.Context
	term    *Term
	session *session
	files   sharedFiles

	done      maintained
	newest    snapshot
	bytesAt   int64 // the writer's count at the newest snapshot
	restUntil time.Time
	logStart  int64
	nextSweep time.Time
}

// maintain takes snapshots, trims the topics and sweeps the store, until the term ends.
func (t *Term) maintain() {
	ctx := t.Context()
	m := &maintenance{ctx: ctx, term: t, session: t.session, files: t.session.files.until(ctx)}
	for ctx.Err() == nil {
		changed, pause, problem := t.session.changed.subscribe(), time.Second, ""
		if err := m.step(); err != nil {
			changed, pause, problem = nil, 5*time.Second, fault.Message(err)
		}
		if problem != m.done.problem {
			m.warn("the cluster's maintenance has failed, and will be tried again", problem)
		}
		m.done.problem = problem
		t.maintained.Store(new(m.done))
		select {
		case <-changed:
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (m *maintenance) warn(message, problem string) {
	if problem != "" && m.ctx.Err() == nil && m.session.ctx.Err() == nil {
		slog.Warn(message, "error", problem)
	}
}

func (m *maintenance) step() error {
	s := m.session
	if err := m.listNodes(m.liveNodes); err != nil {
		return err
	}
	request, err := m.term.recordScrubbed()
	if err != nil {
		return err
	}
	unscrubbed, err := s.unscrubbedNodes(request)
	if err != nil {
		return err
	}
	sweep := time.Now().After(m.nextSweep)
	if sweep { // somebody may have deleted the snapshot, or trimmed the log
		if err := m.inspect(); err != nil {
			return err
		}
	}
	if m.isSnapshotDue(request) {
		if err := m.takeSnapshot(); err != nil {
			return err
		}
		sweep = true
	}
	s.members.updateQuietly(func(own *heartbeat) { own.Snapshot = m.newest.taken })
	if sweep || request.Seq > 0 && !m.done.hasSwept(request, len(unscrubbed)) {
		if err := m.sweep(request); err != nil {
			return err
		}
		m.done.swept, m.done.unscrubbed, m.nextSweep = m.newest.seq, len(unscrubbed), time.Now().Add(sweepInterval)
		m.repair()
	}
	if err := m.trimLog(); err != nil {
		return err
	}
	m.term.maintained.Store(new(m.done))
	return m.term.endScrub(request)
}

// listNodes adds some nodes to those that an erasure waits for.
func (m *maintenance) listNodes(find func() ([]string, error)) error {
	m.term.listingNodes.Lock()
	defer m.term.listingNodes.Unlock()
	names, err := find()
	if err == nil {
		_, err = m.term.addToList(nodesNote, names)
	}
	return err
}

func (m *maintenance) liveNodes() (names []string, _ error) {
	for _, h := range m.session.heartbeats() {
		if h.Node == m.session.settings.Node || m.session.members.isLive(h) {
			names = append(names, h.Node)
		}
	}
	return names, nil
}

func (m *maintenance) rebuiltNodes() ([]string, error) {
	names, err := m.files.List(nodesFolder)
	return slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, ".part-") }), err
}

func (m *maintenance) inspect() (err error) {
	if m.logStart, err = m.session.admin.logOffset(m.ctx, (*kadm.Client).ListStartOffsets); err != nil {
		return err
	}
	m.newest, _, err = newestSnapshot(m.files)
	return err
}

func (m *maintenance) isSnapshotDue(request scrubRequest) bool {
	member, seq := m.session.store.Membership()
	switch {
	case !m.newest.exists(), m.newest.seq < request.Seq, m.newest.offset < m.logStart && member.Offset >= m.logStart:
		return true
	case seq <= m.newest.seq || time.Now().Before(m.restUntil):
		return false
	}
	return seq-m.newest.seq >= snapshotDeltas || m.term.writer.published.Load()-m.bytesAt >= snapshotBytes || time.Since(time.Unix(m.newest.taken, 0)) >= snapshotAge
}

func (m *maintenance) takeSnapshot() error {
	start, bytes := time.Now(), m.term.writer.published.Load()
	taken, err := writeSnapshot(m.session.store, m.files)
	if err == nil {
		m.newest, m.bytesAt, m.restUntil = taken, bytes, time.Now().Add(snapshotRest*time.Since(start))
	}
	return err
}

// sweep removes from the store what nobody needs. A leader that has been replaced removes only what is older than its own state.
func (m *maintenance) sweep(request scrubRequest) error {
	_, older, err := newestSnapshot(m.files)
	for _, name := range older {
		err = errors.Join(err, m.files.Remove(snapshotsFolder+"/"+name))
	}
	if request.Seq > 0 || m.nextSweep.IsZero() {
		err = errors.Join(err, m.removeFailedFoundings())
	}
	// The nodes come last: one that arrives later can only take the newest snapshot.
	return errors.Join(err, m.term.state.RemoveUnused(), m.listNodes(m.rebuiltNodes))
}

// removeFailedFoundings removes the copies of the state that founders have uploaded under other ids.
func (m *maintenance) removeFailedFoundings() error {
	root, uploaded := m.files.in(""), regexp.MustCompile(`^[A-Z2-7]{26}/(batches/|parcels/|snapshots/|cluster\.json)`)
	names, err := root.List("")
	for _, name := range names {
		if uploaded.MatchString(name) && !strings.HasPrefix(name, m.session.id.ID) {
			err = errors.Join(err, root.Remove(name))
		}
	}
	return err
}

// repair does what no erasure waits for, and only logs a failure.
func (m *maintenance) repair() {
	isCurrent := func() error { return m.term.writer.confirm(time.Now()) }
	err := errors.Join(m.restoreIdentity(), m.session.store.UploadMissing(isCurrent), m.term.trimTasks(), m.session.admin.checkRetention(m.ctx))
	if err != nil {
		m.warn("the cluster needs attention", fault.Message(err))
	}
}

func (m *maintenance) restoreIdentity() error {
	root := m.files.in("")
	if found, err := root.getJSON(identityFile, new(identity)); found || err != nil {
		return err
	}
	return root.putJSON(identityFile, m.session.id)
}

// trimLog drops the records that the newest snapshot covers, once no live node still needs them.
func (m *maintenance) trimLog() error {
	s := m.session
	if m.logStart < m.newest.offset {
		if slices.ContainsFunc(s.heartbeats(), func(h heartbeat) bool { return s.members.isLive(h) && h.Offset < m.newest.offset }) {
			return nil
		}
		if err := s.admin.trim(m.ctx, s.settings.changelogTopic(), 0, m.newest.offset); err != nil {
			return err
		}
		m.logStart = m.newest.offset
	}
	m.done.trimmed = m.newest.seq
	return nil
}
