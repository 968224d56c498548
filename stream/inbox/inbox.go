package inbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sluice/state"
	"sluice/stream"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/input"
	"sluice/stream/internal/source"
)

// engine is the part of [stream.Engine] that this package uses.
type engine interface {
	Settings() stream.Settings
	Store() *state.Store
	Remember(checkpoints map[string]any) error
	Now() time.Time
	Day(time.Time) string
	ReadDate(text string) (date string, ok bool)
	Receipt(batch string) (stream.Receipt, error)
	Export(ctx context.Context, batch, name, rows string, writing stream.Writing, out io.Writer) error
}

// An Inbox watches a folder.
type Inbox struct {
	settings  Settings
	place     place
	engine    func() engine
	runner    *source.Runner
	seen      map[string]observation // by path
	lastStamp time.Time

	saving  sync.Mutex // held while the records of what was taken change
	mu      sync.Mutex
	pending []stream.Pending          // not yet claimed
	waiting map[string]stream.Pending // claimed, by stamp
	held    map[string]stream.Pending // by stamp
	taken   map[string]*takenRecord   // by path
}

// An observation says since when a candidate has been unchanged.
type observation struct {
	fingerprint string
	since       time.Time
	failure     string // why the last claim failed
}

// New creates the missing folders. current returns the engine with the current settings.
func New(settings Settings, current func() *stream.Engine) (*Inbox, error) {
	b := &Inbox{
		settings: settings, place: newPlace(settings.Folder), engine: func() engine { return current() }, runner: source.NewRunner(current),
		waiting: map[string]stream.Pending{}, held: map[string]stream.Pending{}, taken: map[string]*takenRecord{},
	}
	records, err := source.Checkpoints[takenRecord](current().Store(), takenKeyPrefix)
	for _, r := range records {
		b.taken[r.Path] = r
	}
	return b, cmp.Or(err, settings.CreateFolders(current().Settings()))
}

// Pending returns the files that wait, with the reasons. Those that are claimed come first.
func (b *Inbox) Pending() []stream.Pending {
	b.mu.Lock()
	defer b.mu.Unlock()
	var claimed []stream.Pending
	for _, stamp := range slices.Sorted(maps.Keys(b.waiting)) {
		claimed = append(claimed, b.waiting[stamp])
	}
	return append(claimed, b.pending...)
}

// Run claims new files until intake ends, and continues their audits and receipts until work ends.
// It polls, because network folders send no events.
func (b *Inbox) Run(intake, work context.Context) error {
	defer b.runner.Wait()
	unfinished, err := source.Checkpoints[claimedFile](b.engine().Store(), claimKeyPrefix)
	if err != nil {
		return err
	}
	for _, f := range unfinished {
		f.inbox = b
		if stamp, err := time.Parse(stampLayout, f.Stamp); err == nil {
			b.lastStamp = stamp
		}
		if err := f.resume(work); err != nil {
			slog.Warn("a claimed file cannot be moved, and is left where it is", "file", f.From, "error", err)
		}
	}
	for b.poll(intake, work); stream.Sleep(intake, b.place.pause()) == nil; {
		b.poll(intake, work)
	}
	return nil
}

// poll claims a candidate only if the last poll saw it unchanged, because a sender creates a marker first and then fills it.
// If a claim fails, it is tried again after a minute.
func (b *Inbox) poll(intake, work context.Context) {
	var pending []stream.Pending
	read := b.place.list(intake)
	candidates, seen := scan(read, b.engine().Settings(), b), map[string]observation{}
	b.reviewTaken(work, read, candidates)
	slices.SortStableFunc(candidates, func(x, y candidate) int { return x.changed.Compare(y.changed) })
	for _, c := range candidates {
		s, known := b.seen[c.path()]
		known = known && s.fingerprint == c.fingerprint && (s.failure == "" || time.Since(s.since) < time.Minute)
		if !known {
			s = observation{fingerprint: c.fingerprint, since: time.Now()}
		}
		if b.isAccountedFor(work, c, known && time.Since(s.since) >= b.settings.quiet()) {
			seen[c.path()] = s
			continue
		}
		waiting := b.waitReason(intake, c, s)
		if waiting == "" && known && intake.Err() == nil {
			err := b.claim(work, c)
			if err == nil {
				continue
			}
			waiting = "as it cannot be taken: " + fault.Message(err)
			s.failure, s.since = waiting, time.Now()
		}
		seen[c.path()] = s
		if waiting == "" {
			continue
		}
		p := stream.Pending{Via: "inbox", Name: c.path(), Bytes: c.size, Waiting: waiting}
		pending = append(pending, p)
		if !slices.ContainsFunc(b.pending, func(old stream.Pending) bool { return old.Name == p.Name && old.Waiting == waiting }) {
			slog.Info("a file waits", "file", p.Name, "reason", waiting)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seen, b.pending = seen, pending
}

// waitReason returns "" if the candidate is ready.
func (b *Inbox) waitReason(ctx context.Context, c candidate, s observation) string {
	switch {
	case c.waitReason != "":
		return c.waitReason
	case s.failure == "" && c.isFolder:
		return b.folderWaitReason(ctx, c, s)
	case s.failure != "", c.marker != "":
		return s.failure
	case b.settings.Settle == 0 && c.staleMarker:
		return "for a new marker, as its marker is older than it"
	case b.settings.Settle == 0:
		return "for its marker, " + filepath.Base(c.name) + markerSuffix
	case time.Since(s.since) < b.settings.Settle:
		return fmt.Sprintf("for its marker, or for %v without a change", b.settings.Settle)
	}
	return ""
}

// folderWaitReason does not trust _SUCCESS alone, because a copy in the order of the names brings that first.
func (b *Inbox) folderWaitReason(ctx context.Context, c candidate, s observation) string {
	if c.temporary != "" {
		return "as it has the temporary file " + c.temporary
	} else if time.Since(s.since) < b.settings.quiet() {
		return fmt.Sprintf("for %v without a change", b.settings.quiet())
	} else if missing := input.MissingPart(ctx, stream.Arrival{Root: b.settings.Folder, Name: c.path()}); missing != "" {
		return fmt.Sprintf("for %s, which its marker lists", missing)
	}
	return ""
}
