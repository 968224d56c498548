// Package inbox takes batches from folders that senders drop files into, and answers in an outbox.
package inbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sluice/stream"
	"sluice/stream/internal/wayin"
)

// Settings are the configuration's inbox section.
type Settings struct {
	Folder string `yaml:"folder"`
	Outbox string `yaml:"outbox"`
	// Settle, unless it is zero, takes a file without a marker once it has not changed for so long.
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
		return errors.New("the outbox is in the inbox, which would take the failed rows again: name another outbox")
	}
	return nil
}

// An Inbox watches a folder.
type Inbox struct {
	settings Settings
	engine   func() *stream.Engine

	seen map[string]observation // by path
	last *stream.Ticket
	work sync.WaitGroup

	mu      sync.Mutex
	pending []stream.Pending
}

// A observation is how long a candidate has looked the same.
type observation struct {
	fingerprint string
	since       time.Time
	failure     string // why it could not be taken
}

const scanInterval = 500 * time.Millisecond

// New creates the folders that are absent. engine returns the one with the settings in force.
func New(settings Settings, engine func() *stream.Engine) (*Inbox, error) {
	return &Inbox{settings: settings, engine: engine}, settings.CreateFolders(engine().Settings())
}

// CreateFolders creates the outbox and each profile's folder.
func (s Settings) CreateFolders(settings stream.Settings) error {
	folders := []string{s.Outbox}
	for profile := range settings.Profiles {
		folders = append(folders, filepath.Join(s.Folder, profile))
	}
	for _, folder := range folders {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return &stream.Error{Kind: stream.Usage, Message: fmt.Sprintf("inbox: %v: choose folders that sluice may write in", err)}
		}
	}
	return nil
}

// Pending returns what waits, and for what.
func (b *Inbox) Pending() []stream.Pending {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pending
}

// Run takes files until intake ends, and goes on with audits and receipts until work does.
// It polls, as network folders send no events.
func (b *Inbox) Run(intake, work context.Context) error {
	defer b.work.Wait()
	unfinished, err := wayin.Notes[claimedFile](b.engine().Store(), claimKeyPrefix)
	if err != nil {
		return err
	}
	for _, f := range unfinished {
		if err := b.resume(work, f); err != nil {
			slog.Warn("a file that was being taken is left where it is", "file", f.From, "error", err)
		}
	}
	for b.poll(intake, work); stream.Sleep(intake, scanInterval) == nil; {
		b.poll(intake, work)
	}
	return nil
}

// poll takes a candidate only on its second sight, as a marker is created first and filled after.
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
			s.failure, s.since = "as it cannot be taken: "+stream.Classify(err).Message, time.Now()
		}
		seen[c.path()], waiting = s, b.waitReason(c, s)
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
