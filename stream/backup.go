package stream

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"sluice/state"
	"sluice/stream/internal/fault"
	"sluice/stream/internal/table"
)

// Backup writes the state as it is now, as one zip file. All else goes on meanwhile.
func (e *Engine) Backup(out io.Writer) error {
	buffer := bufio.NewWriterSize(out, table.BufferSize)
	return cmp.Or(e.store.Backup(buffer, e.localTime().Truncate(time.Second)), buffer.Flush())
}

// A Backup is one that is open for restoring, until Close.
type Backup struct {
	state.Manifest
	io.Closer
	content *state.Backup
	folder  string
}

// OpenBackup checks that a backup could be restored into a folder.
func OpenBackup(path, folder string) (*Backup, error) {
	file, info, err := OpenInput(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	b := &Backup{Closer: file, folder: folder}
	if b.content, err = state.OpenBackup(file, info.Size()); err == nil {
		b.Manifest, err = b.content.Manifest, state.CheckRestorable(folder)
	}
	if err != nil {
		return nil, errors.Join(b.explain(err), file.Close())
	}
	return b, nil
}

func (b *Backup) explain(err error) error {
	switch {
	case errors.Is(err, state.ErrBadBackup):
		return fault.Refusef("the file cannot be restored, as %w: take another that sluice backup wrote", err)
	case errors.Is(err, state.ErrNotEmpty), errors.Is(err, state.ErrBusy):
		return fault.Usagef("the state folder %s is in use, and a restore overwrites nothing: move it aside, or name an empty one with --state", b.folder)
	}
	return err
}

const restoredNote = "restored"

// Restore fills the folder, and logs that under a name.
func (b *Backup) Restore(ctx context.Context, who string, settings Settings, now func() time.Time) error {
	if err := b.content.Restore(ctx, b.folder); err != nil {
		return b.explain(err)
	}
	store, err := state.Open(b.folder, state.Options{})
	if err != nil {
		return err
	}
	e, err := NewEngine(store, settings, now)
	if err == nil {
		x := e.As(who).newEdit()
		x.log("restore", "", "from the backup of "+b.Time.Format(time.RFC3339))
		x.Notes = []state.Note{{Key: restoredNote, Record: []byte("true")}}
		err = x.commit(nil)
	}
	return errors.Join(err, store.Close())
}
