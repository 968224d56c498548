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

// A taking is a file from the moment that it is chosen until its last receipt.
//
// It is noted first, then moved aside, and only then read. So a sender cannot
// put another file in its place unseen, and after a crash it has the same id and date.
type taking struct {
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
	takingNotes = "inbox/"
	asideFolder = "_taken"
)

func (t taking) aside(name string) string {
	return filepath.Join(asideFolder, t.Stamp, filepath.Base(name))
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

func (b *Inbox) home(t taking) string { return filepath.Join(b.settings.Folder, t.Profile, t.Sender) }

func (b *Inbox) take(ctx context.Context, c candidate) error {
	engine := b.engine()
	t := taking{Profile: c.profile, Sender: c.sender, From: c.name, Marker: c.marker, Date: stream.PathDate(c.name), Time: engine.Now()}
	t.Stamp = time.Now().UTC().Format("20060102T150405.000000000Z")
	date, ok := engine.ReadDate(t.Date)
	if !ok { // one that cannot be read is refused by the audit
		date = engine.Day(t.Time)
	}
	t.Batch = batchID(c, date)
	if err := b.remember(t); err != nil {
		return err
	}
	return b.resume(ctx, t)
}

func (b *Inbox) remember(t taking) error {
	return b.engine().Remember(map[string]any{takingNotes + t.Stamp: t})
}

func (b *Inbox) forget(t taking) error {
	return b.engine().Remember(map[string]any{takingNotes + t.Stamp: nil})
}

// resume does what is left of a taking. After an error, it is forgotten.
func (b *Inbox) resume(ctx context.Context, t taking) error {
	if t.Recorded {
		b.work.Go(func() { b.follow(ctx, t, false) })
		return nil
	}
	home, err := os.OpenRoot(b.home(t))
	if err == nil {
		defer home.Close()
		err = t.moveAside(home)
	}
	if err != nil {
		return errors.Join(err, b.forget(t))
	}
	arrival := stream.Arrival{Root: b.home(t), Name: t.aside(t.From), Time: t.Time, Patient: true}
	options := stream.BatchOptions{Profile: t.Profile, Sender: t.Sender, Batch: t.Batch, Date: t.Date}
	if t.Marker != "" {
		arrival.Rows, arrival.SHA256, err = readMarker(home, t.aside(t.Marker))
	}
	if err != nil {
		b.last = b.engine().Refuse(arrival, options, err, b.last)
	} else {
		b.last = b.engine().Submit(ctx, arrival, stream.RunOptions{BatchOptions: options}, b.last)
	}
	ticket := b.last
	b.work.Go(func() { b.answer(ctx, t, ticket) })
	return nil
}

// moveAside takes the marker first: one that stayed would pass the next file of that name as whole.
func (t taking) moveAside(home *os.Root) error {
	if err := home.MkdirAll(filepath.Join(asideFolder, t.Stamp), 0o777); err != nil {
		return err
	}
	for _, name := range []string{t.Marker, t.From} {
		if _, err := home.Lstat(t.aside(name)); name == "" || !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := home.Rename(name, t.aside(name)); err != nil {
			if t.Marker != "" {
				_ = home.Rename(t.aside(t.Marker), t.Marker)
			}
			_ = home.Remove(filepath.Join(asideFolder, t.Stamp))
			return err
		}
	}
	for _, name := range []string{filepath.Join(asideFolder, t.Stamp), asideFolder, filepath.Dir(t.From)} {
		if folder, err := home.Open(name); err == nil {
			_, _ = folder.Sync(), folder.Close() // not every system can
		}
	}
	return nil
}
