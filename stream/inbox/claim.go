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
)

// A claimedFile is a file from the moment that it is chosen until its last receipt.
//
// It is noted first, then moved aside, and only then read. So a sender cannot
// put another file in its place unseen, and after a crash it has the same id and date.
type claimedFile struct {
	Stamp   string `json:"stamp"` // orders them, and names the folder that it moves to
	Profile string `json:"profile"`
	Sender  string `json:"sender,omitempty"`
	From    string `json:"from"` // in the sender's folder, as is Marker
	Marker  string `json:"marker,omitempty"`

	Batch string    `json:"batch"`
	Date  string    `json:"date,omitempty"` // from its path
	Time  time.Time `json:"time"`
	// Recorded means that only the receipt is left to keep up to date.
	Recorded bool `json:"recorded,omitempty"`
}

const (
	claimKeyPrefix = "inbox/"
	takenFolder    = "_taken"
)

func (f claimedFile) takenPath(name string) string {
	return filepath.Join(takenFolder, f.Stamp, filepath.Base(name))
}

// batchID leaves out the extension, so a correction that was saved in another format is still one.
func batchID(c candidate, date string) string {
	name := c.name
	if !c.isFolder {
		name, _, _ = formats.SplitName(name)
	}
	words := slices.Concat([]string{c.profile, c.sender, strings.ReplaceAll(date, "-", "")}, strings.Split(filepath.ToSlash(name), "/"))
	whole := strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" || stream.PathDate(word) != "" }), "-")
	return naming.SafeID(whole)
}

func (b *Inbox) senderFolder(f claimedFile) string {
	return filepath.Join(b.settings.Folder, f.Profile, f.Sender)
}

func (b *Inbox) claim(ctx context.Context, c candidate) error {
	engine := b.engine()
	f := claimedFile{Profile: c.profile, Sender: c.sender, From: c.name, Marker: c.marker, Date: stream.PathDate(c.name), Time: engine.Now()}
	f.Stamp = time.Now().UTC().Format("20060102T150405.000000000Z")
	date, ok := engine.ReadDate(f.Date)
	if !ok { // one that cannot be read is refused by the audit
		date = engine.Day(f.Time)
	}
	f.Batch = batchID(c, date)
	if err := b.checkpoint(f); err != nil {
		return err
	}
	return b.resume(ctx, f)
}

func (b *Inbox) checkpoint(f claimedFile) error {
	return b.engine().Remember(map[string]any{claimKeyPrefix + f.Stamp: f})
}

func (b *Inbox) release(f claimedFile) error {
	return b.engine().Remember(map[string]any{claimKeyPrefix + f.Stamp: nil})
}

// resume does what is left of a taking. After an error, it is forgotten.
func (b *Inbox) resume(ctx context.Context, f claimedFile) error {
	if f.Recorded {
		b.work.Go(func() { b.follow(ctx, f, false) })
		return nil
	}
	root, err := os.OpenRoot(b.senderFolder(f))
	if err == nil {
		defer root.Close()
		err = f.moveToTaken(root)
	}
	if err != nil {
		return errors.Join(err, b.release(f))
	}
	arrival := stream.Arrival{Root: b.senderFolder(f), Name: f.takenPath(f.From), Time: f.Time, Patient: true}
	options := stream.BatchOptions{Profile: f.Profile, Sender: f.Sender, Batch: f.Batch, Date: f.Date}
	if f.Marker != "" {
		arrival.Rows, arrival.SHA256, err = readMarker(root, f.takenPath(f.Marker))
	}
	if err != nil {
		b.last = b.engine().Refuse(arrival, options, err, b.last)
	} else {
		b.last = b.engine().Submit(ctx, arrival, stream.RunOptions{BatchOptions: options}, b.last)
	}
	ticket := b.last
	b.work.Go(func() { b.answer(ctx, f, ticket) })
	return nil
}

// moveToTaken takes the marker first: one that stayed would pass the next file of that name as whole.
func (f claimedFile) moveToTaken(root *os.Root) error {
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
		if folder, err := root.Open(name); err == nil {
			_, _ = folder.Sync(), folder.Close() // not every system can
		}
	}
	return nil
}
