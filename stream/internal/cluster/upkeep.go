package cluster

import (
	"errors"
	"log/slog"
	"slices"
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

// An upkeep is the leader's work on the store and the log.
type upkeep struct {
	*Term
	newest    snapshot
	bytesAt   int64 // the writer's count at the newest snapshot
	restUntil time.Time
	logStart  int64
	nextSweep time.Time
}

// keepUp takes snapshots, trims the topics and sweeps the store, until the term ends.
func (t *Term) keepUp() {
	u, ctx := &upkeep{Term: t}, t.Context()
	for ctx.Err() == nil {
		next, pause := t.session.changed.subscribe(), time.Duration(0)
		problem := ""
		if err := u.step(); err != nil && ctx.Err() == nil {
			problem, next, pause = fault.Message(err), nil, 5*time.Second
		}
		if old := t.upkeepProblem.Swap(&problem); problem != "" && (old == nil || *old != problem) {
			slog.Warn("the cluster's upkeep has failed, and will be tried again", "error", problem)
		}
		select {
		case <-next:
		case <-time.After(max(pause, time.Second)):
		case <-ctx.Done():
		}
	}
}

func (u *upkeep) step() error {
	s := u.session
	var live []string
	for i, h := range s.heartbeats() {
		if i == 0 || s.members.isLive(h) {
			live = append(live, h.Node)
		}
	}
	if _, err := u.addToList(nodesNote, live); err != nil {
		return err
	}
	scrub, err := readNote[scrubRequest](s.Node, scrubNote)
	if err != nil {
		return err
	}
	sweep := time.Now().After(u.nextSweep)
	if sweep { // somebody may have deleted the snapshot, or trimmed the log
		if err := u.inspect(); err != nil {
			return err
		}
	}
	if u.isSnapshotDue(scrub) {
		if err := u.takeSnapshot(); err != nil {
			return err
		}
		sweep = true
	}
	s.members.updateQuietly(func(own *heartbeat) { own.Snapshot = u.newest.taken })
	if sweep || u.swept.Load() < scrub.Seq {
		if err := u.sweep(); err != nil {
			return err
		}
	}
	if err := u.trimLog(); err != nil {
		return err
	}
	return u.endScrub(scrub)
}

func (u *upkeep) inspect() (err error) {
	if u.logStart, err = u.session.admin.logOffset(u.Context(), (*kadm.Client).ListStartOffsets); err != nil {
		return err
	}
	u.newest, _, err = newestSnapshot(u.session.files)
	return err
}

func (u *upkeep) isSnapshotDue(scrub scrubRequest) bool {
	member, seq := u.session.store.Membership()
	switch {
	case !u.newest.exists(), u.newest.seq < scrub.Seq, u.newest.offset < u.logStart && member.Offset >= u.logStart:
		return true
	case seq <= u.newest.seq || time.Now().Before(u.restUntil):
		return false
	}
	return seq-u.newest.seq >= snapshotDeltas || u.writer.published.Load()-u.bytesAt >= snapshotBytes || time.Since(time.Unix(u.newest.taken, 0)) >= snapshotAge
}

func (u *upkeep) takeSnapshot() error {
	start, bytes := time.Now(), u.writer.published.Load()
	taken, err := writeSnapshot(u.session.store, u.session.files)
	if err == nil {
		u.newest, u.bytesAt, u.restUntil = taken, bytes, time.Now().Add(snapshotRest*time.Since(start))
	}
	return err
}

// sweep removes from the store what nobody needs, and puts back what it has lost.
// A leader that has been replaced removes only what is older than its own state, so it needs no fencing.
func (u *upkeep) sweep() error {
	files := u.session.files
	newest, older, err := newestSnapshot(files)
	for _, name := range older {
		err = errors.Join(err, files.Remove(snapshotsFolder+"/"+name))
	}
	if err := errors.Join(err, u.state.RemoveUnused()); err != nil {
		return err
	}
	u.swept.Store(min(newest.seq, u.newest.seq))
	u.nextSweep = time.Now().Add(sweepInterval)
	if err := errors.Join(u.restoreIdentity(), u.session.store.UploadMissing(), u.trimTasks(), u.session.admin.checkRetention(u.Context())); err != nil && u.Context().Err() == nil {
		slog.Warn("the cluster needs attention", "error", fault.Message(err))
	}
	return nil
}

func (u *upkeep) restoreIdentity() error {
	root := u.session.files.in("")
	if found, err := root.getJSON(identityFile, new(identity)); found || err != nil {
		return err
	}
	return root.putJSON(identityFile, u.session.id)
}

// trimLog drops the records that the newest snapshot covers, once no live node still needs them.
func (u *upkeep) trimLog() error {
	s := u.session
	if u.logStart < u.newest.offset {
		if slices.ContainsFunc(s.heartbeats(), func(h heartbeat) bool { return s.members.isLive(h) && h.Offset < u.newest.offset }) {
			return nil
		}
		if err := s.admin.trim(u.Context(), s.settings.changelogTopic(), 0, u.newest.offset); err != nil {
			return err
		}
		u.logStart = u.newest.offset
	}
	u.trimmed.Store(u.newest.seq)
	return nil
}
