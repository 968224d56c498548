package inbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sluice/state"
	"sluice/stream"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/source"
)

// Settings are the configuration's inbox section.
type Settings struct {
	Folder string `yaml:"folder"`
	Outbox string `yaml:"outbox"`
	// If Settle is not zero, a file without a marker is read once it has been unchanged for this long.
	Settle time.Duration `yaml:"settle"`
}

// Validate reports the first setting that is wrong.
func (s Settings) Validate() error {
	in, _ := filepath.Abs(s.Folder)
	out, _ := filepath.Abs(s.Outbox)
	switch inside, _ := filepath.Rel(in, out); {
	case s.Folder == "":
		return errors.New("it has no folder: name one")
	case s.Settle < 0:
		return errors.New("settle cannot be negative")
	case filepath.IsLocal(inside):
		return errors.New("the outbox is in the inbox, so failed rows would be read as new batches: name another outbox")
	}
	return nil
}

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
	engine    func() engine
	runner    *source.Runner
	seen      map[string]observation // by path
	lastStamp time.Time

	mu      sync.Mutex
	pending []stream.Pending          // not yet claimed
	waiting map[string]stream.Pending // claimed, by stamp
}

// An observation says since when a candidate has been unchanged.
type observation struct {
	fingerprint string
	since       time.Time
	failure     string // why the last claim failed
}

const pollInterval = 500 * time.Millisecond

// New creates the missing folders. current returns the engine with the current settings.
func New(settings Settings, current func() *stream.Engine) (*Inbox, error) {
	b := &Inbox{settings: settings, engine: func() engine { return current() }, runner: source.NewRunner(current), waiting: map[string]stream.Pending{}}
	return b, settings.CreateFolders(current().Settings())
}

// CreateFolders creates the outbox and each profile's folder.
func (s Settings) CreateFolders(settings stream.Settings) error {
	folders := []string{s.Outbox}
	for profile := range settings.Profiles {
		folders = append(folders, filepath.Join(s.Folder, profile))
	}
	for _, folder := range folders {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return fault.Usagef("inbox: %v: choose folders that sluice may write in", err)
		}
	}
	return nil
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
	for b.poll(intake, work); stream.Sleep(intake, pollInterval) == nil; {
		b.poll(intake, work)
	}
	return nil
}

// poll claims a candidate only if the last poll saw it unchanged, because a sender creates a marker first and then fills it.
// If a claim fails, it is tried again after a minute.
func (b *Inbox) poll(intake, work context.Context) {
	var pending []stream.Pending
	candidates, seen := scan(b.settings.Folder, b.engine().Settings()), map[string]observation{}
	slices.SortStableFunc(candidates, func(x, y candidate) int { return x.changed.Compare(y.changed) })
	for _, c := range candidates {
		s, known := b.seen[c.path()]
		known = known && s.fingerprint == c.fingerprint && (s.failure == "" || time.Since(s.since) < time.Minute)
		if !known {
			s = observation{fingerprint: c.fingerprint, since: time.Now()}
		}
		waiting := b.waitReason(c, s)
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
func (b *Inbox) waitReason(c candidate, s observation) string {
	switch {
	case c.waitReason != "":
		return c.waitReason
	case s.failure != "", c.marker != "", c.isFolder:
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
