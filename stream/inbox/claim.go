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
	"sluice/stream/internal/blob"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/formats"
	"sluice/stream/internal/naming"
	"sluice/stream/internal/output"
	"sluice/stream/internal/source"
)

// A claimedFile is a file as a [source.Input], from its claim until its last receipt.
//
// The claim is saved first, then the file is moved to _taken, and only then is it read. So a sender
// cannot swap the file unnoticed, and after a crash it keeps its batch id and date. In S3 and HDFS, nothing is moved.
type claimedFile struct {
	Stamp   string `json:"stamp"` // orders the claims, and names the file's folder in _taken
	Profile string `json:"profile"`
	Sender  string `json:"sender,omitempty"`
	From    string `json:"from"` // From and Marker are relative to the sender's folder
	Marker  string `json:"marker,omitempty"`

	Batch string    `json:"batch"`
	Date  string    `json:"date,omitempty"` // from its path
	Time  time.Time `json:"time"`
	Size  int64     `json:"size,omitempty"`
	// Corrects is the id under which this name was last refused.
	Corrects string `json:"corrects,omitempty"`
	// Recorded means that the batch is recorded, and its first receipt is in the outbox.
	Recorded bool `json:"recorded,omitempty"`

	inbox   *Inbox
	moved   bool           // it is known to be in _taken
	audited stream.Receipt // zero after a restart
}

const (
	claimKeyPrefix = "inbox/"
	takenFolder    = "_taken"
	stampLayout    = "20060102T150405.000000000Z"
)

func (f *claimedFile) senderFolder() string {
	return blob.Join(f.inbox.settings.Folder, f.Profile, f.Sender)
}

// path is where it was found, from the inbox.
func (f *claimedFile) path() string { return filepath.Join(f.Profile, f.Sender, f.From) }

// takenPath returns where one of its files is read, from the sender's folder.
func (f *claimedFile) takenPath(name string) string {
	if f.inbox.settings.isRemote() {
		return name
	}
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
	f := &claimedFile{inbox: b, Profile: c.profile, Sender: c.sender, From: c.name, Marker: c.marker, Date: stream.PathDate(c.name), Time: engine.Now(), Size: c.size}
	f.Stamp = b.nextStamp(f.senderFolder())
	date, ok := engine.ReadDate(f.Date)
	if !ok { // if the path has an invalid date, the audit refuses the file
		date = engine.Day(f.Time)
	}
	f.Batch = batchID(c, date)
	if f.Date != "" && b.settings.Date == DateArrival { // the id keeps the path's date, so that two partitions can come on one day
		f.Date = engine.Day(f.Time)
	}
	if last := b.lastTaken(c.path()); last.Refusal != "" {
		f.Corrects = last.Batch
	} else if r, err := engine.Receipt(last.Batch); err == nil && r.Status == stream.StatusHeld && !r.Unrecovered {
		f.Batch = last.Batch // it may be of another day
	}
	if err := b.recordClaim(f, c); err != nil {
		return err
	}
	if err := f.moveToTaken(); err != nil {
		return errors.Join(err, f.abandon())
	}
	b.runner.Submit(ctx, f)
	return nil
}

// nextStamp returns a stamp that is later than that of any open claim, and names no folder in the sender's _taken.
// The clock alone gives neither, since it may be coarse or be set back.
func (b *Inbox) nextStamp(senderFolder string) string {
	if now := time.Now().UTC(); now.After(b.lastStamp) {
		b.lastStamp = now.Add(-time.Nanosecond)
	}
	for {
		b.lastStamp = b.lastStamp.Add(time.Nanosecond)
		stamp := b.lastStamp.Format(stampLayout)
		if _, err := os.Lstat(filepath.Join(senderFolder, takenFolder, stamp)); err != nil {
			return stamp
		}
	}
}

// resume hands the runner a claim from before a restart. It releases the claim only if the file is known not to be in _taken.
func (f *claimedFile) resume(ctx context.Context) error {
	if f.Recorded {
		f.inbox.runner.Resume(ctx, f)
		return nil
	}
	if err := f.moveToTaken(); isFailedRename(err) {
		return errors.Join(err, f.abandon())
	}
	f.inbox.runner.Submit(ctx, f)
	return nil
}

func isFailedRename(err error) bool { return errors.As(err, new(*os.LinkError)) }

func (f *claimedFile) Options() stream.BatchOptions {
	return stream.BatchOptions{Profile: f.Profile, Sender: f.Sender, Batch: f.Batch, Date: f.Date}
}

func (f *claimedFile) Open(ctx context.Context) (s source.Submission, err error) {
	s.Arrival = stream.Arrival{Root: f.senderFolder(), Name: f.takenPath(f.From), Origin: blob.Join(f.senderFolder(), f.From), Time: f.Time, ReplacesHeld: true}
	if _, known := f.inbox.engine().Settings().Profiles[f.Profile]; !known { // it was known at the claim, so the sender is not at fault
		return s, fault.Usagef("the profile %s has left the configuration: add it again", f.Profile)
	}
	if !f.moved { // the sender's folder was out of reach at the restart
		if err := f.moveToTaken(); err != nil && !isFailedRename(err) {
			return s, err
		}
	}
	if f.Marker != "" {
		s.Arrival.Rows, s.Arrival.SHA256, err = readMarker(ctx, stream.Arrival{Root: f.senderFolder(), Name: f.takenPath(f.Marker)})
	}
	return s, err
}

func (f *claimedFile) SetWaiting(reason string) {
	b := f.inbox
	b.mu.Lock()
	defer b.mu.Unlock()
	if reason == "" {
		delete(b.waiting, f.Stamp)
	} else {
		b.waiting[f.Stamp] = f.describe(reason)
	}
}

func (f *claimedFile) describe(reason string) stream.Pending {
	return stream.Pending{Via: "inbox", Name: f.path(), Bytes: f.Size, Waiting: reason}
}

func (f *claimedFile) save() error {
	return f.inbox.engine().Remember(map[string]any{claimKeyPrefix + f.Stamp: f})
}

// Release keeps the record of what is still in its place, may still gain a part, or was refused.
func (f *claimedFile) Release() error {
	return f.inbox.endClaim(f, func(r *takenRecord) bool { return f.inbox.settings.isRemote() || r.IsFolder || r.Refusal != "" })
}

// abandon ends a claim whose file has stayed where it was.
func (f *claimedFile) abandon() error {
	return f.inbox.endClaim(f, func(*takenRecord) bool { return false })
}

// moveToTaken moves the marker first. A marker that stayed behind would mark the next file of that name as complete.
func (f *claimedFile) moveToTaken() error {
	if f.inbox.settings.isRemote() {
		return nil
	}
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
	f.moved = true
	return nil
}
