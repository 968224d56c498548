package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

const (
	snapshotsFolder = "snapshots"
	snapshotName    = "%020d-%d-%d.zip"
)

// A snapshot is the state after the delta seq, in the shared store. The log continues at offset. The zero value is none.
type snapshot struct {
	offset int64
	seq    uint64
	taken  int64 // Unix time
}

func (s snapshot) exists() bool { return s.taken != 0 }

func (s snapshot) name() string { return fmt.Sprintf(snapshotName, s.offset, s.seq, s.taken) }

func (s snapshot) path() string { return snapshotsFolder + "/" + s.name() }

// newestSnapshot also returns the names of the older ones, and of what older uploads have left.
func newestSnapshot(files sharedFiles) (newest snapshot, older []string, _ error) {
	names, err := files.List(snapshotsFolder)
	for i, name := range names {
		var s snapshot
		if _, err := fmt.Sscanf(name, snapshotName, &s.offset, &s.seq, &s.taken); err == nil && !strings.Contains(name, ".part-") {
			newest, older = s, names[:i]
		}
	}
	return newest, older, err
}

func writeSnapshot(store *state.Store, files sharedFiles) (snapshot, error) {
	draft, err := store.NewDraft()
	if err != nil {
		return snapshot{}, err
	}
	defer draft.Discard()
	now := time.Now()
	s := snapshot{taken: now.Unix()}
	err = table.Buffered(draft, func(out io.Writer) (err error) {
		s.offset, s.seq, err = store.Snapshot(interruptible{files.ctx, out}, now.Truncate(time.Second))
		return err
	})
	if err == nil {
		err = files.Put(s.path(), draft, draft.Size())
	}
	if err != nil {
		return snapshot{}, fmt.Errorf("no snapshot can be written: %w", err)
	}
	slog.Info("wrote a snapshot", "delta", s.seq, "bytes", draft.Size(), "took", time.Since(now).Round(time.Millisecond))
	return s, nil
}

type interruptible struct {
	ctx context.Context
	out io.Writer
}

func (w interruptible) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.out.Write(p)
}

// nodesFolder has an empty file for each node that has taken a snapshot, so that an erasure also waits for one that no leader has seen.
const nodesFolder = "nodes"

// rebuild replaces the node's state with the newest snapshot. logStart is the first offset that the log still has.
func (n *Node) rebuild(ctx context.Context, files sharedFiles, logStart int64) error {
	if err := files.Put(nodesFolder+"/"+n.settings.Node, strings.NewReader(""), 0); err != nil {
		return err
	}
	newest, _, err := newestSnapshot(files)
	if err != nil {
		return err
	} else if !newest.exists() || newest.offset < logStart {
		return fault.Usagef("the changelog has a gap: it starts at offset %d, and neither this node nor a snapshot in the store has what came before. "+
			"If another node still runs, it writes a new snapshot within a minute: then start this one again. %s", logStart, lostLog)
	}
	n.setProblem(slog.LevelInfo, "it is being rebuilt from a snapshot")
	start := time.Now()
	draft, err := n.store.Download(newest.path())
	if err != nil {
		return err
	}
	n.rebuilding.Lock()
	defer n.rebuilding.Unlock()
	if err := n.store.Rebuild(ctx, draft); errors.Is(err, state.ErrBadBackup) {
		return fmt.Errorf("the snapshot %s/%s cannot be used (%w): delete it from the store, and the leader writes another", files.folder, newest.path(), err)
	} else if err != nil {
		return err
	}
	slog.Info("rebuilt the state from a snapshot", "delta", newest.seq, "took", time.Since(start).Round(time.Millisecond))
	if member, _ := n.store.Membership(); member.Cluster == "" { // the founder's snapshot is older than the cluster
		return n.store.Join(files.folder)
	}
	return nil
}
