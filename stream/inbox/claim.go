package inbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/stream"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/output"
	"sluice/stream/internal/source"
)

// A claimedFile is a file as a [source.Input], from its claim until its last receipt.
//
// The claim is saved first, then the file is moved to _taken, and only then is it read. So a sender
// cannot swap the file unnoticed, and after a crash it keeps its batch id and date.
type claimedFile struct {
	Stamp   string `json:"stamp"` // orders the claims, and names the file's folder in _taken
	Profile string `json:"profile"`
	Sender  string `json:"sender,omitempty"`
	From    string `json:"from"` // From and Marker are relative to the sender's folder
	Marker  string `json:"marker,omitempty"`

	Batch string    `json:"batch"`
	Date  string    `json:"date,omitempty"` // from its path
	Time  time.Time `json:"time"`
	// Recorded means that the batch is recorded, and its first receipt is in the outbox.
	Recorded bool `json:"recorded,omitempty"`

	inbox   *Inbox
	audited stream.Receipt // zero after a restart
}

const (
	claimKeyPrefix = "inbox/"
	takenFolder    = "_taken"
)

func (f *claimedFile) senderFolder() string {
	return filepath.Join(f.inbox.settings.Folder, f.Profile, f.Sender)
}

func (f *claimedFile) takenPath(name string) string {
	return filepath.Join(takenFolder, f.Stamp, filepath.Base(name))
}

// batchID leaves out the extension, so that a correction in another format gets the same id.
func batchID(c candidate, date string) string {
	name := c.name
	if !c.isFolder {
		name, _, _ = formats.SplitName(name)
	}
	words := slices.Concat([]string{c.profile, c.sender, strings.ReplaceAll(date, "-", "")}, strings.Split(filepath.ToSlash(name), "/"))
	whole := strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" || stream.PathDate(word) != "" }), "-")
	return naming.SafeID(whole)
}

func (b *Inbox) claim(ctx context.Context, c candidate) error {
	engine := b.engine()
	f := &claimedFile{inbox: b, Profile: c.profile, Sender: c.sender, From: c.name, Marker: c.marker, Date: stream.PathDate(c.name), Time: engine.Now()}
	f.Stamp = time.Now().UTC().Format("20060102T150405.000000000Z")
	date, ok := engine.ReadDate(f.Date)
	if !ok { // if the path has an invalid date, the audit refuses the file
		date = engine.Day(f.Time)
	}
	f.Batch = batchID(c, date)
	if err := f.save(); err != nil {
		return err
	}
	return f.start(ctx)
}

// start hands a saved claim to the runner. If the file cannot be moved, it releases the claim.
func (f *claimedFile) start(ctx context.Context) error {
	if f.Recorded {
		f.inbox.runner.Resume(ctx, f)
		return nil
	}
	if err := f.moveToTaken(); err != nil {
		return errors.Join(err, f.Release())
	}
	f.inbox.runner.Submit(ctx, f)
	return nil
}

func (f *claimedFile) Open(context.Context) (s source.Submission, err error) {
	s.Arrival = stream.Arrival{Root: f.senderFolder(), Name: f.takenPath(f.From), Time: f.Time, Patient: true}
	s.Options = stream.BatchOptions{Profile: f.Profile, Sender: f.Sender, Batch: f.Batch, Date: f.Date}
	if f.Marker != "" {
		s.Arrival.Rows, s.Arrival.SHA256, err = readMarker(f.senderFolder(), f.takenPath(f.Marker))
	}
	return s, err
}

func (f *claimedFile) save() error {
	return f.inbox.engine().Remember(map[string]any{claimKeyPrefix + f.Stamp: f})
}

func (f *claimedFile) Release() error {
	return f.inbox.engine().Remember(map[string]any{claimKeyPrefix + f.Stamp: nil})
}

// moveToTaken moves the marker first. A marker that stayed behind would mark the next file of that name as complete.
func (f *claimedFile) moveToTaken() error {
	root, err := os.OpenRoot(f.senderFolder())
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Join(takenFolder, f.Stamp), 0o777); err != nil {
		return err
	}
	for _, name := range []string{f.Marker, f.From} {
		if _, err := root.Lstat(f.takenPath(name)); name == "" || !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := root.Rename(name, f.takenPath(name)); err != nil {
			if f.Marker != "" {
				_ = root.Rename(f.takenPath(f.Marker), f.Marker)
			}
			_ = root.Remove(filepath.Join(takenFolder, f.Stamp))
			return err
		}
	}
	for _, name := range []string{filepath.Join(takenFolder, f.Stamp), takenFolder, filepath.Dir(f.From)} {
		_ = output.SyncFolder(root.Open, name) // not every file system supports it
	}
	return nil
}
